"""`--continue`: which earlier run a cell goes on from.

A cell remembers the cell that it followed, so running it again repeats the conversation
rather than lengthening it.
"""

import secrets
from collections.abc import Reversible
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nbcrew.api.run import Run
from nbcrew.definitions.places import shorten
from nbcrew.errors import InputError
from nbcrew.runtime.options import Options
from nbcrew.runtime.thread import Past, digest
from nbcrew.runtime.tree import Tree

REMEMBERED = 200  # cells for one agent in one notebook


class Turn(NamedTuple):
    cell: str
    run: str
    after: str | None  # the cell that it continued


_this_session: dict[tuple[Path, str], dict[str, Turn]] = {}  # by folder and agent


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
        place = tree.notebook.path or tree.host.folder
        self._key = digest("turns", shorten(place.resolve(), tree.catalog.project), agent)
        self._session = _this_session.setdefault((tree.host.folder, agent), {})
        stored = tree.store.read("threads", self._key) or {"turns": []}
        earlier = {turn["cell"]: Turn(**turn) for turn in stored["turns"]}
        self._cells = {k: v for k, v in earlier.items() if k not in self._session} | self._session
        self._cell = _cell_of(tree, task)
        self._replaced = self._session.get(self._cell)
        self._after: str | None = None

    def earlier_run(self) -> str | None:
        wanted = self._tree.options.continue_
        if wanted is not True:
            return wanted.id if isinstance(wanted, Run) else wanted or None
        # What this kernel ran comes first: the notebook may have changed since an earlier one.
        self._after = self._as_before() or self._last(self._session) or self._as_stored()
        if self._after is None:
            raise InputError(f"{self._agent} has no run in another cell yet. Leave out --continue.")
        return self._cells[self._after].run

    def note(self, run: str) -> None:
        turn = Turn(self._cell, run, self._after)
        self._session.pop(self._cell, None)
        self._session[self._cell] = turn
        self._keep([*(each for each in self._cells.values() if each.cell != self._cell), turn])

    def forget(self) -> None:
        """For a run that ended before it had a conversation."""
        self._session.pop(self._cell, None)
        if self._replaced:
            self._session[self._cell] = self._replaced
        self._keep(list(self._cells.values()))

    def _keep(self, turns: list[Turn]) -> None:
        kept = [turn._asdict() for turn in turns[-REMEMBERED:]]
        self._tree.store.write("threads", self._key, {"turns": kept})

    def _as_before(self) -> str | None:
        """The cell that this one followed in this kernel, unless the notebook has moved on."""
        after = self._replaced.after if self._replaced else None
        if after not in self._cells:
            return None
        host = self._tree.host
        order = [cell.get("id") for cell in host.notebook().cells] if host.cell_id else []
        if self._cell not in order:
            return after
        if after not in order:
            return self._last([cell for cell in self._session if cell in order])
        between = order[order.index(after) + 1 : order.index(self._cell)]
        ran = list(self._session)
        since = ran[ran.index(self._cell) :]
        return self._last([cell for cell in since if cell in between]) or after

    def _as_stored(self) -> str | None:
        turn = self._cells.get(self._cell)
        return turn.after if turn and turn.after in self._cells else self._last(self._cells)

    def _last(self, cells: Reversible[str]) -> str | None:
        return next((cell for cell in reversed(cells) if not self._follows_this(cell)), None)

    def _follows_this(self, cell: str | None) -> bool:
        for _ in self._cells:  # bounded, since two kernels' notes together can make a ring
            if cell != self._cell and cell in self._cells:
                cell = self._cells[cell].after
        return cell == self._cell


def _cell_of(tree: Tree, task: str) -> str:
    if not tree.host.rich:  # a script or a terminal never runs a call again
        return secrets.token_hex(8)
    # papermill and nbval send no id, and two cells may both say "Go on."
    return tree.host.cell_id or digest(task, bool(tree.options.continue_), len(tree.notebook.cells))
