"""`--continue`: which earlier run a cell goes on from.

A cell remembers the cell that it followed, so running it again repeats the conversation
rather than lengthening it.
"""

from dataclasses import replace
from typing import Any

from nbcrew.api.run import Run
from nbcrew.errors import InputError
from nbcrew.runtime.options import Options
from nbcrew.runtime.thread import Past, digest
from nbcrew.runtime.tree import Tree

REMEMBERED = 200  # cells for one agent in one notebook

_this_session: dict[str, dict[str, Any]] = {}  # serves where the store can't be written


def continued(options: Options, tree: Tree, past: Past) -> Options:
    """What was kept from a conversation stays kept from it, and it stays with its model."""
    earlier = Options.checked(**past.options)
    if tree.share == "schema" and earlier.share != "schema":
        raise InputError("That conversation holds values. Leave out --continue or --share.")
    return replace(
        options,
        share="schema" if earlier.share == "schema" else options.share,
        only=options.only or earlier.only,
        model=options.model or earlier.model,
        tools=earlier.tools if options.tools is None else options.tools,
    )


class Turns:
    """One agent's runs in one notebook, by cell, oldest first."""

    def __init__(self, tree: Tree, agent: str, task: str) -> None:
        self._tree, self._agent = tree, agent
        self._key = digest("turns", tree.notebook.path or tree.host.folder, agent)
        self._cells = _this_session.get(self._key) or tree.store.read("threads", self._key) or {}
        self._cell = tree.host.cell_id or digest(task, bool(tree.options.continue_))
        self._after: str | None = None

    def earlier_run(self) -> str | None:
        wanted = self._tree.options.continue_
        if wanted is not True:
            return wanted.id if isinstance(wanted, Run) else wanted or None
        self._after = self._cells.get(self._cell, {}).get("after")
        if self._after not in self._cells:
            others = (cell for cell in reversed(self._cells) if not self._follows_this(cell))
            self._after = next(others, None)
        if self._after is None:
            raise InputError(f"{self._agent} has no run in another cell yet. Leave out --continue.")
        return str(self._cells[self._after]["run"])

    def note(self, run: str) -> None:
        others = [item for item in self._cells.items() if item[0] != self._cell][-REMEMBERED:]
        cells = dict(others) | {self._cell: {"run": run, "after": self._after}}
        self._keep(cells)

    def forget(self) -> None:
        """For a run that ended before it had a conversation."""
        cells = dict(_this_session[self._key])
        cells.pop(self._cell, None)
        self._keep(cells | {k: v for k, v in self._cells.items() if k == self._cell})

    def _keep(self, cells: dict[str, Any]) -> None:
        _this_session[self._key] = cells
        self._tree.store.write("threads", self._key, cells)

    def _follows_this(self, cell: str | None) -> bool:
        while cell in self._cells and cell != self._cell:
            cell = self._cells[cell]["after"]
        return cell == self._cell
