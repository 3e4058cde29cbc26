"""A table in the fewest words, for a model that reads slowly and is easily distracted."""

from __future__ import annotations

import re

from nbcrew.context.brief import headline, is_private, literal
from nbcrew.context.columns import Column
from nbcrew.context.objects import describe
from nbcrew.context.tables import as_table
from nbcrew.context.text import clip, count, fitting

_BUDGET = 1200  # bytes of column names
_LOOKED_AT = 2000  # rows, for examples
_FEW_LEVELS = 6
_SHORT_TEXT = 30


def sketch(obj: object, task: str) -> str | None:
    """Its columns, with examples of those that hold text. None when `describe` must serve."""
    if is_private(obj) or describe.knows(obj) or not hasattr(type(obj), "columns"):
        return None
    try:
        return _sketch(obj, f" {_words(task)} ")
    except Exception:  # `describe` copes with exotic types
        return None


def _sketch(obj: object, asked: str) -> str | None:
    if (table := as_table(obj)) is None:
        return None
    names = list(table.names)
    named = [at for at, name in enumerate(names) if f" {_words(str(name))} " in asked]
    # What the task names is kept when not all fit.
    order = list(dict.fromkeys([*named, *range(len(names))]))
    kept = order[: len(fitting((literal(names[at], 200) for at in order), _BUDGET))]
    numeric, others = [], []
    for at in sorted(kept):
        column, label = table.column(at), literal(names[at], 200)
        if column.series.dtype.is_numeric():
            numeric.append(label)
        else:
            examples = _examples(column, asked, at in named)
            others.append(f"{label}: {column.dtype('values')}{examples}")
    lines = [headline(obj, "values")]
    if numeric:
        lines.append(f"Numeric columns: {', '.join(numeric)}")
    if others:
        lines += ["Other columns:", *others]
    if left := len(names) - len(kept):
        lines.append(f"{count(left, 'more column')}, not listed")
    return clip("\n".join(lines), 2 * _BUDGET)


def _examples(column: Column, asked: str, named: bool) -> str:
    first = column.series.head(_LOOKED_AT).drop_nulls().to_list()
    values = list(dict.fromkeys(literal(value, _SHORT_TEXT) for value in first))
    if not values:
        return ""
    if len(values) <= _FEW_LEVELS:
        whole = len(column.series) <= _LOOKED_AT
        return f", {'values' if whole else 'such as'} {', '.join(values)}"
    wanted = [value for value in values if len(value) > 4 and f" {_words(value)} " in asked]
    shown = list(dict.fromkeys([*wanted[:2], *values]))[: 3 if named or wanted else 1]
    return f", such as {', '.join(shown)}"


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
