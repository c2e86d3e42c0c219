"""What a step does about a lock that is not its own, and how it keeps its own alive."""

import os
import socket
import threading
from datetime import timedelta

from gss_assets.errors import LockHeld, MetadataUnavailable
from gss_assets.metadata import locks
from gss_assets.metadata.store import MetadataStore
from gss_assets.model.clock import now, spell_duration
from gss_assets.model.history import Holder
from gss_assets.planning.lock_liveness import describe_holder, heartbeat_stopped, is_zombie, release_advice
from gss_assets.settings import current_settings


def has_stopped(holder: Holder) -> bool:
    """Whether a holder that should be beating is not."""
    return holder.heartbeat is not None and (heartbeat_stopped(holder, now()) or _process_gone(holder))


def _process_gone(holder: Holder) -> bool:
    # Signal 0 only asks whether the process exists; on Windows it would kill it.
    if os.name != "posix" or holder.host != socket.gethostname() or holder.pid is None:
        return False
    try:
        os.kill(holder.pid, 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return False


def refuse_to_wait(holder: Holder, waited: timedelta) -> None:
    """Raise when waiting longer for this holder is pointless."""
    if has_stopped(holder):
        verdict = "Its heartbeat has stopped."
    elif is_zombie(holder, now()):
        verdict = (
            f"That is past the zombie threshold of {spell_duration(timedelta(hours=current_settings().zombie_hours))}."
        )
    elif waited.total_seconds() >= current_settings().lock_wait_seconds:
        verdict = f"This step gave up after {spell_duration(waited)} (GSS_LOCK_WAIT_SECONDS)."
    else:
        return
    raise LockHeld(f"{describe_holder(holder, now())} {verdict} {release_advice(holder)}")


def start_heartbeat(store: MetadataStore, *mine: Holder) -> threading.Event:
    """Beat until the returned event is set or the locks are lost."""
    done = threading.Event()
    interval = current_settings().heartbeat_seconds

    def beat() -> None:
        while not done.wait(interval):
            try:
                with store.write() as db:
                    if not [lock for lock in mine if locks.beat(db, lock)]:
                        return
            except MetadataUnavailable:
                continue  # the load itself reports an outage that lasts

    threading.Thread(target=beat, name=f"heartbeat {mine[0].node}", daemon=True).start()
    return done
