"""Inside the worker: noticing when code rebinds or changes its copy of a user's variable."""

from __future__ import annotations

import zlib
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

from nbcrew.worker.values import is_a

# Beyond these, a sample is compared: the check follows every cell, and must cost little.
_MOST_CELLS, _MOST_SCALARS, _MOST_OBJECTS = 1_000_000, 100_000, 200
_SAMPLED_CELLS, _STRETCHES = 200_000, 50
_SCALAR = str | bytes | int | float | complex | None
_GONE = object()


class Given:
    """The user's variables in the namespace, each as it was after the last cell."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._last: dict[str, tuple[object, object]] = {}
        self._rebound: set[str] = set()

    def add(self, name: str, value: object) -> None:
        self._namespace[name] = value
        self._last[name] = (value, fingerprint(value))

    def names(self) -> list[str]:
        return list(self._last)

    def changed(self) -> list[str]:
        """Those that differ from when this was last asked."""
        names = []
        for name, (before, mark) in self._last.items():
            now = self._namespace.get(name, _GONE)
            self._last[name] = (now, fingerprint(now))
            if now is not before:
                self._rebound.add(name)
            if now is not before or self._last[name][1] != mark:
                names.append(name)
        return names

    def forget(self) -> None:
        """Drop the copies. What the agent bound to the same names is its own, and stays."""
        for name in self._last.keys() - self._rebound:
            self._namespace.pop(name, None)
        self._last, self._rebound = {}, set()


def fingerprint(value: object) -> object:
    try:
        return hash(_mark(value, 4, _MOST_SCALARS))
    except Exception:
        return None  # Then only rebinding is noticed.


def _mark(value: Any, depth: int, budget: int) -> object:
    if isinstance(value, float | complex):
        return repr(value)  # NaN is unequal to itself.
    if isinstance(value, _SCALAR):
        return value
    if is_a(value, "pandas", "DataFrame") or is_a(value, "pandas", "Series"):
        return _pandas(value)
    if is_a(value, "polars", "DataFrame"):
        rows = value[_rows(*value.shape)].hash_rows()
        return value.shape, str(value.schema), tuple(rows)
    if is_a(value, "numpy", "ndarray"):
        sample = value.flat[_rows(value.size, 1)]
        return value.shape, str(value.dtype), zlib.crc32(sample.tobytes())
    if not depth or isinstance(value, type | ModuleType | FunctionType):
        return type(value)
    if is_a(value, "matplotlib.artist", "Artist"):  # Drawing it changes it.
        return type(value)
    if isinstance(value, dict):
        items: Any = value.items()
    elif isinstance(value, list | tuple | set | frozenset):
        items = value
    else:
        # Private attributes are mostly caches, which fill as a model is merely read.
        items = [each for each in getattr(value, "__dict__", {}).items() if each[0][:1] != "_"]
    count = len(items)
    if not all(isinstance(each, _SCALAR) for each in islice(items, 1)):
        items = list(islice(items, _MOST_OBJECTS))
    share = max(budget // max(len(items), 1), 2)
    return count, tuple(_mark(item, depth - 1, share) for item in islice(items, budget))


def _pandas(value: Any) -> object:
    import numpy
    from pandas.util import hash_pandas_object

    frame = value.to_frame() if value.ndim == 1 else value
    dtypes = list(frame.dtypes)
    # Plain columns are read a type at a time, since each column costs pandas about 0.1 ms.
    plain: dict[object, list[int]] = {}
    others: list[int] = []
    for position, dtype in enumerate(dtypes):
        is_plain = isinstance(dtype, numpy.dtype) and dtype.kind in "biufmM"
        (plain.setdefault(dtype, []) if is_plain else others).append(position)
    others = others[:: len(others) // _MOST_OBJECTS + 1]
    middle = [frame.iat[len(frame) // 2, position] for position in others if len(frame)]
    sample = frame.iloc[_rows(len(frame), len(dtypes) + sum(map(_extra_cells, middle)))]
    try:
        rows = hash_pandas_object(sample.iloc[:, others])
    except TypeError:  # Lists or dicts in the cells.
        rows = hash_pandas_object(sample.iloc[:, others].astype(str))
    parts = [rows, *(sample.iloc[:, positions] for positions in plain.values())]
    sums = tuple(zlib.crc32(part.to_numpy().tobytes()) for part in parts)
    return frame.shape, tuple(frame.columns), tuple(dtype.name for dtype in dtypes), sums


def _extra_cells(cell: Any) -> int:
    """How many ordinary cells a long text or a list is worth."""
    if isinstance(cell, str | bytes):
        return len(cell) // 64
    if is_a(cell, "numpy", "ndarray"):
        return int(cell.size)
    return len(cell) if isinstance(cell, list | tuple | dict | set) else 0


def _rows(height: int, width: int) -> slice | list[int]:
    """Every row, or evenly spaced stretches: those leave most of a mapped file unread."""
    length = max(_SAMPLED_CELLS // (_STRETCHES * max(width, 1)), 1)
    if height * width <= _MOST_CELLS or height <= _STRETCHES * length:
        return slice(None)
    starts = (number * (height - length) // (_STRETCHES - 1) for number in range(_STRETCHES))
    return [row for start in starts for row in range(start, start + length)]
