"""The calls that divide rows, copy them or stack them."""

from __future__ import annotations

from nbcrew.audit.flow.rows import Cut, Rows, contains, narrow, unite, unused, whole
from nbcrew.audit.flow.values import (
    Call,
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
    # One seed gives one order of the rows, so those calls make the same cut.
    key = hash(tuple(v.key for name, v in call.named.items() if name in ("random_state", "**")))
    if call.option("shuffle", True) is False:
        cut = Cut("slice", key)
    elif has_seed(call):
        cut = Cut("split", key)
    else:
        cut = Cut("split", new_key())
        note_unseeded(record, call.name)
    cut = unused(cut, flat(call.args[0]).rows)
    sides = [side for array in call.args for side in divide(table_of(array), cut)]
    train, test = sides[:2]
    trial = Trial(record.cell, test.rows, test.marks)
    record.splits.append((cut, Fit("", record.cell, train.rows, train.marks, True, [trial])))
    return sequence(sides)


def divide(table: Value, cut: Cut) -> list[Value]:
    return [table.like(narrow(table.rows, [side])) for side in (cut, cut.opposite())]


def has_seed(call: Call) -> bool:
    return call.option("random_state") is not None or "**" in call.named


def note_unseeded(record: Record, what: str) -> None:
    if not record.seeded:
        record.unseeded.setdefault(record.cell, what)


def check_folds(record: Record, call: Call) -> None:
    shuffles = call.name.startswith("Repeated") or "Shuffle" in call.name
    if (shuffles or call.option("shuffle") is True) and not has_seed(call):
        note_unseeded(record, call.name)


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
    return divide(table, Cut("sample", new_key()))[0]


def copied(record: Record, table: Value, what: str) -> Value:
    mark = Mark("copied", what, record.cell, table.rows)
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
