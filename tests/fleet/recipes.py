"""The code blocks of the deployment page, so that what is tested is what is published."""

import re

from tests.support.data import ROOT

_BLOCK = re.compile(r"^```\w+\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def recipe(start, replacements=None):
    """Return the one block that begins with *start*, with its placeholders replaced."""
    page = (ROOT / "docs" / "deployment.md").read_text(encoding="utf-8")
    [block] = [block for block in _BLOCK.findall(page) if block.startswith(start)]
    for placeholder, value in (replacements or {}).items():
        assert placeholder in block
        block = block.replace(placeholder, str(value))
    return block
