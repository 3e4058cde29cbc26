"""`describe` beside pandas' own, and on inputs ten times the usual size.

Usage: python benchmarks/describe.py [--scale 1.0] [--large]
"""

import argparse
import statistics
import time

import numpy as np
import pandas as pd

from nbcrew.context import Notebook, describe
from nbcrew.context.pages import read_page


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def mixed(rows, text_type):
    """20 columns: 12 of floats with gaps, 4 of integers, 2 of text, a category and a date."""
    random = np.random.default_rng(0)
    columns = {f"x{n}": random.normal(size=rows) for n in range(12)}
    for values in columns.values():
        values[random.integers(rows, size=rows // 100)] = np.nan
    columns |= {f"n{n}": random.integers(1000, size=rows) for n in range(4)}
    words = np.array([f"word {n}" for n in range(1000)], dtype=object)
    for name, levels, kind in [("a", 5, text_type), ("b", 1000, text_type), ("c", 8, "category")]:
        columns[name] = pd.Series(words[random.integers(levels, size=rows)], dtype=kind)
    columns["when"] = pd.to_datetime(random.integers(10**9, size=rows), unit="s")
    return pd.DataFrame(columns)


def compare(label, frame):
    describe(frame.head())  # imports
    pairs = [
        (seconds(lambda: describe(frame)), seconds(lambda: frame.describe(include="all")))
        for _ in range(3)
    ]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    size = len(describe(frame).encode())
    print(f"{label:34} {ours:7.3f} s, pandas {theirs:7.3f} s: {theirs / ours:6.1f}x, {size} bytes")


def large(scale):
    long = pd.DataFrame({"x": np.arange(int(50e6 * scale), dtype=float)})
    texts = pd.DataFrame({"text": ["word " * 2000] * int(20_000 * scale)})
    texts["list"] = [list(range(1000))] * len(texts)
    output = {"output_type": "stream", "name": "stdout", "text": "a line\n" * 100}
    cells = [{"cell_type": "code", "source": "x = 1", "outputs": [output]}] * int(5000 * scale)
    for label, work in {
        f"{len(long):,} rows": lambda: describe(long),
        "long text and list cells": lambda: describe(texts),
        f"outline of {len(cells):,} cells": lambda: read_page(
            Notebook.from_cells(cells), None, "values"
        ),
    }.items():
        print(f"{label:34} {seconds(work):7.3f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size")
    parser.add_argument("--large", action="store_true", help="also time the oversized inputs")
    options = parser.parse_args()
    rows, width = int(5e6 * options.scale), int(2000 * options.scale)
    compare(f"{rows:,} x 20, Arrow strings", mixed(rows, "string[pyarrow]"))
    compare(f"{rows:,} x 20, object strings", mixed(rows, object))
    compare(f"1,000 x {width:,}", pd.DataFrame(np.random.default_rng(0).normal(size=(1000, width))))
    if options.large:
        large(options.scale)


if __name__ == "__main__":
    main()
