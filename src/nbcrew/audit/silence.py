"""`# nbcrew: ignore KIND` in code, and `<!-- nbcrew: ignore KIND -->` in Markdown."""

from __future__ import annotations

import re

from nbcrew.context import Cell

_IGNORE = re.compile(r"(?:#|<!--)\s*nbcrew:\s*ignore[ \t]+(\w[\w \t,-]*)")


def ignored_kinds(cell: Cell) -> set[str]:
    listed = " ".join(_IGNORE.findall(cell.source))
    return set(re.findall(r"\w+(?:-\w+)*", listed))
