"""What library functions do to rows. An unknown one passes on whatever it was given."""

from __future__ import annotations

from nbcrew.audit.flow import estimators, indexing, splits, statistics
from nbcrew.audit.flow import vocabulary as known
from nbcrew.audit.flow.rows import Cut, disjoint, narrow, whole
from nbcrew.audit.flow.values import (
    Call,
    Mark,
    Record,
    Value,
    combine,
    count_as_scored,
    flat,
    new_key,
    sequence,
    source,
)

_NUMPY_SOURCES = {"load", "loadtxt", "genfromtxt", "fromfile", "arange", "linspace"}


def call_function(record: Record, call: Call) -> Value:
    name, first = call.name, call.get(0, "X", "x", "a", "data", "objs")
    if name == "train_test_split":
        return splits.train_test_split(record, call)
    if name in known.SEEDERS and call.path != "random.seed":
        record.seeded = True
    if known.FOLDS.search(name):
        splits.check_folds(record, call)
    if known.METRICS.search(name):
        for value in call.values:
            count_as_scored(value)
    estimators.hand_over(record, call)
    return (
        _modelling(record, call)
        or (first and _on_table(record, call, first))
        or _unknown_function(record, call)
    )


def _modelling(record: Record, call: Call) -> Value | None:
    name, second = call.name, call.get(1, "X", "exog", "data", "dtrain", "train_set")
    if second is None:
        return None
    boosted = call.path.startswith(("xgboost", "lightgbm"))
    if name in known.CROSS_VALIDATORS or (boosted and name == "cv"):
        return estimators.cross_validate(record, call, second)
    if boosted and name == "train":
        if len(call.args) > 3:
            call.named.setdefault("evals", call.args[3])
        return estimators.fit_directly(record, call, second)
    if name in known.ARRAY_MODELS or name in known.FORMULA_MODELS:
        # Fit within the sample is the usual report for these, and is not passed off as a test.
        return estimators.fit_directly(record, call, second, supervised=False)
    return None


def _on_table(record: Record, call: Call, first: Value) -> Value | None:
    name, table = call.name, flat(first)
    if name in known.BLANKS:
        return Value()
    if name == "len" and table.grain != "row":
        return length(table)
    if name in known.SHAPERS and table.rows:
        return table.like()
    if name in ("range", "xrange"):
        return Value(key=combine(name, call.args).key, counter=True)
    if name in known.STACKERS and call.option("axis", 0, 1 + (name == "append")) in (0, "index"):
        pieces = call.args[:2] if name == "append" else first.items or [first]
        return splits.stack(record, pieces, arrays=call.path.startswith("numpy"))
    if name == "hstack" and _end_to_end(first.items or []):
        return splits.stack(record, first.items or [])
    if name in ("list", "tuple", "sorted", "reversed", "tqdm", "tqdm_notebook"):
        if first.counter:  # a list of positions, to be shuffled and sliced
            return source() if name == "list" else first
        if first.items is not None:
            return sequence(first.keys or first.items)
        if not first.rows:
            return first
        listed = first.like()
        listed.maker = "list"
        return listed
    if name in ("clone", "deepcopy") and first.maker:
        return Value(first.rows, first.marks, maker=first.maker, made_by=first.made_by)
    if name in ("choice", "sample") and (first.counter or first.length_of):
        return splits.sample(record, source(), call)  # positions
    if not table.rows:
        return None
    if name in ("shuffle", "resample"):
        tables = [flat(value) for value in call.args] or [table]
        results = [
            splits.sample(record, t, call) if name == "resample" else t.like() for t in tables
        ]
        return sequence(results) if len(results) > 1 else results[0]
    if name in known.EMBEDDERS:
        return Value(marks=frozenset({Mark("learned", name, record.cell, table.rows)}))
    if name == "normalize" and call.option("axis") == 0:
        return statistics.rescaled(record, table, "normalize()")
    if name == "random_split" and len((call.get(1, "lengths") or first).items or "ab") == 2:
        return splits.split(record, [table], Cut("split", new_key()))
    if name == "random_split" or (name in ("split", "array_split") and "numpy" in call.path):
        bounds = call.args[1].items if len(call.args) > 1 else None
        if call.option("axis", 0) == 0 and bounds:
            key, sides = new_key(), range(len(bounds) + (name != "random_split"))
            return sequence(table.like(narrow(table.rows, [Cut("slice", key, n)])) for n in sides)
    if name == "delete" and call.option("axis", index=2) == 0 and len(call.args) > 1:
        return indexing.drop_rows(table, flat(call.args[1]))
    if name == "repeat" and call.option("axis") == 0:
        return splits.copied(record, table, "repeat")
    if name == "choice" or call.path == "random.sample":
        return splits.sample(record, table, call)
    if name in ("where", "flatnonzero", "nonzero") and len(call.args) == 1:
        return table.like(narrow(table.rows, table.picks or [Cut("mask", table.key)]))
    columns = any(item.rows and item.grain == "table" for item in first.items or ())
    if (
        columns
        or len(first.items or ()) > 1
        or (call.path in ("max", "min") and len(call.args) > 1)
    ):
        return None  # across the values given, not down the rows
    return statistics.summarise(record, table, call, axis_at=2 if name.endswith("ile") else 1)


def _end_to_end(pieces: list[Value]) -> bool:
    """`hstack` puts tables side by side, but one column after another."""
    columns = len(pieces) == 2 and all(piece.series for piece in pieces)
    return columns and disjoint(pieces[0].rows, pieces[1].rows)


def length(table: Value) -> Value:
    return Value(key=hash(("len", table.rows or table.key)), length_of=table.rows, share=1)


def _unknown_function(record: Record, call: Call) -> Value:
    name = call.name
    result = combine(call.path, call.data)
    if name.startswith("read_") or name in ("loadtxt", "genfromtxt"):
        # A file read twice gives the same rows twice.
        options = [(key, value.key) for key, value in call.named.items()]
        saved = record.files.get(call.args[0].key) if call.args else None
        result = saved.like() if saved else source(hash((result.key, *options)))
    elif call.path == "polars.col":
        result = Value(statistics.EXPRESSION)
    elif known.SAMPLE_READERS.search(call.path):
        result = Value(result.rows or whole(new_key()), grain="row")
    elif name in known.ROUNDERS and call.args:
        first = call.args[0]
        result.length_of, result.counter, result.share = first.length_of, first.counter, first.share
    elif call.path.startswith("numpy.random.") and name not in ("permutation", "choice"):
        result.rows = whole(new_key())
    elif not result.rows and not result.marks and _makes_rows(call):
        result = source()
    result.maker, result.made_by = call.path, call
    return result


def _makes_rows(call: Call) -> bool:
    if call.path.startswith("numpy."):
        return ".random." in call.path or call.name in _NUMPY_SOURCES
    if call.name.startswith(("load_", "fetch_")) or (call.name == "DataFrame" and call.args):
        return True
    local = "." not in call.path or call.path.startswith(("math.", "os.", "re."))
    return not local and not call.name[:1].isupper()
