"""What methods of tables do to rows. An unknown one passes on whatever it was given."""

from __future__ import annotations

from nbcrew.audit.flow import estimators, indexing, splits, statistics
from nbcrew.audit.flow import vocabulary as known
from nbcrew.audit.flow.rows import Cut, cuts_of, narrow
from nbcrew.audit.flow.values import (
    Call,
    Record,
    Value,
    combine,
    flat,
    in_column,
    new_key,
    sequence,
    source,
)


def call_method(record: Record, receiver: Value, call: Call) -> Value:
    name, first = call.name, call.get(0)
    if result := estimators.estimator_method(record, receiver, call):
        return result
    splitter = known.FOLDS.search(receiver.kind) or (first and first.rows and first.grain != "row")
    if name == "split" and splitter:
        return splits.folds(receiver.key, first or Value())
    if name in known.QUERIES and first and not first.rows:
        return source(hash((receiver.key, first.key, call.option("subset"))))
    if name == "minimize":
        return Value(maker=name)
    if fed := call.named.get("feed_dict"):
        return estimators.feed(record, first or receiver, fed)
    if name in ("to", "cuda", "double") and not receiver.rows:  # a network, moved to a device
        return receiver
    if _change_in_place(record, receiver, call):
        return Value()
    if name == "permutation" and first:
        return flat(first).like() if flat(first).rows else source()
    table = flat(receiver)
    per_column = name in ("nunique", "count") and table.grain == "table" and not call.values
    if name in known.DESCRIPTORS or name == "keys" or per_column:
        return Value(marks=frozenset() if table.rows else table.marks)
    if name == "sample":
        return splits.sample(record, table, call)
    if name in ("randomSplit", "random_split"):
        return splits.split(record, [table], Cut("split", new_key()))
    if name == "repeat" and receiver.maker == "index":
        return splits.copied(record, table, name)
    if name == "with_columns":  # a Polars expression is about the table that it is given to
        marks = combine(name, call.values).marks
        own = (m._replace(rows=table.rows) if m.rows == statistics.EXPRESSION else m for m in marks)
        return table.like(marks=table.marks | frozenset(own))
    if name in ("nlargest", "sort_values") and any(value.text for value in call.values):
        table = indexing.against_target(table)
    if name == "align" and first:
        return sequence([table.like(), flat(first).like()])
    if name == "dropna" and (subset := call.named.get("subset")):
        (column, *_) = subset.items or [subset]
        known_in = combine("missing", [indexing.columns(table, column)])
        return table.like(narrow(table.rows, [Cut("missing", known_in.key)]))
    if name == "head" and first:
        return indexing.slice_rows(table, (None, first, None))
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
            return statistics.rescaled(record, table, f"the {what} of each group")
    if result := statistics.summarise(record, table, call, axis_at=0):
        return result
    data = [] if name in known.REARRANGEMENTS else call.data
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


def _change_in_place(record: Record, table: Value, call: Call) -> bool:
    """Carry out a method that is called for its effect, if this is one."""
    name, args = call.name, call.args
    if name == "backward":
        estimators.backward(record, table)
    elif name in known.WRITERS and args:
        record.files[args[0].key] = table.like()
    elif name in ("insert", "set_value") and len(args) > 2:
        indexing.store(table, [Value(), args[1]], args[2])
    elif name == "update" and args and table.rows:
        table.marks |= flat(args[0]).marks
    else:
        return False
    return True


def _drop(record: Record, table: Value, call: Call) -> Value:
    labels = call.get(0, "labels", "columns", "index") or Value()
    by_column = "columns" in call.named or call.option("axis", 0, 1) in (1, "columns")
    names = indexing.column_names(labels) or set()
    if not (by_column or names):
        return indexing.drop_rows(table, flat(labels))
    kept = frozenset(mark for mark in table.marks if mark.column not in names)
    return table.like(marks=kept | in_column((m for m in flat(labels).marks if m.supervised), None))
