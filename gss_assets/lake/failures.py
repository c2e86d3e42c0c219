"""Turns the storage layer's errors into ones that name a remedy."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager

from deltalake.exceptions import DeltaError

from gss_assets.errors import GssError, LoadError, TransientError
from gss_assets.lake.features import explain_feature
from gss_assets.redaction import redact
from gss_assets.storage import explain

_FULL = re.compile(r"No space left|quota exceeded|File too large|os error (27|28|122)\b", re.IGNORECASE)
_PASSING = re.compile(r"timed out|error sending request|connection (reset|refused|closed)|status code: (429|5)", re.I)


def is_disk_full(error: BaseException) -> bool:
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or bool(_FULL.search(str(error)))


def disk_full(place: str) -> TransientError:
    return TransientError(
        f"The disk is full at {place}. Nothing was published. Free some space (`gss maintain` removes the lake's "
        "old files; GSS_STAGING_DIR moves staging elsewhere) and run again."
    )


@contextmanager
def storage_errors(place: str) -> Iterator[None]:
    try:
        yield
    except GssError:
        raise
    except Exception as error:
        if is_disk_full(error):
            raise disk_full(place) from error
        # deltalake raises some of its errors as a bare Exception.
        if not isinstance(error, OSError | DeltaError) and type(error) is not Exception:
            raise
        if explained := explain_feature(place, error) or explain(place, error):
            raise explained from None
        reason = redact(f"Could not use {place}: {' '.join(str(error).split())}")
        if _PASSING.search(reason):
            raise TransientError(f"{reason}. Check that the storage can be reached, and run again.") from error
        raise LoadError(f"{reason}. Check the location and the permissions on it.") from error
