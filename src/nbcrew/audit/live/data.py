"""Checks of a table by itself: `duplicate-rows` and `sentinel-values`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nbcrew.audit.live.tables import Table, codes, floats, is_numeric
from nbcrew.events import Finding

_CODES = [sign * (10**digits - 1) for digits in range(2, 10) for sign in (1, -1)]
_CODES += [-99.9, -99.99, -999.9, 999.9, 9999.9, -999.25, -9, -888, -8888, -32768]
_MARKS = ["?", "-", "--", ".", "na", "n/a", "null", "missing", "unknown", "#n/a", ""]
_FEWEST_ROWS = 20
_MARGIN = 3


def duplicate_rows(table: Table) -> Iterator[Finding]:
    frame = table.frame.dropna(how="all")
    if not 3 <= table.shape[1] == frame.shape[1]:
        return  # too few columns to tell rows apart, or some that weren't read
    coded = pd.DataFrame({name: codes(column) for name, column in frame.items()})
    if any(name is not None for name in frame.index.names):
        coded[None] = codes(frame.index.to_flat_index())  # a named index is data too
    copies = coded.duplicated().sum()
    if copies < max(2, 0.005 * len(coded)) or coded.nunique().max() < _FEWEST_ROWS:
        return
    if _beyond_chance(coded.to_numpy()):
        yield Finding(
            "duplicate-rows",
            "warning",
            f"In `{table.name}`, {copies:,} of {table.rows} repeat another row exactly, "
            "which chance doesn't explain. Look for a double load or a join that multiplied rows.",
            fix=f"{table.name}[{table.name}.duplicated(keep=False)]" if table.takes_fixes else "",
        )


def _beyond_chance(coded: Any) -> bool:
    """Where rows coincide by chance, still more of them agree in all columns but one."""
    parts = coded * np.random.default_rng(0).integers(2**62, size=coded.shape[1])
    hashes = parts.sum(axis=1)
    exact, possible = _equal_pairs(hashes), len(coded) * (len(coded) - 1) / 2
    for part in parts.T:
        near = _equal_pairs(hashes - part) - exact
        agree = _equal_pairs(part) / possible
        if exact <= _MARGIN * near * min(2 * agree, 1):
            return False
    return True


def _equal_pairs(values: Any) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return float((counts * (counts - 1)).sum() / 2)


def sentinel_values(table: Table) -> Iterator[Finding]:
    found = [
        (name, code, count)
        for name, column in table.frame.items()
        for code, count in (_numeric_codes if is_numeric(column) else _text_marks)(column)
    ]
    if not found:
        return
    by_column: dict[str, list[object]] = {}
    for name, code, _ in found:
        by_column.setdefault(name, []).append(code)
    listed = ", ".join(f"{code!r} in `{name}` ({count:,})" for name, code, count in found[:8])
    fix = f'{table.name} = {table.name}.replace({by_column}, float("nan"))'
    yield Finding(
        "sentinel-values",
        "warning",
        f"Among the {table.rows} of `{table.name}` are values that look like codes for "
        f"missing: {listed}. Turn them into missing values before computing.",
        fix=fix if table.takes_fixes else "",
    )


def _numeric_codes(column: Any) -> Iterator[tuple[float, int]]:
    values = floats(column)
    values = values[~np.isnan(values)]
    suspect = np.isin(values, _CODES)
    rest = values[~suspect]
    if len(rest) < _FEWEST_ROWS // 2:
        return
    low, high = rest.min(), rest.max()
    if np.mean(np.floor(np.unique(rest)) % 10 == 9) > 0.6:  # prices such as 49, 199 and 999
        suspect &= values < 0
    for code, count in zip(*np.unique(values[suspect], return_counts=True), strict=True):
        gap = max(low - code, code - high)
        # A real 999 has neighbours. A code stands far off, or has a sign that nothing else has.
        if gap > (high - low) * (1 if count > 2 else 3) or (
            code < 0 <= low and (code < -9 or count > 2)
        ):
            yield int(code) if code.is_integer() else float(code), count
    minus_ones, others = (rest == -1).sum(), rest[rest != -1]
    # Labels and differences run through 0 to -1. An age or a price doesn't.
    if minus_ones >= 3 and len(np.unique(others)) >= _FEWEST_ROWS and others.min() >= 1:
        yield -1, minus_ones


def _text_marks(column: Any) -> Iterator[tuple[str, int]]:
    if column.dtype.kind != "O":
        return
    counts = column.dropna().astype(str).value_counts()
    text = counts.index.astype(str).str.strip().str.lower()
    marked = text.isin(_MARKS)
    if not marked.any() or marked.all():
        return
    # Among words, "-" or "NA" may be a real category. Among numbers it can't be.
    others = pd.to_numeric(text[~marked], errors="coerce")
    among_numbers = len(others) > 2 and not np.isnan(others).any()
    for mark, count in counts[marked].items():
        if among_numbers or (mark.strip() == "?" and len(others) < _FEWEST_ROWS * 3):
            yield mark, count
