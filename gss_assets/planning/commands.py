"""Commands that messages offer as remedies, ready to paste into a shell."""

import shlex

from gss_assets.model.names import NodeKey


def undo_command(run_id: str, reason: str, *options: str) -> str:
    return f"gss undo {shlex.join([run_id, *options, '--reason', reason])}"


def command(verb: str, node: NodeKey, *arguments: str) -> str:
    return f"gss {verb} {shlex.join([node.name, *arguments, '--pipeline', node.pipeline])}"
