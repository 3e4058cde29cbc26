"""One column of any kind of table, in a line."""

from __future__ import annotations

import math
import random
from collections import Counter
from dataclasses import dataclass
from typing import Any

from nbcrew.context.brief import dtype_name, libraries, literal
from nbcrew.context.text import count, listing
from nbcrew.events import Share

SAMPLE_ROWS = 20_000
_MAX_LEVELS = 20
_LONG_TEXT = 1000  # characters, on average


def sample_positions(length: int) -> list[int]:
    """Seeded, so always the same; random, since even steps fall in with periodic data."""
    return sorted(random.Random(0).sample(range(length), min(length, SAMPLE_ROWS)))


@dataclass(frozen=True)
class Column:
    """A narwhals series, with the native one for what only pandas can do."""

    series: Any

    @classmethod
    def of(cls, native: Any) -> Column:
        import narwhals as nw

        return cls(nw.from_native(native, series_only=True))

    @property
    def _pandas(self) -> Any:
        native = self.series.to_native()
        return native if "pandas" in libraries(native) else None

    def dtype(self, share: Share) -> str:
        return dtype_name((self.series if self._pandas is None else self._pandas).dtype, share)

    def head(self, rows: int) -> list[object]:
        return list(self.series.head(rows).to_list())

    def summary(self, share: Share, positions: Any = None) -> str:
        """The type and exact null count, then the range or levels among the rows at `positions`."""
        parts = [self.dtype(share)]
        if share == "values":
            try:
                parts += self._missing()
                if example := self._long_text():
                    parts.append(example)
                else:
                    parts += _spread(self.series if positions is None else self.series[positions])
            except Exception:  # an exotic type costs its own statistics and no more
                parts.append("not summarised")
        return ", ".join(parts)

    def _long_text(self) -> str | None:
        """Documents have no levels worth counting, and a sample of them can take gigabytes."""
        if self.series.dtype.is_numeric() or len(self.series) <= _MAX_LEVELS:
            return None
        texts = [value for value in self.head(_MAX_LEVELS) if isinstance(value, str | bytes)]
        if sum(map(len, texts)) <= _LONG_TEXT * len(texts):
            return None
        return f"long text, such as {literal(texts[0])} ({count(len(texts[0]), 'character')})"

    def _missing(self) -> list[str]:
        if (native := self._pandas) is None:
            nans = self.series.is_nan().sum() if self.series.dtype.is_float() else 0
            return [count(self.series.null_count(), "null"), *[f"{nans or 0:,} NaN"] * bool(nans)]
        import numpy as np
        from pandas.api.types import infer_dtype

        if isinstance(native.dtype, np.dtype) and native.dtype.kind in "iub":
            return ["0 nulls"]
        # Seeing that every object is a string is much quicker than testing each for null.
        if native.dtype == object and infer_dtype(native, skipna=False) == "string":
            return ["0 nulls"]
        # Several times faster than summing the booleans, and this is most of a large table's cost.
        return [count(int(np.count_nonzero(native.array.isna())), "null")]


def _spread(series: Any) -> list[str]:
    dtype = series.dtype
    if series.null_count():
        series = series.drop_nulls()
    if dtype.is_float() and (is_nan := series.is_nan()).any():
        series = series.filter(~is_nan)
    if not len(series):
        return []
    if dtype.is_numeric() or dtype.is_temporal():
        low, high = series.min(), series.max()
        if dtype.is_integer() and int(high) - int(low) < 6:
            return _levels(series.to_list(), "values")
        parts = [f"{_number(low)} to {_number(high)}"]
        if dtype.is_numeric() and math.isfinite(low) and math.isfinite(high):
            parts.append(f"mean {float(series.mean()):.6g}")
        return parts
    if not dtype.is_nested():
        try:
            return _levels(series.to_list(), "levels")
        except TypeError:  # lists or dicts in an object column
            pass
    return [f"such as {literal(series.head(1).to_list()[0], 40)}"]


def _number(value: Any) -> str:
    return f"{value:.7g}" if isinstance(value, float) and abs(value) < 1e6 else literal(value)


def _levels(values: list[object], noun: str) -> list[str]:
    levels = Counter(values).most_common()
    if len(levels) > _MAX_LEVELS:
        commonest = (f"{literal(value, 30)} ({n:,})" for value, n in levels[:3])
        return [f"{len(levels):,} distinct, most often {', '.join(commonest)}"]
    shown = (f"{literal(value, 30)} ({n:,})" for value, n in levels)
    return [f"{noun} {listing(shown, len(levels), 300)}"]
