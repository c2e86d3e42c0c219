"""Values and paths as literals of Spark SQL.

They are spelled here, because `spark.sql` leaves its `args` unbound when Delta's parser is installed on Spark 4.2.
"""

import re
from datetime import UTC, datetime

from gss_assets.errors import InputError

# Other text goes as bytes, since session settings decide what quotes, backslashes and ${...} mean in a literal.
_PLAIN_TEXT = re.compile(r"[\w .,:/@+-]*", re.ASCII)


def literal(value: object) -> str:
    """The value as a constant that no session setting changes. A datetime without a zone is in UTC."""
    match value:
        case None:
            return "NULL"
        case bool() | int():
            return str(value)
        case float():
            return f"CAST('{float(value)!r}' AS DOUBLE)"
        case datetime():
            return f"TIMESTAMP '{value.replace(tzinfo=value.tzinfo or UTC).isoformat()}'"
        case str() if _PLAIN_TEXT.fullmatch(value):
            return "'" + value + "'"
        case str():
            return f"CAST(X'{value.encode().hex()}' AS STRING)"
    raise InputError(f"{value!r} cannot be stored in the metadata. Give text, a number, a boolean or a datetime.")


def location(path: str) -> str:
    """A path for a LOCATION clause, which takes a plain literal only."""
    if re.search(r"['\\]|\$\{", path):
        raise InputError(f"The location {path!r} has a quote, a backslash or '${{'. Choose a path without them.")
    return f"'{path}'"
