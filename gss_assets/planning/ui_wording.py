"""Rewords a message for Dagster's UI.

Messages are written once, with remedies for a terminal. Here a `gss` command becomes the job that does the same, and an
option of `gss run` its run config. A command that gains a job needs one line in JOBS.
"""

import re
import shlex
from collections.abc import Callable
from typing import NamedTuple


class Job(NamedTuple):
    name: str
    arguments: tuple[str, ...] = ()
    """The config keys of the command's positional arguments."""


JOBS = {
    "locks release": Job("gss_release_lock", ("dataset",)),
    "locks list": Job("gss_list_locks"),
    "watermark set": Job("gss_set_watermark", ("dataset", "value")),
    "audit": Job("gss_audit"),
    "maintain": Job("gss_maintain"),
    "report": Job("gss_report"),
    "undo": Job("gss_undo", ("run_id",)),
    "verify": Job("gss_verify", ("datasets",)),
}
_PAGES = {"status": "the asset catalog", "plan": "the job's page"}
_RENAMED = {"--param": "parameters", "--from": "date_from", "--to": "date_to"}
_LISTS = ("only", "datasets")
_OPTIONS = "only|pipeline|snapshot-date|force|failed|param|from|to|scope|full-refresh|discard-history|dry-run"
_OPTIONS += "|and-later|repair|keys-only|clear|allow-deletes"
# A command stands in backticks, or after a colon at the end of its line.
_REMEDY = re.compile(
    rf"(?P<verb>\b[Rr]un )?`gss (?P<quoted>[^`]+)`|(?<=: )gss (?P<bare>[a-z]+ [^\n]+)"
    rf"|(?<![\w-])`?(?P<option>--(?:{_OPTIONS}))(?![\w-])`?"
)
_WHERE = " Options are set in the Launchpad."
_ADDED = "\nIn Dagster's UI: "


def for_ui(message: str) -> str:
    """The message with remedies that can be followed in the UI."""
    has_options = any(found["option"] for found in _REMEDY.finditer(message))
    return _REMEDY.sub(_reword, message) + (_WHERE if has_options else "")


def for_both(message: str, reword: Callable[[str], str] = for_ui) -> str:
    """The message as it is, and then for the UI the sentences that differ there."""
    differing = [sentence for sentence in re.split(r"(?<=\.)\s+", message) if reword(sentence) != sentence]
    return message + _ADDED + reword(" ".join(differing)) if differing else message


def for_terminal(message: str) -> str:
    """Takes back what `for_both` added."""
    return message.partition(_ADDED)[0]


def _reword(found: re.Match[str]) -> str:
    if found["option"]:
        return f"`{_config_key(found['option'])}`"
    try:
        words = shlex.split(found["quoted"] or found["bare"])
    except ValueError:
        return found[0]
    launch = "launch " if found["bare"] else (found["verb"] or "").replace("run", "launch").replace("Run", "Launch")
    if words[:1] == ["run"] and words[1:]:
        name = "the group's job" if words[1] == "GROUP" else f"the job {words[1]}"
        return launch + name + _config(words[2:], ())
    for length in (2, 1):
        if job := JOBS.get(" ".join(words[:length])):
            return f"{launch}the job {job.name}{_config(words[length:], job.arguments)}"
    if len(words) == 1 and words[0] in _PAGES and not found["verb"]:
        return _PAGES[words[0]]
    return f"{found[0]} (in a terminal)"


def _config(words: list[str], positional: tuple[str, ...]) -> str:
    given: dict[str, list[str]] = {}
    names, option = iter(positional), None
    for word in words:
        if word.startswith("--"):
            given.setdefault(option := _config_key(word), [])
        elif name := option or next(names, None):
            given.setdefault(name, []).append(word)
            option = None
    spelled = (
        f"{name}: [{', '.join(values)}]" if name in _LISTS else f"{name}: {' '.join(values) or 'true'}"
        for name, values in given.items()
    )
    return " with " + ", ".join(f"`{setting}`" for setting in spelled) if given else ""


def _config_key(option: str) -> str:
    return _RENAMED.get(option) or option.removeprefix("--").replace("-", "_")
