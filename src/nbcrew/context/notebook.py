"""A notebook's cells, and the ways of choosing among them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nbcrew.context.cell import Cell
from nbcrew.context.formats import read_cells
from nbcrew.context.render import outline
from nbcrew.context.text import shorten
from nbcrew.errors import InputError, did_you_mean
from nbcrew.events import Share

_RANGE = re.compile(r"(#?)([0-9]{1,9})(?:\s*-\s*#?([0-9]{1,9}))?")


@dataclass(frozen=True)
class Notebook:
    cells: tuple[Cell, ...] = ()
    source: str = ""  # where the cells came from, in words for the card
    path: Path | None = None
    current: int | None = None  # the asking cell's index in the whole notebook, from 0
    language: str = "python"

    @classmethod
    def from_cells(
        cls,
        dicts: Iterable[Mapping[str, Any]],
        source: str = "",
        path: Path | None = None,
        current: int | None = None,
    ) -> Notebook:
        cells = tuple(Cell.from_dict(position, cell) for position, cell in enumerate(dicts, 1))
        return cls(cells, source, path, current)

    @classmethod
    def read(cls, path: Path | str) -> Notebook:
        """An .ipynb of any version, or a .qmd, .Rmd or .md report."""
        path = Path(path)
        dicts, language = read_cells(path)
        return replace(cls.from_cells(dicts, path.name, path), language=language)

    def above(self) -> Notebook:
        """The cells before the asking cell; all of them when none is asking."""
        return self.only(
            c for c in self.cells if self.current is None or c.position <= self.current
        )

    def only(self, cells: Iterable[Cell]) -> Notebook:
        """Just those cells, at the positions that they had."""
        return replace(self, cells=tuple(cells))

    def outline(self, share: Share = "values") -> str:
        return outline(self._others(), share)

    def select(self, spec: str, *, by_position: bool = False) -> tuple[Cell, ...]:
        """The cells that `--cells` names, in notebook order, and never the asking cell.

        Bare numbers are execution counts, unless `by_position` or they follow a `#` number.
        """
        chosen: dict[int, Cell] = {}
        for part in map(str.strip, spec.split(",")):
            by_position = by_position or part.startswith("#")
            chosen.update((cell.position, cell) for cell in self._part(part, by_position))
        return tuple(chosen[position] for position in sorted(chosen))

    def _others(self) -> tuple[Cell, ...]:
        return tuple(cell for cell in self.cells if cell.position - 1 != self.current)

    def _part(self, part: str, by_position: bool) -> Iterable[Cell]:
        if part == "all":
            return self._others()
        if part == "above":
            return self.above().cells
        if part == "last":
            if code := [c for c in self.above().cells if c.kind == "code" and c.source.strip()]:
                return code[-1:]
            raise InputError("There is no code cell above this one. Choose other cells.")
        if part.startswith("tag:"):
            return self._tagged(part.removeprefix("tag:"))
        if numbers := _RANGE.fullmatch(part):
            first, last = sorted((int(numbers[2]), int(numbers[3] or numbers[2])))
            return self._numbered(part, range(first, last + 1), by_position)
        raise InputError(
            f"{shorten(part, 40)!r} names no cells.{did_you_mean(part, ['above', 'all', 'last'])} "
            "Use above, all, last, tag:NAME, execution counts (3,5-7) or positions (#3,#5-7)."
        )

    def _tagged(self, tag: str) -> list[Cell]:
        if cells := [cell for cell in self._others() if tag in cell.tags]:
            return cells
        tags = {each for cell in self._others() for each in cell.tags}
        hint = did_you_mean(tag, sorted(tags)) or " Tag one, and save the notebook."
        raise InputError(f"No cell is tagged {tag!r}.{hint}")

    def _numbered(self, part: str, wanted: range, by_position: bool) -> list[Cell]:
        numbered = [
            (number, cell)
            for cell in self._others()
            if (number := cell.position if by_position else cell.execution_count) is not None
        ]
        if cells := [cell for number, cell in numbered if number in wanted]:
            return cells
        noun = "position" if by_position else "execution count"
        known = [number for number, _ in numbered]
        hint = f"They run from {min(known)} to {max(known)}." if known else "None has one."
        raise InputError(f"No cell that can be read has {noun} {part}. {hint}")
