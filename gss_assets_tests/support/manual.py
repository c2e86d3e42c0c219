"""Runs the examples that the manual shows."""

import re
import shlex

from gss_assets_tests.support.needs import CHECKOUT


def blocks(page, language):
    """The text of each fenced block of that language, in a page named from the checkout's root."""
    return re.findall(rf"^```{language}\n(.*?)^```", (CHECKOUT / page).read_text(), re.DOTALL | re.MULTILINE)


def commands(page, **placeholders):
    """The arguments of each `$ gss ...` line, with placeholder words such as DATASET replaced."""
    lines = [line for block in blocks(page, "console") for line in block.splitlines() if line.startswith("$ gss ")]
    assert lines, f"{page} shows no command"
    return [[str(placeholders.get(word, word)) for word in shlex.split(line, comments=True)[2:]] for line in lines]
