"""Checks that need no model. Nothing here runs a notebook's code."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count
from typing import TYPE_CHECKING

from nbcrew.events import Finding, severity_rank

if TYPE_CHECKING:
    from nbcrew.context import Notebook

__all__ = ["audit_notebook", "unsilenced"]

# These say that no cell does something, which one that was left out may do.
_OF_ABSENCE = ("undefined-name", "unseeded-split", "unsupported-number")


def audit_notebook(notebook: Notebook, history: Sequence[str] = ()) -> list[Finding]:
    """Check a notebook's code and prose, worst finding first.

    `history` is a live kernel's `In`, which shows the cells that were edited since they ran.
    """
    # The worker imports this package for the live checks, and needs none of these.
    from nbcrew.audit import leaks, names, order, parsing, prose

    codes = parsing.parse_cells(notebook)
    cells = [names.names_of(code) for code in codes]
    findings = [
        *leaks.check_leaks(codes),
        *names.check_names(cells),
        *order.check_order(cells),
        *order.check_edits(codes, history),
        *parsing.check_parsing(codes),
        *prose.check_prose(notebook),
    ]
    gap = _first_left_out(notebook)
    findings = [f for f in findings if f.kind not in _OF_ABSENCE or (f.cell or 0) < gap]
    return sorted(unsilenced(findings, notebook), key=lambda f: (severity_rank(f), f.cell or 0))


def _first_left_out(notebook: Notebook) -> int:
    """The first position with no cell, as `--cells` leaves them, but for the asking cell's."""
    present = {cell.position for cell in notebook.cells}
    return next(n for n in count(1) if n not in present and n - 1 != notebook.current)


def unsilenced(findings: Iterable[Finding], notebook: Notebook) -> list[Finding]:
    """Drop the findings that their cell silences. Any cell can silence one that has no cell."""
    from nbcrew.audit.silence import ignored_kinds

    ignored: dict[int | None, set[str]] = {c.position: ignored_kinds(c) for c in notebook.cells}
    ignored[None] = set().union(*ignored.values())
    return [f for f in findings if f.kind not in ignored.get(f.cell, ())]
