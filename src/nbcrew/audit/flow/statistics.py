"""Statistics of a table, which mark whatever they go into with the rows that they span."""

from __future__ import annotations

from nbcrew.audit.flow import vocabulary as known
from nbcrew.audit.flow.rows import Cut, whole
from nbcrew.audit.flow.values import (
    Call,
    Mark,
    Record,
    Value,
    combine,
    count_as_scored,
    new_key,
)

_MISSING = {"isnull": 1, "isna": 1, "isnan": 1, "notnull": 0, "notna": 0}
EXPRESSION = whole(new_key())  # stands for the rows that a Polars expression will be given


def summarise(record: Record, table: Value, call: Call, axis_at: int) -> Value | None:
    name = call.name
    if name in _MISSING:
        mask = combine("missing", [table])
        mask.picks = frozenset({Cut("missing", mask.key, _MISSING[name])})
        return mask
    grouped = table.grain == "groups"
    supervised = name in known.ASSOCIATIONS
    statistic = name in known.STATISTICS or (grouped and name in known.GROUP_STATISTICS)
    if not table.rows or not (statistic or supervised or name in known.RESCALERS):
        return None
    positional = None if name in ("quantile", "qcut") or supervised else axis_at
    across = call.option("axis", 0, positional) in (1, -1, 2, 3, "columns")
    if across or table.grain in ("row", "window") or _spans_images(call):
        result = table.like()
        result.grain = "row" if table.grain == "row" else "table"
        return result
    if any(mark.kind == "erred" for mark in table.marks):
        count_as_scored(table)
    if name in known.RESCALERS:
        return rescaled(record, table, f"{name}()")
    what = f"the {name} of each group" if grouped else f"{name}()"
    among_features = name == "corr" and not table.series  # until the target's column is picked
    marks = {Mark("learned", what, record.cell, table.rows, supervised and not among_features)}
    marks.update(mark for mark in table.marks if mark.kind == "learned" and not table.series)
    # A summary by group may go on to be the table that is modelled, with rows of its own.
    summary = Value(whole(new_key())) if grouped else Value()
    summary.marks, summary.key = frozenset(marks), hash((name, table.key))
    return summary


def _spans_images(call: Call) -> bool:
    axes = call.named.get("axis")
    return bool(axes and axes.items and all(axis.constant != 0 for axis in axes.items))


def rescaled(record: Record, table: Value, what: str) -> Value:
    result = table.like(marks=table.marks | {Mark("learned", what, record.cell, table.rows)})
    result.grain = "table"
    return result
