"""The numbers that a piece of code spells out, and so could print without computing them."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field

from nbcrew.audit.numbers.figures import figures
from nbcrew.context.syntax import parse

_FORMAT_SPEC = re.compile(r"%[-+\d]*\.?\d*[dfegs]|\{\w*:[^{}]*\}")
_TAKE_A_SETTING = {"head", "tail", "range", "nlargest", "nsmallest", "sample", "seed", "reshape"}
_PASS_IT_THROUGH = {"print", "display", "round", "format", "float", "int", "str", "dict", "abs"}
_SMALL = 10  # integers up to this are in most code and most outputs, by chance


@dataclass
class Typed:
    printable: set[float] = field(default_factory=set)
    stored: set[float] = field(default_factory=set)  # in a variable, so later code may print it
    thresholds: set[float] = field(default_factory=set)  # compared with, as in `mass > 5000`
    settings: set[float] = field(default_factory=set)  # passed on, as in `Forest(100)`


def typed_in(code: str) -> Typed:
    """Sort the literals of `code`. Indexes, digits to round to and the like are in no set."""
    if (tree := parse(code)) is None:  # a shell command, say
        return Typed(printable={abs(figure.value) for figure in figures(code)})
    typed = Typed()
    pending: list[tuple[ast.AST, bool]] = [(tree, False)]
    while pending:
        node, assigned = pending.pop()
        if isinstance(node, ast.Call) and _name(node) not in _PASS_IT_THROUGH:
            given = [*node.args, *(keyword.value for keyword in node.keywords)]
            typed.settings.update(*(_values(each) for each in given if _is_number(each)))
        if isinstance(node, ast.Compare):
            for side in (node.left, *node.comparators):
                typed.thresholds |= _values(getattr(side, "operand", side))
        elif isinstance(node, ast.Subscript):
            pending.append((node.value, assigned))
            if isinstance(node.slice, (ast.Compare, ast.BinOp)):
                pending.append((node.slice, assigned))
        elif values := _values(node):
            typed.printable |= values
            if assigned:
                typed.stored |= {value for value in values if not _is_small(value)}
        else:
            assigned = assigned or isinstance(node, (ast.Assign, ast.AnnAssign))
            pending += [(child, assigned) for child in _printable_parts(node)]
    return typed


def _printable_parts(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.FormattedValue):
        return [node.value]
    parts = list(ast.iter_child_nodes(node))
    settings: list[ast.AST] = []
    if isinstance(node, ast.Call):
        name = _name(node)
        if name == "round":
            settings += node.args[-1:] if isinstance(node.func, ast.Attribute) else node.args[1:]
        elif name in _TAKE_A_SETTING:
            settings += node.args
        if name != "dict":
            settings += [k for k in node.keywords if any(map(_is_small, _values(k.value)))]
    elif isinstance(node, ast.BinOp):
        # In `100 * share` or `n - 1`, the literal is used up by the computation.
        sides = [side for side in (node.left, node.right) if _is_number(side)]
        settings += sides if len(sides) == 1 and not isinstance(node.op, ast.Mod) else []
    return [part for part in parts if part not in settings or not _is_setting(part)]


def _name(call: ast.Call) -> str | None:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", None)


def _is_setting(node: ast.AST) -> bool:
    return isinstance(node, ast.keyword) or (
        isinstance(node, ast.Constant) and isinstance(node.value, int)
    )


def _is_number(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, (int, float))


def _is_small(value: float) -> bool:
    return value <= _SMALL and value.is_integer()


def _values(node: ast.AST) -> set[float]:
    if not isinstance(node, ast.Constant):
        return set()
    value = node.value
    if isinstance(value, str):
        return {abs(figure.value) for figure in figures(_FORMAT_SPEC.sub(" ", value))}
    if isinstance(value, (int, float)) and not isinstance(value, bool) and value < 1e300:
        return {float(value)}
    return set()
