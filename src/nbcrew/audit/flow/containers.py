"""Lists, dicts and loops: how values are put into them, and how they come out."""

from __future__ import annotations

from nbcrew.audit.flow import splits
from nbcrew.audit.flow import vocabulary as known
from nbcrew.audit.flow.rows import Cut, narrow
from nbcrew.audit.flow.values import Call, Record, Value, combine, flat, new_key, sequence

_MOST_ITEMS = 64


def elements(value: Value) -> list[Value]:
    """What a loop over `value` sees. One stand-in does for all the rows of a table."""
    if value.items:
        return list(value.keys or value.items)
    if value.counter:
        return [value]
    if known.FOLDS.search(value.kind):  # before scikit-learn 0.18, a splitter was its own folds
        return elements(splits.folds(value.key, Value()))
    element = value.like()
    element.grain = "table" if value.grain == "groups" else "row"
    element.within_row = value.grain == "row"
    return [element]


def unpack(value: Value, count: int) -> list[Value]:
    if value.items is not None and len(value.items) == count:
        return value.items
    table = flat(value)
    if table.grain == "row":
        return [table.like() for _ in range(count)]
    # What an unknown function returns side by side may be different rows.
    key = new_key()
    return [table.like(narrow(table.rows, [Cut("other", key, n)])) for n in range(count)]


def container_function(call: Call) -> Value | None:
    if call.path == "enumerate" and call.args:
        return sequence(sequence([Value(counter=True), item]) for item in elements(call.args[0]))
    if call.path == "zip" and call.args:
        columns = [elements(value) for value in call.args]
        longest = max(len(column) for column in columns)
        return sequence(sequence(c[n % len(c)] for c in columns) for n in range(longest))
    if call.path == "next" and call.args:
        return elements(call.args[0])[0]
    if call.path == "iter" and call.args:
        return call.args[0]
    return None


def container_method(record: Record, receiver: Value, call: Call) -> Value | None:
    if receiver.items is None:
        return None
    name, items = call.name, receiver.items
    if receiver.keys is not None:
        if name == "items":
            return sequence(sequence(pair) for pair in zip(receiver.keys, items, strict=False))
        if name == "get" and call.args:
            return next(
                (
                    v
                    for k, v in zip(receiver.keys, items, strict=False)
                    if k.key == call.args[0].key
                ),
                None,
            )
        if name in ("keys", "values"):
            return sequence(receiver.keys if name == "keys" else items)
    elif name in ("append", "extend", "insert") and call.args:
        added = elements(call.args[-1]) if name == "extend" else call.args[-1:]
        items.extend(_beside(record, items, item) for item in added)
        if len(items) > _MOST_ITEMS:
            items[:] = [combine("list", items)]
        return Value()
    elif name == "remove" and call.args:
        items[:] = [item for item in items if item.key != call.args[0].key]
        return Value()
    elif name == "copy":
        return sequence(items)
    return None


def _beside(record: Record, items: list[Value], new: Value) -> Value:
    """An altered image in the same list as its original is a copy of it."""
    altered = new.rows and new.grain == "row" and known.AUGMENTERS.search(new.kind)
    if altered and any(item.rows == new.rows for item in items):
        return splits.copied(record, new, new.kind)
    return new
