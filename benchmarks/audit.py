"""How many faulty twins the audit flags, how many sound ones, and its time on a long notebook.

Run: python benchmarks/audit.py [TWINS.txt ...] [--cells N ...]
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from nbcrew.audit import audit_notebook
from nbcrew.context import Notebook
from nbcrew.files import read_text

LEAKS = {"preprocessing-leak", "overlap-leak"}
FILES = sorted(Path(__file__).parent.glob("audit_twins*.txt"))


class Twins(NamedTuple):
    name: str
    kind: str
    faulty: list[str]
    sound: list[str]


def read_twins(file: Path) -> Iterator[Twins]:
    _, imports, *blocks = f"\n{read_text(file)}".split("\n== ")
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


def report(file: Path) -> None:
    twins = list(read_twins(file))
    missed = [pair.name for pair in twins if pair.kind not in leaks_in(pair.faulty)]
    flagged = [pair.name for pair in twins if leaks_in(pair.sound)]
    total, found = len(twins), len(twins) - len(missed)
    print(file.name)
    print(f"  Faults found: {found} of {total} ({found / total:.0%}). Missed: {missed}")
    print(f"  Sound flagged: {len(flagged)} of {total} ({len(flagged) / total:.0%}): {flagged}")


def long_notebook(size: int) -> Notebook:
    twins = list(read_twins(FILES[0]))
    bodies = [cell for pair in twins for cell in pair.faulty[1:]]
    return notebook_of([twins[0].faulty[0], *islice(cycle(bodies), size - 1)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=FILES)
    parser.add_argument("--cells", nargs="*", type=int, default=[1000, 5000])
    options = parser.parse_args()
    for file in options.files:
        report(file)
    for size in options.cells:
        notebook = long_notebook(size)
        start, cpu = time.perf_counter(), time.process_time()
        audit_notebook(notebook)
        wall, cpu = time.perf_counter() - start, time.process_time() - cpu
        print(f"{size:,} cells: {wall:.2f} s ({cpu:.2f} s of CPU)")


if __name__ == "__main__":
    main()
