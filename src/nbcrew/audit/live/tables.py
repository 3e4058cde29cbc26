"""A bounded pandas view of any table, so that a check takes about as long on a huge one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

MOST_ROWS = 50_000
MOST_COLUMNS = 60
_BLOCKS = 100
_MOST_TEXT = 20_000_000  # characters in a column


@dataclass(frozen=True)
class Table:
    name: str
    frame: Any  # a sample, with the whole's row labels and with text for column names
    shape: tuple[int, int]  # of the whole
    takes_fixes: bool  # it is pandas, with text for its own column names

    @property
    def rows(self) -> str:
        """How to speak of the rows that were looked at."""
        sampled = "sampled " if len(self.frame) < self.shape[0] else ""
        return f"{len(self.frame):,} {sampled}rows"


def sample_positions(rows: int, most: int = MOST_ROWS) -> Any:
    """Evenly spaced blocks: they span a sorted table, and keep a subject's rows together."""
    if rows <= most:
        return np.arange(rows)
    size = most // _BLOCKS
    starts = np.linspace(0, rows - size, _BLOCKS).astype(int)
    return (starts[:, None] + np.arange(size)).ravel()


def take(table: Any, positions: Any) -> Any:
    """These rows as a pandas frame, without columns of long texts or lists too bulky to copy."""
    few = positions[:: max(1, len(positions) // 20)]
    glimpse = _select(table, few, slice(MOST_COLUMNS))
    light = [
        number
        for number, (_, column) in enumerate(glimpse.items())
        if column.dtype.kind != "O"
        or sum(len(str(cell)) for cell in column) * len(positions) <= _MOST_TEXT * len(few)
    ]
    frame = _select(table, positions, light) if light else glimpse.iloc[:0, :0]
    return frame.loc[:, ~frame.columns.duplicated()]


def _select(table: Any, positions: Any, columns: Any) -> Any:
    if isinstance(table, pd.DataFrame):
        frame = table.iloc[:, columns].iloc[positions]
    else:
        frame = nw.from_native(table, eager_only=True)[:, columns][positions].to_pandas()
    return frame.set_axis([str(column) for column in frame.columns], axis=1)


def read_table(name: str, table: Any) -> Table:
    frame = take(table, sample_positions(table.shape[0]))
    plain = isinstance(table, pd.DataFrame) and table.columns.inferred_type == "string"
    return Table(name, frame, table.shape, plain)


def is_numeric(column: Any) -> bool:
    return column.dtype.kind in "iuf"


def floats(column: Any) -> Any:
    """As a float array, with NaN for whatever is missing or infinite."""
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def codes(column: Any) -> Any:
    """Each value's rank among the distinct ones, from 0, and -1 where it is missing."""
    try:
        return pd.factorize(column, sort=True)[0]
    except TypeError:  # lists or dicts in the cells
        return pd.factorize(column.map(repr), sort=True)[0]


def group_means(values: Any, groups: Any) -> Any:
    """For each row, the mean of its group."""
    return pd.DataFrame(values).groupby(groups).transform("mean").to_numpy().reshape(values.shape)


def correlation(a: Any, b: Any) -> float:
    """Pearson's r, and 0 where it is undefined."""
    return float(np.nan_to_num(np.corrcoef(a, b)[0, 1])) if len(a) > 2 else 0.0


def serial_correlation(values: Any) -> float:
    return correlation(values[:-1], values[1:])
