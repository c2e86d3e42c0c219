"""Commands that messages offer as remedies, ready to paste into a shell."""

import shlex

from gss_assets.model.names import NodeKey


def undo_command(run_id: str, reason: str, *options: str) -> str:
    return f"gss undo {shlex.join([run_id, *options, '--reason', reason])}"


def run_command(group: str | None, *options: str) -> str:
    return f"gss run {shlex.join([group or 'GROUP', *options])}"


def full_refresh_command(
    dataset: str, *, group: str | None = None, pipeline: str | None = None, discard_history: bool = False
) -> str:
    of_pipeline = ["--pipeline", pipeline] if pipeline else []
    discarding = ["--discard-history"] if discard_history else []
    return run_command(group, "--only", dataset, *of_pipeline, "--full-refresh", *discarding)


def command(verb: str, node: NodeKey, *arguments: str) -> str:
    return f"gss {verb} {shlex.join([node.name, *arguments, '--pipeline', node.pipeline])}"
