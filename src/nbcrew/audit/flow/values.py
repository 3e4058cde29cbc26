"""What the audit knows of a value, and the record of what was fitted and tested."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Literal, NamedTuple

from nbcrew.audit.flow.rows import NO_ROWS, Cut, Rows, contains, sources_of, whole
from nbcrew.audit.flow.vocabulary import DATA_KEYWORDS

UNKNOWN = object()
_MOST_MARKS = 40
new_key = count(1).__next__

# What a statistic of the value spans: all its rows, one row, a moving window, or each group.
Grain = Literal["table", "row", "window", "groups"]


class Mark(NamedTuple):
    """Something in a value's past: a step that learned from `rows`, copied or predicted them.

    Predictions less their targets have "erred", which is a score only once it is summed up.
    """

    kind: Literal["learned", "copied", "predicted", "erred"]
    what: str
    cell: int
    rows: Rows
    supervised: bool = False  # it saw the target too
    column: str | None = None  # the only column that it affects
    cut: Cut | None = None  # it only chose which rows to keep, by this cut
    trial: Trial | None = None
    step: ast.Call | None = None  # the code that made the transformer or sampler


@dataclass(eq=False)
class Value:
    """Any Python value. Names share one instance, so a change in place shows under each."""

    rows: Rows = NO_ROWS
    marks: frozenset[Mark] = frozenset()
    key: int = field(default_factory=new_key)  # equal for values computed in the same way
    constant: object = UNKNOWN
    grain: Grain = "table"
    series: bool = False  # a single column
    within_row: bool = False  # a piece of one row, such as a word of a text
    route: int = 0  # the keys that led here, which in an archive or a dict name different data
    picks: frozenset[Cut] | None = None  # the rows that it selects, as a mask
    counter: bool = False  # a range, a loop's position in one, or arithmetic on that
    pieces: tuple[Rows, ...] = ()  # the tables that were stacked to make it
    length_of: Rows = NO_ROWS
    share: float = 0  # of some table's length
    undefined: bool = False  # no cell that was read defines it
    items: list[Value] | None = None  # of a list or tuple; a dict's values
    keys: list[Value] | None = None  # of a dict
    path: str = ""  # the dotted name of something imported
    maker: str = ""  # the dotted name of the call that returned it
    made_by: Call | None = None
    code: ast.FunctionDef | ast.Lambda | None = None
    closure: tuple[dict[str, Value], ...] = ()
    members: dict[str, Value] = field(default_factory=dict)  # of a class or an instance
    is_class: bool = False
    fit: Fit | None = None

    @property
    def text(self) -> str | None:
        return self.constant if isinstance(self.constant, str) else None

    @property
    def kind(self) -> str:
        """The class or function that made it."""
        return self.maker.rpartition(".")[2]

    def like(self, rows: Rows | None = None, marks: frozenset[Mark] | None = None) -> Value:
        """A new table, the same but for what is given."""
        return Value(
            self.rows if rows is None else rows,
            self.marks if marks is None else marks,
            grain=self.grain,
            series=self.series,
            within_row=self.within_row,
            route=self.route,
            pieces=self.pieces if rows is None else (),
        )


@dataclass(eq=False)
class Fit:
    """One call that fitted something on `rows`."""

    model: str
    cell: int
    rows: Rows
    marks: frozenset[Mark]
    supervised: bool
    trials: list[Trial] = field(default_factory=list)
    route: int = 0
    node: ast.Call | None = None  # if it follows scikit-learn's protocol, and can be rewritten


@dataclass(eq=False)
class Trial:
    """One use of a fitted model on some rows. `inner` ones are folds that a library makes."""

    cell: int
    rows: Rows
    marks: frozenset[Mark]
    scored: set[Rows] = field(default_factory=set)  # its predictions may be scored in parts
    inner: Literal["", "validation", "tuning"] = ""
    node: ast.Call | None = None
    network: Value | None = None  # which learns from these rows if a loss is propagated back


class Draw(NamedTuple):
    """A choice of rows by chance, with no seed."""

    what: str
    cell: int
    node: ast.Call | None
    statement: ast.stmt | None


@dataclass
class Record:
    fits: list[Fit] = field(default_factory=list)
    splits: list[tuple[Cut, Fit]] = field(default_factory=list)  # each as if a model used it
    unseeded: list[Draw] = field(default_factory=list)
    draws: dict[Cut, Draw] = field(default_factory=dict)  # splits, if their other side is taken
    files: dict[int, Value] = field(default_factory=dict)  # tables that were saved, by their path
    seeded: bool = False  # the global generator
    cell: int = 0  # the one being read
    statement: ast.stmt | None = None


@dataclass
class Call:
    """A call's arguments. `path` is its dotted name, or just the name of a method."""

    path: str
    args: list[Value]
    named: dict[str, Value]
    node: ast.Call | None = None  # outside functions only, where a new cell sees the same names

    @property
    def values(self) -> list[Value]:
        return [*self.args, *self.named.values()]

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def data(self) -> list[Value]:
        """The arguments whose contents end up in the result."""
        given = [*self.args, *(v for name, v in self.named.items() if name in DATA_KEYWORDS)]
        return given or [value for value in self.named.values() if value.rows]

    def get(self, index: int | None, *names: str) -> Value | None:
        if index is not None and index < len(self.args):
            return self.args[index]
        return next((self.named[name] for name in names if name in self.named), None)

    def option(self, name: str, default: object = None, index: int | None = None) -> object:
        return default if (value := self.get(index, name)) is None else value.constant


def literal(constant: object) -> Value:
    return Value(constant=constant, key=hash((type(constant), constant, constant == -1)))


def sequence(items: Iterable[Value]) -> Value:
    return Value(items=list(items))


def source(key: int | None = None) -> Value:
    key = new_key() if key is None else key
    return Value(whole(key), key=key)


def flat(value: Value, depth: int = 3) -> Value:
    """A list, tuple or dict as the one table that its items make."""
    if value.items is None:
        return value
    if depth == 0:  # a list can hold itself
        return Value()
    table = combine("list", [flat(item, depth - 1) for item in value.items[:32]])
    table.rows, table.marks = table.rows or value.rows, table.marks | value.marks
    table.grain = "row" if table.within_row else "table"
    table.series = table.within_row = False
    return table


def table_of(value: Value) -> Value:
    """A value that is being used as data holds rows, even if its origin was not understood."""
    if not flat(value).rows:
        value.rows = whole(new_key())
    return flat(value)


def combine(operation: object, operands: Iterable[Value]) -> Value:
    """The result of working on values side by side: the first table's rows, and every mark."""
    values = [flat(operand) for operand in operands]
    tables = [value for value in values if value.rows]
    first = next((table for table in tables if not table.undefined), tables[0]) if tables else None
    result = first.like() if first else Value()
    # If the tables are unrelated, the first may be a mere lookup, and the rows another's.
    for table in tables:
        if table.rows != result.rows and sources_of(table.rows).isdisjoint(sources_of(result.rows)):
            result.route = hash((result.route, table.rows))
    for value in values:
        if value.marks and value.marks is not result.marks:
            result.marks = bounded(result.marks | value.marks)
    result.key = hash((operation, *(value.key for value in values)))
    return result


def bounded(marks: frozenset[Mark]) -> frozenset[Mark]:
    """Keep the work linear in a notebook's length: the gravest marks stay, then the latest."""
    if len(marks) <= _MOST_MARKS:
        return marks
    ranked = sorted(
        marks, key=lambda m: (m.kind != "learned", m.supervised, m.cell, m.what, m.column or "")
    )
    return frozenset(ranked[-_MOST_MARKS * 3 // 4 :])


def in_column(marks: Iterable[Mark], column: str | None) -> frozenset[Mark]:
    """Copied rows stay copied whichever columns are kept, so those marks have no column."""
    return frozenset(m if m.kind == "copied" else m._replace(column=column) for m in marks)


def count_as_scored(value: Value) -> None:
    table = flat(value)
    for trial in (mark.trial for mark in table.marks if mark.trial):
        trial.scored.add(table.rows if contains(trial.rows, table.rows) else trial.rows)


def chosen_by(value: Value, condition: Value) -> Value:
    """A label set by a test of a prediction, or a column picked by a test against the target."""
    marks = frozenset(mark for mark in condition.marks if mark.trial or mark.supervised)
    if not marks or flat(value).rows or value.maker or value.items is not None:
        return value
    return Value(condition.rows, marks, grain="row")


def parts_of(model: Value) -> list[Value]:
    """An object and all that it was built from, such as the steps of a pipeline, in order."""
    found: dict[Value, None] = {}
    waiting = [model]
    while waiting:
        if (value := waiting.pop()) not in found:
            found[value] = None
            given = value.made_by.values if value.made_by else []
            waiting += reversed([*given, *(value.items or ())])
    return list(found)
