"""Evaluates expressions to what the audit knows of their values."""

from __future__ import annotations

import ast
import builtins
from abc import ABC, abstractmethod

from nbcrew.audit.flow import containers, estimators, functions, indexing, splits
from nbcrew.audit.flow import vocabulary as known
from nbcrew.audit.flow.rows import Cut, apart
from nbcrew.audit.flow.values import (
    UNKNOWN,
    Record,
    Value,
    chosen_by,
    combine,
    literal,
    sequence,
    source,
)

ROW_INDEXERS = ("loc", "iloc", "ix", "at", "iat")
MOST_TURNS = 24  # of a loop over a list that is written out


class OutOfSteps(Exception):
    """A cell has had its share of the work, and the rest of it is passed over."""


class Expressions(ABC):
    def __init__(self) -> None:
        self.record = Record()
        self.scopes: tuple[dict[str, Value], ...] = ({},)  # innermost first
        self.steps_left = 0

    @abstractmethod
    def call(self, node: ast.Call) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    def evaluate(self, node: ast.expr) -> Value:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise OutOfSteps
        match node:
            case ast.Name():
                return self.look_up(node.id)
            case ast.Constant():
                return literal(node.value)
            case ast.Call():
                return self.call(node)
            case ast.Attribute():
                return self.attribute(self.evaluate(node.value), node.attr)
            case ast.Subscript():
                return self._subscript(node)
            case ast.List() | ast.Tuple() | ast.Set():
                return sequence(self.spread(node.elts))
            case ast.Dict():
                keys = [self.evaluate(key) if key else Value() for key in node.keys]
                return Value(keys=keys, items=[self.evaluate(value) for value in node.values])
            case ast.BinOp():
                return self.operate(node.op, self.evaluate(node.left), self.evaluate(node.right))
            case ast.UnaryOp():
                return self._unary(node.op, self.evaluate(node.operand))
            case ast.Compare():
                return self._compare(node)
            case ast.IfExp():
                test = self.evaluate(node.test)
                if test.constant is not UNKNOWN:
                    return self.evaluate(node.body if test.constant else node.orelse)
                body, other = self.evaluate(node.body), self.evaluate(node.orelse)
                same_rows = body.grain == "row" or not (body.rows or body.maker or body.items)
                return chosen_by(combine("if", [body, other]), test) if same_rows else body
            case ast.Lambda():
                return Value(code=node, closure=self.scopes)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.NamedExpr():
                self.assign(node.target, value := self.evaluate(node.value))
                return value
        inner = [self.evaluate(n) for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr)]
        return combine(type(node), inner)

    def look_up(self, name: str) -> Value:
        for scope in self.scopes:
            if name in scope:
                return scope[name]
        # Not seen: a builtin, a function from `import *`, or data from a cell that was skipped.
        if hasattr(builtins, name) or name in known.MODULES:
            value = Value(path=known.MODULES.get(name, name))
        else:
            value = source()
            value.maker, value.undefined = name, True
        self.scopes[-1][name] = value
        return value

    def spread(self, nodes: list[ast.expr]) -> list[Value]:
        values: list[Value] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                values += containers.elements(self.evaluate(node.value))[:MOST_TURNS]
            else:
                values.append(self.evaluate(node))
        return values

    def attribute(self, base: Value, name: str) -> Value:
        if name in base.members:
            return base.members[name]
        if base.path:
            path = f"{base.path}.{name}"
            return Value(path=path, key=hash(path))
        if base.fit:
            return estimators.fitted_attribute(self.record, base, name)
        if name == "shape":
            return sequence([functions.length(base), Value()])
        if name in known.DESCRIPTORS:
            return Value(marks=frozenset() if base.rows else base.marks)
        if name == "index":
            labels = base.like(marks=frozenset(m for m in base.marks if m.cut or not base.rows))
            labels.maker, labels.key = name, hash((name, base.key))
            return labels
        if name in ("values", "T", "str", "dt", "data", *ROW_INDEXERS):
            return base
        return indexing.columns(base, literal(name))

    def operate(self, operator: ast.operator, left: Value, right: Value) -> Value:
        if isinstance(operator, ast.Add):
            if left.text is not None and right.text is not None:
                return literal((left.text + right.text)[:500])
            both = [*left.items, *right.items] if left.items and right.items else []
            if 0 < len(both) < 200 and all(item.grain != "row" or not item.rows for item in both):
                return sequence(both)
            lists = all(side.items or side.kind in known.LISTS for side in (left, right))
            if lists or apart(left.rows, right.rows):
                return splits.stack(self.record, [left, right])
        if isinstance(operator, ast.Mult) and left.items and len(left.items) < 8:
            return sequence(left.items * 2)
        result = combine(type(operator), [left, right])
        if isinstance(operator, ast.Sub) and left.rows and right.rows:
            result.marks = frozenset(
                m._replace(kind="erred") if m.trial else m for m in result.marks
            )
        numeric = not result.rows and left.text is None and right.text is None
        result.counter = numeric and (left.counter or right.counter)
        result.share = _share(operator, left, right)
        if isinstance(operator, ast.BitAnd) and left.picks and right.picks:
            result.picks = left.picks | right.picks
        elif isinstance(operator, ast.BitAnd | ast.BitOr):
            result.picks = frozenset({Cut("mask", result.key)})
        return result

    def indices(self, node: ast.expr) -> list[indexing.Index]:
        return [self._index(n) for n in (node.elts if isinstance(node, ast.Tuple) else [node])] or [
            Value()
        ]

    def _index(self, node: ast.expr) -> indexing.Index:
        if not isinstance(node, ast.Slice):
            return self.evaluate(node)
        bounds = (node.lower, node.upper, node.step)
        start, stop, step = (self.evaluate(bound) if bound else None for bound in bounds)
        return start, stop, step

    def _subscript(self, node: ast.Subscript) -> Value:
        base = self.evaluate(node.value)
        if base.path in ("numpy.c_", "numpy.r_") and isinstance(node.slice, ast.Tuple):
            pieces = self.spread(node.slice.elts)
            return splits.stack(self.record, pieces) if "r_" in base.path else combine("", pieces)
        by_row = isinstance(node.value, ast.Attribute) and node.value.attr in ROW_INDEXERS
        return indexing.select(base, self.indices(node.slice), by_row)

    def _unary(self, operator: ast.unaryop, operand: Value) -> Value:
        if isinstance(operator, ast.Invert):
            return indexing.invert(operand)
        if isinstance(operator, ast.Not) and operand.constant is not UNKNOWN:
            return literal(not operand.constant)
        if isinstance(operator, ast.USub) and isinstance(operand.constant, int | float):
            return literal(-operand.constant)
        result = combine(type(operator), [operand])
        result.length_of, result.share = operand.length_of, -operand.share
        return result

    def _compare(self, node: ast.Compare) -> Value:
        operator = node.ops[0]
        left, right = self.evaluate(node.left), self.evaluate(node.comparators[0])
        if isinstance(operator, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
            wanted = isinstance(operator, ast.Eq | ast.Is)
            if left.constant is not UNKNOWN and right.constant is not UNKNOWN:
                return literal((left.constant == right.constant) == wanted)
            if right.constant is None and (left.rows or left.maker or left.marks):
                return literal(not wanted)
        mask = indexing.compare(operator, left, right)
        if left.made_by and left.maker.startswith("numpy.random."):
            splits.draw(self.record, min(mask.picks or ()), left.made_by)
        return mask

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
    ) -> Value:
        outer, self.scopes = self.scopes, ({}, *self.scopes)
        keys, items = [], []
        first, *others = node.generators
        for element in containers.elements(self.evaluate(first.iter))[:MOST_TURNS]:
            self.assign(first.target, element)
            for other in others:
                self.assign(other.target, containers.elements(self.evaluate(other.iter))[0])
            tests = [self.evaluate(test) for test in first.ifs]
            if not all(test.constant for test in tests):
                continue
            if isinstance(node, ast.DictComp):
                keys.append(self.evaluate(node.key))
            item = self.evaluate(node.value if isinstance(node, ast.DictComp) else node.elt)
            items.append(chosen_by(item, tests[0]) if tests else item)
        self.scopes = outer
        return Value(items=items, keys=keys or None)


def _share(operator: ast.operator, left: Value, right: Value) -> float:
    """What part of a table's length an expression such as `0.8 * len(table)` is."""
    if isinstance(operator, ast.Mult) and right.share:
        left, right = right, left
    if left.share and isinstance(factor := right.constant, int | float) and 0 < factor < 1e9:
        if isinstance(operator, ast.Mult):
            return left.share * factor
        if isinstance(operator, ast.Div | ast.FloorDiv):
            return left.share / factor
    return 0
