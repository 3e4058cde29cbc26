"""Tables and series of any library, in a few kilobytes whatever their size."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from nbcrew.context.brief import dtype_name, headline, libraries, literal, type_name
from nbcrew.context.columns import SAMPLE_ROWS, Column, sample_positions
from nbcrew.context.text import count, fitting, listing, size
from nbcrew.events import Share

_BUDGET = 3900
_COLUMNS_BUDGET = 3000
_EXACT_CELLS = 1_000_000  # past this, ranges and levels come from a sample
_WHOLE_ROWS = 60


@dataclass(frozen=True)
class Table:
    rows: int
    names: Sequence[object]
    column: Callable[[int], Column]
    index: Any = None  # pandas only
    pivoted: bool = False  # the column labels were once values in a column


def describe_table(obj: Any, share: Share) -> str | None:
    """None when `obj` is not a table or a series."""
    if (table := as_table(obj)) is None:
        return None
    lines = [headline(obj, share)]
    if table.index is not None:
        lines.append(_index(table.index, share))
    sampled = table.rows > max(SAMPLE_ROWS, _EXACT_CELLS // min(len(table.names) or 1, 50))
    if sampled and share == "values":
        lines.append(
            "Null counts are exact. Ranges, means, levels and their counts are from a sample of "
            f"{SAMPLE_ROWS:,} rows."
        )
    positions = sample_positions(table.rows) if sampled and share == "values" else None
    if positions and table.index is not None:
        import numpy as np

        positions = np.array(positions)  # once, not for each column
    if share == "schema" and table.pivoted:
        kinds = Counter(table.column(i).dtype(share) for i in range(min(len(table.names), 100)))
        return "\n".join([*lines, f"Labels withheld. Types: {', '.join(kinds)}"])
    lines += _columns(table.names, lambda i: table.column(i).summary(share, positions))
    if share == "values" and table.rows and len(table.names):
        lines += _rows(table, _BUDGET - size("\n".join(lines)))
    return "\n".join(lines)


def describe_lazy(obj: Any, share: Share) -> str:
    """From the schema alone: no query runs."""
    import narwhals as nw

    title = f"{type_name(obj)}, lazy: nothing was computed"
    # Dask states its own types, and narwhals would ask for a plug-in.
    frame = obj if "dask" in libraries(obj) else nw.from_native(obj, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        schema = list(frame.collect_schema().items())
    elif hasattr(type(obj), "dtype"):
        return f"{title}\n{dtype_name(obj.dtype, share)}"
    elif hasattr(type(obj), "dtypes"):
        schema = list(dict(obj.dtypes).items())
    else:
        return type_name(obj)
    columns = _columns([name for name, _ in schema], lambda i: dtype_name(schema[i][1], share))
    return "\n".join([f"{title}; {count(len(schema), 'column')}", *columns])


def as_table(obj: Any) -> Table | None:
    if "pandas" in libraries(obj):
        import pandas as pd

        # By position, since pandas allows labels that repeat or aren't strings.
        if isinstance(obj, pd.DataFrame):
            pivoted = any(name is not None for name in obj.columns.names)
            return Table(
                len(obj), obj.columns, lambda i: Column.of(obj.iloc[:, i]), obj.index, pivoted
            )
        if isinstance(obj, pd.MultiIndex):  # a level at a time: a tuple for each row is slow
            names = [f"level_{i}" if name is None else name for i, name in enumerate(obj.names)]
            return Table(len(obj), names, lambda i: Column.of(pd.Series(obj.get_level_values(i))))
        if isinstance(obj, pd.Index | pd.Categorical):
            return _series(Column.of(pd.Series(obj)), None)
        return _series(Column.of(obj), obj.index) if isinstance(obj, pd.Series) else None
    if not libraries(obj) & {"polars", "pyarrow", "narwhals", "modin", "cudf"}:
        return None
    import narwhals as nw

    if "pyarrow" in libraries(obj):
        import pyarrow as pa

        if isinstance(obj, pa.Table | pa.RecordBatch):
            return Table(len(obj), obj.schema.names, lambda i: Column.of(pa.chunked_array(obj[i])))
        obj = pa.chunked_array([obj]) if isinstance(obj, pa.Array) else obj
    frame = nw.from_native(obj, pass_through=True, allow_series=True)
    if isinstance(frame, nw.DataFrame):
        names = frame.columns
        return Table(len(frame), names, lambda i: Column(frame.get_column(names[i])))
    return _series(Column(frame), None) if isinstance(frame, nw.Series) else None


def _series(column: Column, index: Any) -> Table:
    # A row or a group taken from a frame is named by a value, so the name counts as one.
    name = column.series.name
    return Table(
        len(column.series),
        ["values" if name in (None, "") else name],
        lambda i: column,
        index,
        True,
    )


def _index(index: Any, share: Share) -> str:
    names = [_label(name) for name in index.names[:5] if name is not None]
    line = f"Index: {type(index).__name__}" + (f" of {', '.join(names)}" if names else "")
    if share == "values" and len(index):
        line += f", first {literal(index[0])}, last {literal(index[-1])}"
    return line


def _label(name: object) -> str:
    """Quoted when it would otherwise be misread, as with a trailing space."""
    return (
        name
        if isinstance(name, str) and name.isidentifier() and len(name) < 80
        else literal(name, 80)
    )


def _columns(names: Sequence[object], summary: Callable[[int], str]) -> list[str]:
    """A line for each column that fits, keeping room to name the others."""
    labels = fitting(map(_label, names), _COLUMNS_BUDGET * 3)
    lines: list[str] = []
    room = _COLUMNS_BUDGET
    for position, label in enumerate(labels):
        line = f"- {label}: {summary(position)}"
        reserved = min(size(", ".join(labels[position + 1 :])), _COLUMNS_BUDGET // 2)
        if size(line) + reserved + 2 > room:
            break
        lines.append(line)
        room -= size(line) + 1
    if left := len(names) - len(lines):
        others = listing(labels[len(lines) :], left, room)
        lines.append(f"{count(left, 'more column')}, not summarised: {others}")
    return lines


def _rows(table: Table, room: int) -> list[str]:
    if table.rows <= _WHOLE_ROWS and table.rows * len(table.names) <= 1000:
        whole = [
            f"All {count(table.rows, 'row')}:",
            *_grid(table, table.rows, len(table.names), 200),
        ]
        if size("\n".join(whole)) <= room:
            return whole
    for width in (20, 10, 5, 2):
        lines = fitting(_grid(table, 3, width, 30), room - 50)
        if len(lines) > min(table.rows, 2):
            part = f", first {width} columns" if width < len(table.names) else ""
            return [f"First {count(len(lines) - 1, 'row')}{part}:", *lines]
    return []


def _grid(table: Table, rows: int, width: int, limit: int) -> list[str]:
    columns = [
        [_label(name), *(literal(value, limit) for value in table.column(position).head(rows))]
        for position, name in enumerate(table.names[:width])
    ]
    if table.index is not None and list(labels := table.index[:rows]) != list(range(len(labels))):
        columns.insert(0, ["(index)", *(literal(label, limit) for label in labels)])
    return [",".join(row) for row in zip(*columns, strict=True)]
