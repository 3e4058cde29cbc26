"""Walks a notebook's statements in order, stepping into the functions that it defines."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from nbcrew.audit.flow import containers, estimators, functions, indexing, methods, splits
from nbcrew.audit.flow import vocabulary as known
from nbcrew.audit.flow.expressions import MOST_TURNS, ROW_INDEXERS, Expressions
from nbcrew.audit.flow.values import (
    UNKNOWN,
    Call,
    Record,
    Value,
    chosen_by,
    combine,
    flat,
    literal,
    parts_of,
    sequence,
)

_STEPS_FOR_A_CELL = 20_000
_STEP_METHODS = {"fit": "fit_transform", "fit_transform": "fit_transform", "transform": "transform"}
_APPLIERS = ("apply", "map", "transform", "applymap", "progress_apply", "pipe")


def follow(cells: Iterable[tuple[int, ast.Module]]) -> tuple[Record, list[int]]:
    """What the cells fit and test, and the positions of those too intricate to follow in full."""
    interpreter, unfinished = Interpreter(), []
    for position, tree in cells:
        interpreter.begin(position)
        try:
            interpreter.run(tree.body)
        except Exception:  # out of steps, or a form that it can't follow: the other cells count
            unfinished.append(position)
    return interpreter.record, unfinished


class Interpreter(Expressions):
    """Takes both arms of a branch that it can't decide, and one turn of a loop over rows."""

    def begin(self, position: int) -> None:
        self.record.cell, self.steps_left = position, _STEPS_FOR_A_CELL
        self.scopes = self.scopes[-1:]
        self._running: list[ast.AST] = []
        self._returned: list[Value] = []
        self._globals: set[str] = set()
        self._condition = Value()  # of the branch being taken

    def run(self, body: list[ast.stmt]) -> bool:
        """True if the block is sure to leave early."""
        return any(self._statement(node) for node in body)

    def _statement(self, node: ast.stmt) -> bool:
        if not self._running:
            self.record.statement = node
        match node:
            case ast.Expr(value=ast.Yield(value=ast.expr() as yielded)):
                self._returned.append(sequence([self.evaluate(yielded)]))
            case ast.Expr():
                self.evaluate(node.value)
            case ast.Assign():
                value = self.evaluate(node.value)
                for target in node.targets:
                    self.assign(target, value)
            case ast.AnnAssign(value=ast.expr() as given):
                self.assign(node.target, self.evaluate(given))
            case ast.AugAssign():
                before = self.evaluate(node.target)
                self.assign(node.target, self.operate(node.op, before, self.evaluate(node.value)))
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef():
                self.scopes[0][node.name] = Value(code=node, closure=self.scopes)
            case ast.ClassDef():
                self._define_class(node)
            case ast.Return():
                self._returned.append(self.evaluate(node.value) if node.value else literal(None))
                return True
            case ast.Continue() | ast.Break() | ast.Raise():
                return True
            case ast.If():
                return self._branch(node)
            case ast.For():
                for element in containers.elements(self.evaluate(node.iter))[:MOST_TURNS]:
                    self.assign(node.target, element)
                    self.run(node.body)
            case ast.While():
                self.run(node.body)
            case ast.With():
                for item in node.items:
                    value = self.evaluate(item.context_expr)
                    if item.optional_vars:
                        self.assign(item.optional_vars, value)
                return self.run(node.body)
            case ast.Try():
                self.run([*node.body, *node.orelse, *node.finalbody])
            case ast.Global():
                self._globals.update(node.names)
            case ast.Delete():
                for target in node.targets:
                    if isinstance(target, ast.Subscript):
                        self.assign(target, Value())
        return False

    def _branch(self, node: ast.If) -> bool:
        test = self.evaluate(node.test)
        if test.constant is not UNKNOWN:
            return self.run(node.body if test.constant else node.orelse)
        outer, self._condition = self._condition, test
        # Each arm starts from the same names, so that one doesn't build on the other's work.
        scope = self.scopes[0]
        names = {n.id for line in node.body for n in ast.walk(line) if isinstance(n, ast.Name)}
        before = {name: scope[name] for name in names if name in scope}
        left = self.run(node.body)
        changed = {name: scope[name] for name in names if scope.get(name) is not before.get(name)}
        scope.update(before)
        right = self.run(node.orelse)
        self._condition = outer
        for name, value in () if left else changed.items():
            other = scope[name]
            if value.constant is not UNKNOWN and other.key != value.key:
                value = other if other.constant is UNKNOWN else Value()
            scope[name] = value
        return left and right

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            if isinstance(node, ast.ImportFrom):
                self.scopes[0][name] = Value(path=f"{node.module}.{alias.name}")
            else:
                self.scopes[0][name] = Value(path=alias.name if alias.asname else name)

    def _define_class(self, node: ast.ClassDef) -> None:
        members: dict[str, Value] = {}
        for base in node.bases:
            members.update(self.evaluate(base).members)
        outer, self.scopes = self.scopes, (members, *self.scopes)
        self.run(node.body)
        self.scopes = outer
        for member in members.values():
            member.closure = outer
        outer[0][node.name] = Value(members=members, is_class=True, maker=node.name)

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name():
                self.scopes[-1 if target.id in self._globals else 0][target.id] = value
                splits.note_the_rest(self.record, value)
            case ast.Tuple() | ast.List():
                parts = containers.unpack(value, len(target.elts))
                if target.elts and isinstance(last := target.elts[-1], ast.Starred) and value.items:
                    parts = value.items[: len(target.elts) - 1]
                    self.assign(last.value, sequence(value.items[len(parts) :]))
                for inner, part in zip(target.elts, parts, strict=False):
                    self.assign(inner, part)
            case ast.Subscript():
                base = self.evaluate(target.value)
                indices = self.indices(target.slice)
                if isinstance(target.value, ast.Attribute) and target.value.attr in ROW_INDEXERS:
                    indices = indices if len(indices) > 1 else [*indices, Value()]
                indexing.store(base, indices, value)
                self._write_through(target.value, base)
            case ast.Attribute(attr=name) if name not in ("columns", "index"):
                base = self.evaluate(target.value)
                if base.rows and not base.members:
                    indexing.store(base, [literal(name)], value)
                else:
                    base.members[name] = value

    def _write_through(self, node: ast.expr, changed: Value) -> None:
        """A change to `table[column]` in place is a change to the table."""
        if isinstance(node, ast.Attribute) and node.attr in (*ROW_INDEXERS, "values"):
            self._write_through(node.value, changed)
        elif isinstance(node, ast.Attribute | ast.Subscript) and changed.series:
            self.assign(node, changed)

    def call(self, node: ast.Call) -> Value:
        target = node.func
        receiver = self.evaluate(target.value if isinstance(target, ast.Attribute) else target)
        named = {keyword.arg or "**": self.evaluate(keyword.value) for keyword in node.keywords}
        if (given := named.get("**")) and given.keys and all(key.text for key in given.keys):
            named |= {str(k.text): v for k, v in zip(given.keys, given.items or (), strict=False)}
        call = Call("", self.spread(node.args), named, None if self._running else node)
        if not isinstance(target, ast.Attribute):
            return self._invoke(receiver, call)
        if receiver.path:
            return self._invoke(self.attribute(receiver, target.attr), call)
        call.path = target.attr
        if call.name in ("append", "add"):
            call.args = [chosen_by(value, self._condition) for value in call.args]
        if call.name in known.STATISTICS and getattr(target.value, "attr", "") == "T":
            call.named.setdefault("axis", literal(1))
        result = self._method(receiver, call)
        if call.option("inplace") is True:
            receiver.rows, receiver.marks = result.rows, result.marks
            self._write_through(target.value, receiver)
        return result

    def _invoke(self, function: Value, call: Call) -> Value:
        if function.code:
            return self._enter(function, function.code, call)
        if function.is_class:
            instance = Value(members=dict(function.members), maker=function.maker)
            if "__init__" in instance.members:
                self._method(instance, Call("__init__", call.args, call.named))
            if "__getitem__" in instance.members:  # a data set holds the rows that it was given
                held = combine("", call.values)
                instance.rows, instance.marks = held.rows, held.marks
            return instance
        if call.args and ("forward" in function.members or known.MODULE.search(function.maker)):
            return estimators.forward(self.record, function, call.args[0])
        if function.fit and call.args:  # a Keras layer, called on data
            return estimators.transform(function, flat(call.args[0]))
        call.path = function.path or function.maker
        if call.path == "map" and len(call.args) == 2:
            items = containers.elements(call.args[1])[:MOST_TURNS]
            return sequence(self._invoke(call.args[0], Call("", [item], {})) for item in items)
        return containers.container_function(call) or functions.call_function(self.record, call)

    def _method(self, receiver: Value, call: Call) -> Value:
        members, first = receiver.members, call.get(0, "func")
        if call.name == "fit_transform" and call.name not in members and "transform" in members:
            self._method(receiver, Call("fit", call.args, call.named))
            return self._method(receiver, Call("transform", call.args[:1], {}))
        if member := members.get(call.name):
            decorators = getattr(member.code, "decorator_list", ())
            static = any(getattr(name, "id", "") == "staticmethod" for name in decorators)
            bound = [receiver] if member.code and not static else []
            result = self._invoke(member, Call("", [*bound, *call.args], call.named))
            if {"fit", "predict"} <= members.keys() and not self._inside(receiver):
                # However a model of the user's own works inside, it is fitted and tried.
                return estimators.estimator_method(self.record, receiver, call) or result
            return result
        if call.args and receiver.kind.endswith("ipeline") and call.name in _STEP_METHODS:
            call.args[0] = self._own_steps(receiver, call)
        if call.name in _APPLIERS and first and (first.code or first.path) and not receiver.fit:
            if first.code or call.name != "transform":
                return self._apply(flat(receiver), first, call)
        elif call.name == "optimize" and first and first.code:  # a tuner calls its objective
            self._invoke(first, Call("", [], {}))
        return containers.container_method(self.record, receiver, call) or methods.call_method(
            self.record, receiver, call
        )

    def _inside(self, instance: Value) -> bool:
        return any(member.code in self._running for member in instance.members.values())

    def _own_steps(self, pipeline: Value, call: Call) -> Value:
        """A pipeline's input, with what the user's own transformers in it do to it."""
        table = flat(call.args[0])
        for step in parts_of(pipeline):
            if "transform" in step.members:
                changed = self._method(step, Call(_STEP_METHODS[call.name], [table.like()], {}))
                table = table.like(marks=table.marks | flat(changed).marks)
        return table if table.rows else call.args[0]

    def _apply(self, table: Value, function: Value, call: Call) -> Value:
        if call.name == "pipe":
            return self._invoke(function, Call("", [table, *call.args[1:]], call.named))
        given = table.like()
        by_row = table.series or "map" in call.name or call.option("axis") in (1, "columns")
        if table.grain != "window":
            given.grain = "row" if by_row and table.grain != "groups" else "table"
        extra = call.named.get("args", Value()).items or []
        returned = flat(self._invoke(function, Call("", [given, *extra], call.named)))
        # A function of a row depends only on the columns that it reads.
        result = (
            table.like(marks=returned.marks) if returned.rows else combine("", [table, returned])
        )
        result.grain = "row" if table.grain == "row" else "table"
        return result

    def _enter(self, function: Value, code: ast.FunctionDef | ast.Lambda, call: Call) -> Value:
        if code in self._running:
            return combine("recursion", call.args)
        outer = self.scopes, self._returned, self._globals
        self.scopes, self._returned, self._globals = function.closure, [], set()
        self.scopes = (self._bind(code.args, call), *function.closure)
        self._running.append(code)
        if isinstance(code, ast.Lambda):
            self._returned.append(self.evaluate(code.body))
        else:
            self.run(code.body)
        self._running.pop()
        returned = self._returned
        self.scopes, self._returned, self._globals = outer
        if len(returned) == 1:
            return returned[0]
        whole = [v for v in returned if v.grain != "row" and (v.rows or v.items or v.maker)]
        return whole[-1] if whole else combine("return", returned)

    def _bind(self, signature: ast.arguments, call: Call) -> dict[str, Value]:
        positional = [arg.arg for arg in (*signature.posonlyargs, *signature.args)]
        keywords = [arg.arg for arg in signature.kwonlyargs]
        defaults = dict(zip(reversed(positional), reversed(signature.defaults), strict=False))
        defaults |= {k: d for k, d in zip(keywords, signature.kw_defaults, strict=True) if d}
        scope = call.named | dict(zip(positional, call.args, strict=False))
        for name in (*positional, *keywords):
            if name not in scope:
                scope[name] = self.evaluate(defaults[name]) if name in defaults else Value()
        if signature.vararg:
            scope[signature.vararg.arg] = sequence(call.args[len(positional) :])
        if signature.kwarg:
            scope[signature.kwarg.arg] = Value()
        return scope
