"""Code cells as syntax trees, and a note on those that are not Python."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass

from nbcrew.context import Cell, Notebook
from nbcrew.context.syntax import parse
from nbcrew.events import Finding

_SKIPPED = "Skipped by the audit as not valid Python, so check these by hand"
_CELL_MAGIC = re.compile(r"\A(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(\w+).*")
_RUNS_ITS_BODY = {"time", "capture", "prun"}
_OTHER_LANGUAGES = {"R", "bash", "sh", "script", "perl", "ruby", "python2", "julia", "cython"}
_TIMED_LINE = re.compile(r"^([ \t]*(?:[\w, ]+=[ \t]*)?)%time[ \t]+", re.MULTILINE)
# Python 2, as Python 3 that uses the same values. `print, a, b` is a tuple, over any lines.
_PYTHON_2 = (
    (re.compile(r"\bprint\b[ \t]*(?=[\w'\"\[{])"), "print, "),
    (re.compile(r"\b(except [\w.]+|except \([\w., ]+\)), *(\w+):"), r"\1 as \2:"),
    (re.compile(r"\b(raise \w+),"), r"\1 from"),
    (re.compile(r"\bur(?=['\"])"), "r"),
    (re.compile(r"\b(\d+)L\b"), r"\1"),
    (re.compile(r"<>"), "!="),
)
_R_CODE = re.compile(r"^[\w.]+ <- |^library\(\w+\)", re.MULTILINE)


@dataclass(frozen=True)
class Code:
    """A code cell. `tree` is None if it can't be read, and `problem` says why, if that is news."""

    cell: Cell
    tree: ast.Module | None
    problem: str = ""


def parse_cells(notebook: Notebook) -> list[Code]:
    cells = [cell for cell in notebook.cells if cell.kind == "code"]
    if notebook.language and "py" not in notebook.language.lower():
        return [Code(cell, None, _SKIPPED) for cell in cells]
    return [_read(cell) for cell in cells]


def check_parsing(codes: list[Code]) -> list[Finding]:
    """One note for each reason, so that a notebook in another language isn't a wall of notes."""
    groups: dict[str, list[int]] = {}
    for code in codes:
        if code.problem:
            groups.setdefault(code.problem, []).append(code.cell.position)
    return [
        Finding("unparsed-cell", "note", f"{problem}: {list_cells(cells)}.", cells[0])
        for problem, cells in groups.items()
    ]


def list_cells(positions: list[int], limit: int = 6) -> str:
    shown = ", ".join(f"#{position}" for position in positions[:limit])
    return shown if len(positions) <= limit else f"{shown} and {len(positions) - limit} more"


def is_mostly_python(codes: list[Code]) -> bool:
    """False for an R notebook, many of whose lines happen to parse as Python."""
    unread = [code for code in codes if code.tree is None and code.problem]
    in_r = any(_R_CODE.search(c.cell.source) and "%%" not in c.cell.source for c in unread)
    return not in_r and len(unread) * 2 <= len(codes)


def _read(cell: Cell) -> Code:
    source = cell.source
    if magic := _CELL_MAGIC.match(source):
        if magic[1] not in _RUNS_ITS_BODY:
            return Code(cell, None, _SKIPPED if magic[1] in _OTHER_LANGUAGES else "")
        source = source[magic.end() :]
    if _R_CODE.search(source):
        return Code(cell, None, _SKIPPED)
    if tree := parse(source) or parse(source := _without_magics(source)):
        return Code(cell, tree)
    for old, new in _PYTHON_2:
        source = old.sub(new, source)
    if tree := parse(source.expandtabs()):
        return Code(cell, tree, "Python 2, which the audit read but a current kernel can't run")
    return Code(cell, None, _SKIPPED)


def _without_magics(source: str) -> str:
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        return str(TransformerManager().transform_cell(_TIMED_LINE.sub(r"\1", source)))
    except Exception:  # its tokenizer fails in many ways on text that isn't Python
        return source
