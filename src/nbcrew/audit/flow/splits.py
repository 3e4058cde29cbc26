"""The calls that divide rows, copy them or stack them."""

from __future__ import annotations

import ast

from nbcrew.audit.flow.rows import Cut, Rows, contains, narrow, unite, unused, whole
from nbcrew.audit.flow.values import (
    Call,
    Draw,
    Fit,
    Mark,
    Record,
    Trial,
    Value,
    combine,
    flat,
    new_key,
    sequence,
    table_of,
)

_MOST_PARTS = 12


def train_test_split(record: Record, call: Call) -> Value:
    if not call.args:
        return Value()
    # One seed gives one order of the same rows, so those calls make the same cut.
    rows = table_of(call.args[0]).rows
    drawn = frozenset(cut for part in rows for cut in part.cuts if cut.kind == "sample")
    seeds = (value.key for name, value in call.named.items() if name in ("random_state", "**"))
    key = hash((drawn, *seeds))
    if call.option("shuffle", True) is False:
        cut = Cut("slice", key)
    elif has_seed(call):
        cut = Cut("split", key)
    else:
        cut = Cut("split", new_key())
        _note_unseeded(record, call)
    return split(record, call.args, unused(cut, rows))


def split(record: Record, tables: list[Value], cut: Cut) -> Value:
    """A division whose only purpose is to train on one side and test on the other."""
    sides = [side for table in tables for side in divide(table_of(table), cut)]
    train, test = sides[:2]
    trial = Trial(record.cell, test.rows, test.marks)
    record.splits.append((cut, Fit("", record.cell, train.rows, train.marks, True, [trial])))
    return sequence(sides)


def divide(table: Value, cut: Cut) -> list[Value]:
    return [table.like(narrow(table.rows, [side])) for side in (cut, cut.opposite())]


def has_seed(call: Call) -> bool:
    return call.option("random_state") is not None or "**" in call.named


def _note_unseeded(record: Record, call: Call) -> None:
    if not record.seeded:
        record.unseeded.append(Draw(call.name, record.cell, call.node, record.statement))


def draw(record: Record, cut: Cut, call: Call) -> Cut:
    if not (record.seeded or has_seed(call)):
        record.draws[cut] = Draw(call.name, record.cell, call.node, record.statement)
    return cut


def note_the_rest(record: Record, value: Value) -> None:
    """A draw is a split once the rows that it left are taken too."""
    for cut in (cut for part in value.rows for cut in part.cuts) if record.draws else ():
        if drawn := record.draws.pop(cut.opposite(), None):
            record.unseeded.append(drawn)


def check_folds(record: Record, call: Call) -> None:
    shuffles = call.name.startswith("Repeated") or "Shuffle" in call.name
    if (shuffles or call.option("shuffle") is True) and not has_seed(call):
        _note_unseeded(record, call)


def folds(key: int, data: Value) -> Value:
    """One pair of training and test positions stands for every fold."""
    positions = Value(whole(new_key()))
    return sequence([sequence(divide(positions, unused(Cut("split", key), flat(data).rows)))])


def sample(record: Record, table: Value, call: Call) -> Value:
    """`DataFrame.sample`, and scikit-learn's `resample`, which replaces by default."""
    if call.option("replace", call.name == "resample") is True:
        return copied(record, table, f"{call.name} with replacement")
    if call.option("frac") == 1:
        return table.like()
    return divide(table, draw(record, Cut("sample", new_key()), call))[0]


def copied(record: Record, table: Value, what: str, step: ast.Call | None = None) -> Value:
    mark = Mark("copied", what, record.cell, table.rows, step=step)
    return table.like(marks=table.marks | {mark})


def stack(record: Record, values: list[Value], arrays: bool = False) -> Value:
    tables = [table for value in values[:32] if (table := flat(value)).rows]
    result = combine("stack", values[:32])
    if len(tables) < 2:
        return result
    result.grain, result.pieces = "table", tuple(table.rows for table in tables)
    rows: Rows = unite(result.pieces)
    result.rows = rows if len(rows) <= _MOST_PARTS else whole(new_key())
    if any(_repeats(a, b, arrays) for i, a in enumerate(tables) for b in tables[i + 1 :]):
        return copied(record, result, "stacking a table on its own rows")
    return result


def _repeats(first: Value, second: Value, arrays: bool) -> bool:
    if first.rows != second.rows:
        return contains(first.rows, second.rows)
    # Different columns of one table hold the same rows, but are not copies. Altered images are.
    altered = all(t.grain == "table" and not t.series and not t.marks for t in (first, second))
    return first is second or (arrays and altered)
