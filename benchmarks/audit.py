"""How many faulty twins the audit flags, how many sound ones, and its time on a long notebook.

Run: python benchmarks/audit.py [--cells N]
"""

from __future__ import annotations

import argparse
import ast
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from nbcrew.audit import audit_notebook
from nbcrew.context import Notebook
from nbcrew.files import read_text

LEAKS = {"preprocessing-leak", "overlap-leak"}


class Twins(NamedTuple):
    name: str
    kind: str
    faulty: list[str]
    sound: list[str]


def read_twins() -> Iterator[Twins]:
    _, imports, *blocks = read_text(Path(__file__).with_name("audit_twins.txt")).split("\n== ")
    header = imports.partition("\n")[2]
    for block in blocks:
        title, *lines = block.splitlines()
        name, _, kind = title.rpartition(": ")
        yield Twins(name, kind, [header, *_cells(lines, "- ")], [header, *_cells(lines, "+ ")])


def _cells(lines: list[str], sign: str) -> list[str]:
    kept = (x.removeprefix(sign) for x in lines if x[:2] == sign or x[:2] not in ("- ", "+ "))
    return "\n".join(kept).split("\n--\n")


def notebook_of(cells: list[str]) -> Notebook:
    return Notebook.from_cells([{"cell_type": "code", "source": source} for source in cells])


def leaks_in(cells: list[str]) -> set[str]:
    return {finding.kind for finding in audit_notebook(notebook_of(cells))} & LEAKS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=1000)
    size = parser.parse_args().cells
    twins = list(read_twins())
    missed = [pair.name for pair in twins if pair.kind not in leaks_in(pair.faulty)]
    flagged = [pair.name for pair in twins if leaks_in(pair.sound)]
    print(f"Faulty twins found: {len(twins) - len(missed)} of {len(twins)}. Missed: {missed}")
    print(f"Sound twins flagged: {len(flagged)} of {len(twins)}. Flagged: {flagged}")

    bodies = [cell for pair in twins if "Python 2" not in pair.name for cell in pair.faulty[1:]]
    cells = [twins[0].faulty[0], *islice(cycle(bodies), size - 1)]
    notebook = notebook_of(cells)
    start = time.perf_counter()
    for cell in cells:
        ast.parse(cell)
    parsed = time.perf_counter()
    audit_notebook(notebook)
    audited = time.perf_counter() - parsed
    print(f"{size} cells: {audited:.2f} s, {audited / (parsed - start):.1f} times parsing alone")


if __name__ == "__main__":
    main()
