"""Selecting rows and columns, writing into tables, and making masks."""

from __future__ import annotations

import ast
from contextlib import suppress
from datetime import date
from math import inf

from nbcrew.audit.flow.rows import Cut, Place, Rows, cuts_of, narrow, sources_of, unused
from nbcrew.audit.flow.values import (
    Value,
    bounded,
    combine,
    count_as_scored,
    flat,
    in_column,
    literal,
)

Bounds = tuple[Value | None, Value | None, Value | None]
Index = Value | Bounds

# Each comparison as the test that it shares with its opposite, and its side of that test.
_SIDES: dict[type, tuple[str, int]] = {
    ast.Lt: ("<", 0), ast.GtE: ("<", 1), ast.LtE: ("<=", 0), ast.Gt: ("<=", 1),
    ast.Eq: ("==", 0), ast.NotEq: ("==", 1),
}  # fmt: skip


def select(base: Value, indices: list[Index], by_row: bool = False) -> Value:
    """`base[indices]`. `by_row` is for `.loc` and `.iloc`, whose first index is never a column."""
    first = indices[0]
    if base.items is not None and (item := _item(base, first)):
        return item
    base = flat(base)
    if not base.rows and any(isinstance(i, Value) and i.constant == -1 for i in indices):
        base = against_target(base)
    if isinstance(first, tuple):
        result = slice_rows(base, first)
    elif len(indices) == 1 and not by_row and not _picks_rows(first):
        return columns(base, first)
    else:
        result = take_rows(base, first)
    if len(indices) > 1 and isinstance(second := indices[1], Value):
        return columns(result, second)
    return result


def columns(base: Value, index: Value) -> Value:
    names = column_names(index)
    if index.within_row and not base.rows:  # a word, looked up
        return combine("lookup", [index, base])
    marks = (against_target(base) if names else base).marks
    if names is not None and marks:
        marks = frozenset(m for m in marks if m.column is None or m.column in names)
    # Choosing columns by their link to the target is feature selection.
    chosen_by = [m for m in flat(index).marks if m.supervised or not base.rows]
    result = base.like(marks=marks | in_column(chosen_by, None))
    result.key = hash((base.key, index.key))
    one = isinstance(index.constant, str | int) or index.grain == "row" or index.counter
    result.series = base.series or one
    if index.text is not None or index.undefined or index.grain == "row":
        result.route = hash((base.route, index.key))
    return result


def against_target(matrix: Value) -> Value:
    """One column of a table's correlations is those with the target."""
    if matrix.rows or not matrix.marks:
        return matrix
    marks = (m._replace(supervised=True) if m.what == "corr()" else m for m in matrix.marks)
    return matrix.like(marks=frozenset(marks))


def column_names(index: Value) -> set[str] | None:
    names = [item.text for item in ([index] if index.items is None else index.items)]
    return {name for name in names if name} if names and all(names) else None


def take_rows(base: Value, index: Value) -> Value:
    index = flat(index)
    if index.constant is Ellipsis or (index.rows and not base.rows):
        return base.like()
    if not base.rows:
        result = combine("take", [base, index])
        result.grain = "row" if index.counter else "table"
        return result
    cuts = index.picks
    if cuts is None:
        # Positions taken from a split or a slice bring that cut with them.
        cuts = cuts_of(index.rows) or frozenset({Cut("other", index.key)})
    result = base.like(narrow(base.rows, cuts))
    if index.picks is None:
        if len(index.rows) > 1 and sources_of(index.rows) == sources_of(base.rows):
            result.rows = narrow(index.rows, cuts_of(base.rows))  # lists of positions, joined
        result.marks |= {mark for mark in index.marks if mark.kind == "copied"}
    if index.picks and index.rows:
        cut = min(cuts)
        learned = (m for m in index.marks - base.marks if m.kind == "learned")
        result.marks |= {m._replace(column=None, cut=cut) for m in learned}
    elif index.counter or index.grain == "row" or isinstance(index.constant, int):
        result.grain = "row"
    return result


def drop_rows(base: Value, index: Value) -> Value:
    """The rows of `base` that `index` doesn't name."""
    kept = _invert(cuts_of(index.rows) - cuts_of(base.rows), index)
    learned = {mark._replace(cut=min(kept)) for mark in index.marks - base.marks if mark.cut}
    return base.like(narrow(base.rows, kept), base.marks | learned)


def store(base: Value, indices: list[Index], value: Value) -> None:
    """`base[indices] = value`."""
    last = indices[-1]
    if base.items is not None and base.keys is not None and isinstance(last, Value):
        known = [key.key for key in base.keys]
        if last.key in known:
            base.items[known.index(last.key)] = value
        else:
            base.keys.append(last)
            base.items.append(value)
        return
    value = flat(value)
    names = column_names(last) if isinstance(last, Value) else None
    marks = base.marks
    if names and len(indices) == 1:
        marks = frozenset(mark for mark in marks if mark.column not in names)
    for name in names or [None]:
        marks |= in_column(value.marks if names else value.marks - marks, name)
    base.marks = bounded(marks)
    base.rows = base.rows or value.rows


def compare(operator: ast.cmpop, left: Value, right: Value) -> Value:
    if isinstance(operator, ast.Eq | ast.NotEq) and left.rows and right.rows:
        count_as_scored(left)
        count_as_scored(right)
    test, side = _SIDES.get(type(operator), (type(operator).__name__, 0))
    result = combine(test, [left, right])
    place = None
    if test in ("<", "<=", "==") and left.rows and (at := _figure(right)) is not None:
        # Whole numbers and dates go in steps, so `<= 2016` ends where `< 2017` does.
        stop = at + (test != "<" and isinstance(at, int))
        place = Place(left.key, at if test == "==" else -inf, stop)
    result.picks = frozenset({Cut("mask", result.key, side, place)})
    result.key += side
    return result


def invert(mask: Value) -> Value:
    result = combine("~", [mask])
    result.picks = _invert(mask.picks or frozenset(), mask)
    return result


def _invert(cuts: frozenset[Cut], origin: Value) -> frozenset[Cut]:
    if len(cuts) == 1:
        return frozenset(cut.opposite() for cut in cuts)
    return frozenset({Cut("mask", origin.key, 1)})


def _picks_rows(index: Value) -> bool:
    if index.items is not None or index.undefined:
        return False
    return index.counter or index.picks is not None or (bool(index.rows) and index.grain != "row")


def _item(base: Value, index: Index) -> Value | None:
    items = base.items or []
    if isinstance(index, tuple):
        start, stop, step = (None if bound is None else bound.constant for bound in index)
        if not (isinstance(start, int | None) and isinstance(stop, int | None) and step is None):
            return None
        # In a list that a loop filled with rows, one item stands for many.
        beyond = max(abs(start or 0), abs(stop or 0)) >= len(items)
        return None if beyond and flat(base).rows else Value(items=items[start:stop])
    if base.keys is not None:
        pairs = zip(base.keys, items, strict=False)
        if found := next((item for key, item in pairs if key.key == index.key), None):
            return found
    elif isinstance(index.constant, int) and -len(items) <= index.constant < len(items):
        return items[index.constant]
    elif index.counter and items and items[-1].items:  # one pair of a list of folds
        return items[-1]
    return items[-1] if items and not flat(base).rows else None


def slice_rows(base: Value, bounds: Bounds) -> Value:
    start, stop, step = (None if b is None or b.constant in (0, None) else b for b in bounds)
    given = [bound for bound in (start, stop) if bound]
    if any(bound.counter for bound in given):  # a window that moves with a loop
        return take_rows(
            base, Value(key=hash((start and start.key, stop and stop.key)), counter=True)
        )
    if len(given) == 1 and len(base.pieces) == 2:
        head, tail = base.pieces
        files = sources_of(head).isdisjoint(sources_of(tail))
        if given[0].length_of in base.pieces or (files and isinstance(given[0].constant, int)):
            return base.like(head if stop else tail)  # stacked tables, taken apart again
    cuts = [
        Cut("slice", bound.key, side, _place(base.rows, bound))
        for side, bound in enumerate((stop, start))
        if bound
    ]
    cuts = [unused(cut, base.rows) for cut in cuts]
    if step and step.constant != -1:
        cuts.append(Cut("other", hash((step.key, (start or literal(0)).key))))
    return base.like(narrow(base.rows, cuts)) if cuts else base.like()


def _place(rows: Rows, bound: Value) -> Place | None:
    if 0 < abs(bound.share) < 1:
        return Place(hash((rows, "share")), -inf, round(bound.share % 1, 6))
    if (at := _figure(bound)) is None:
        return None
    return Place(hash((rows, at < 0, bound.text is None)), -inf, at)


def _figure(value: Value) -> float | None:
    if isinstance(value.constant, int | float):
        return value.constant
    with suppress(ValueError):
        return date.fromisoformat(value.text or "").toordinal()
    return None
