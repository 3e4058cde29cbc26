"""What calls into libraries do to rows. An unknown one passes on whatever it was given."""

from __future__ import annotations

from nbcrew.audit.flow import estimators, indexing, splits
from nbcrew.audit.flow import vocabulary as known
from nbcrew.audit.flow.rows import Cut, cuts_of, narrow, whole
from nbcrew.audit.flow.values import (
    Call,
    Mark,
    Record,
    Value,
    combine,
    count_as_scored,
    flat,
    in_column,
    new_key,
    sequence,
    source,
)

_MISSING = {"isnull": 1, "isna": 1, "isnan": 1, "notnull": 0, "notna": 0}
_NUMPY_SOURCES = {"load", "loadtxt", "genfromtxt", "fromfile", "arange", "linspace"}


def call_function(record: Record, call: Call) -> Value:
    name, first = call.name, call.get(0, "X", "x", "a", "data", "objs")
    if name == "train_test_split":
        return splits.train_test_split(record, call)
    if name in known.SEEDERS and call.path != "random.seed":
        record.seeded = True
    if known.FOLDS.search(name):
        splits.check_folds(record, call)
        if ".cross_validation." in call.path:  # before 0.18, the object was its own list of folds
            return splits.folds(new_key(), Value())
    if known.METRICS.search(name) or name == "crosstab":
        for value in (*call.args, *call.named.values()):
            count_as_scored(value)
    return (
        _modelling(record, call)
        or (first and _on_table(record, call, first))
        or _unknown_function(call)
    )


def call_method(record: Record, receiver: Value, call: Call) -> Value:
    name, first = call.name, call.get(0)
    if result := estimators.estimator_method(record, receiver, call):
        return result
    if name == "split" and known.FOLDS.search(receiver.maker.rpartition(".")[2]):
        return splits.folds(receiver.key, first or Value())
    if name == "permutation" and first:
        return flat(first).like() if flat(first).rows else source()
    table = flat(receiver)
    if name in known.DESCRIPTORS or name == "keys":
        return Value(marks=frozenset() if table.rows else table.marks)
    if name == "sample":
        return splits.sample(record, table, call)
    if name in ("randomSplit", "random_split"):
        return sequence(splits.divide(table, Cut("split", new_key())))
    if name in known.SUBSETS and (call.args or call.named):
        key = combine(name, [*call.args, *call.named.values()]).key
        return table.like(narrow(table.rows, [Cut("other", key)]))
    if name.startswith("flow") and first and "subset" in call.named:  # a Keras generator's share
        return first.like(narrow(flat(first).rows, [Cut("other", call.named["subset"].key)]))
    if name == "take" and first:
        return indexing.take_rows(table, first)
    if name == "drop":
        return _drop(record, table, call)
    if name == "pop" and first:
        column = indexing.columns(table, first)
        receiver.marks = _drop(record, table, call).marks
        return column
    if name == "assign":
        result = table.like()
        for column_name, value in call.named.items():
            result.marks |= in_column(flat(value).marks, column_name)
        return result
    if name in known.STACKERS and first:
        return splits.stack(record, [table, *(first.items or [first])])
    if name in ("isin", "between") and first:
        mask = combine(name, [table, *call.args])
        chosen = cuts_of(flat(first).rows) - cuts_of(table.rows)
        mask.picks = chosen or frozenset({Cut("mask", mask.key)})
        return mask
    if name == "groupby" or name in known.WINDOWS:
        result = table.like()
        result.grain = "groups" if name == "groupby" else "window"
        return result
    if name == "transform" and first and table.grain == "groups":
        what = first.text or first.path.rpartition(".")[2]
        if what in known.STATISTICS | known.GROUP_STATISTICS:
            return _rescaled(record, table, f"the {what} of each group")
    if result := _summarise(record, table, call, axis_at=0):
        return result
    data = [] if name in known.REARRANGEMENTS else _data(call)
    # A loaded model or a lookup table has rows of its own, but gives back those it is handed.
    applied = first and (name in known.APPLICATIONS or first.grain == "row") and receiver.maker
    result = combine(name, [*data, table] if applied else [table, *data])
    if name == "tolist":
        result.maker = "list"
    if table.grain in ("groups", "window"):  # shift, cumsum and the like give the rows back
        result.grain = "table"
    if table.picks is not None and name in ("any", "all", "to_numpy", "astype"):
        result.picks = table.picks
    return result


def _modelling(record: Record, call: Call) -> Value | None:
    name, second = call.name, call.get(1, "X", "exog", "data", "dtrain", "train_set")
    if second is None:
        return None
    boosted = call.path.startswith(("xgboost", "lightgbm"))
    if name in known.CROSS_VALIDATORS or (boosted and name == "cv"):
        return estimators.cross_validate(record, call.get(0, "estimator") or Value(), second)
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
    if name in ("range", "xrange"):
        return Value(key=combine(name, call.args).key, counter=True)
    if name in known.STACKERS and call.option("axis", 0, 1 + (name == "append")) in (0, "index"):
        pieces = call.args[:2] if name == "append" else first.items or [first]
        return splits.stack(record, pieces, arrays=call.path.startswith("numpy"))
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
        return Value(first.rows, first.marks, maker=first.maker, arguments=first.arguments)
    if not table.rows:
        return None
    if name in ("shuffle", "resample"):
        tables = [flat(value) for value in call.args] or [table]
        results = [
            splits.sample(record, t, call) if name == "resample" else t.like() for t in tables
        ]
        return sequence(results) if len(results) > 1 else results[0]
    if name == "random_split" or (name in ("split", "array_split") and "numpy" in call.path):
        bounds = call.args[1].items if len(call.args) > 1 else None
        if call.option("axis", 0) == 0 and bounds:
            key, sides = new_key(), range(len(bounds) + (name != "random_split"))
            return sequence(table.like(narrow(table.rows, [Cut("slice", key, n)])) for n in sides)
    if name == "delete" and call.option("axis", index=2) == 0 and len(call.args) > 1:
        return indexing.drop_rows(table, flat(call.args[1]))
    if name == "repeat" and call.option("axis") == 0:
        return splits.copied(record, table, "repeat")
    if name == "choice":
        return splits.divide(table, Cut("sample", new_key()))[0]
    if name == "where" and len(call.args) == 1:
        return first
    if len(first.items or ()) > 1 or (call.path in ("max", "min") and len(call.args) > 1):
        return None  # across the values given, not down the rows
    return _summarise(record, table, call, axis_at=2 if name.endswith("ile") else 1)


def length(table: Value) -> Value:
    return Value(key=hash(("len", table.rows or table.key)), length_of=table.rows)


def _summarise(record: Record, table: Value, call: Call, axis_at: int) -> Value | None:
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
    if name in known.RESCALERS:
        return _rescaled(record, table, f"{name}()")
    what = f"the {name} of each group" if grouped else f"{name}()"
    marks = {Mark("learned", what, record.cell, table.rows, supervised)}
    marks.update(mark for mark in table.marks if mark.kind == "learned" and not table.series)
    # A summary by group may go on to be the table that is modelled, with rows of its own.
    summary = Value(whole(new_key())) if grouped else Value()
    summary.marks, summary.key = frozenset(marks), hash((name, table.key))
    return summary


def _spans_images(call: Call) -> bool:
    axes = call.named.get("axis")
    return bool(axes and axes.items and all(axis.constant != 0 for axis in axes.items))


def _rescaled(record: Record, table: Value, what: str) -> Value:
    result = table.like(marks=table.marks | {Mark("learned", what, record.cell, table.rows)})
    result.grain = "table"
    return result


def _drop(record: Record, table: Value, call: Call) -> Value:
    labels = call.get(0, "labels", "columns", "index") or Value()
    by_column = "columns" in call.named or call.option("axis", 0, 1) in (1, "columns")
    if not by_column and flat(labels).rows:
        return indexing.drop_rows(table, flat(labels))
    names = indexing.column_names(labels) or set()
    return table.like(marks=frozenset(mark for mark in table.marks if mark.column not in names))


def _data(call: Call) -> list[Value]:
    return [*call.args, *(v for name, v in call.named.items() if name in known.DATA_KEYWORDS)]


def _unknown_function(call: Call) -> Value:
    name = call.name
    result = combine(call.path, _data(call))
    if name.startswith("read_") or name in ("loadtxt", "genfromtxt"):
        # A file read twice gives the same rows twice.
        options = [(key, value.key) for key, value in call.named.items()]
        result = source(hash((result.key, *options)))
    elif not result.rows and not result.marks and _makes_rows(call):
        result = source()
    elif name == "int" and call.args:
        result.length_of, result.counter = call.args[0].length_of, call.args[0].counter
    result.maker, result.arguments = call.path, (*call.args, *call.named.values())
    return result


def _makes_rows(call: Call) -> bool:
    if call.path.startswith("numpy."):
        return ".random." in call.path or call.name in _NUMPY_SOURCES
    if call.name.startswith(("load_", "fetch_")) or (call.name == "DataFrame" and call.args):
        return True
    local = "." not in call.path or call.path.startswith(("math.", "os.", "re."))
    return not local and not call.name[:1].isupper()
