"""Checks that the outputs on show came from this code, run from top to bottom."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from itertools import pairwise

from nbcrew.audit.names import Names
from nbcrew.audit.parsing import Code, list_cells
from nbcrew.context.syntax import parse
from nbcrew.events import Finding

_REMEDY = "Restart the kernel and run all cells."


def check_order(cells: list[Names]) -> list[Finding]:
    """A warning where a value came from a later run; otherwise, one note on the order."""
    ran = [
        (count, names)
        for names in cells
        if (count := names.code.cell.execution_count) and names.code.tree
    ]
    binders: dict[str, tuple[int, int]] = {}
    stale: list[tuple[int, str, int]] = []
    for count, names in ran:
        position = names.code.cell.position
        newer = [name for name in names.reads if binders.get(name, (0, 0))[0] > count]
        if newer:
            stale.append((position, min(newer), binders[min(newer)][1]))
        binders.update(dict.fromkeys(names.binds - names.imports, (count, position)))
    if stale:
        position, name, origin = stale[0]
        others = [other for other, _, _ in stale[1:]]
        also = f" The same goes for {list_cells(others)}." if others else ""
        message = (
            f"This cell uses `{name}`, but ran before the last run of #{origin}, which sets it, "
            f"so its result may be out of date.{also} {_REMEDY}"
        )
        return [Finding("out-of-order", "warning", message, position)]
    early = [b.code.cell.position for (i, _), (j, b) in pairwise(ran) if j < i]
    if not early:
        return []
    message = f"Cells were run out of order: {list_cells(early)} ran before the cell above. "
    return [Finding("out-of-order", "note", message + _REMEDY, early[0])]


def check_edits(codes: list[Code], history: Sequence[str]) -> list[Finding]:
    """Compare each cell with what the kernel ran under its execution count."""
    same, edited = 0, []
    for code in codes:
        count = code.cell.execution_count
        if not (count and 0 < count < len(history) and code.tree):
            continue
        # The history holds magics in a translated form, which can't be compared.
        if "get_ipython()" in history[count] or not (ran := parse(history[count])):
            continue
        if history[count].strip() == code.cell.source.strip() or _equal(ran, code.tree):
            same += 1
        else:
            edited.append(code.cell.position)
    if same < len(edited):  # these counts are from an earlier kernel
        return []
    message = "This cell was edited after it last ran, so its results are the old code's. Rerun it."
    return [Finding("edited-cell", "warning", message, position) for position in edited]


def _equal(first: ast.AST, second: ast.AST) -> bool:
    try:
        return ast.dump(first) == ast.dump(second)
    except RecursionError:
        return True
