"""The slips that very small models make in code, found and mended before it is run."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from nbcrew.context.syntax import parse

# Those that the worker doesn't supply by itself.
_FORGOTTEN = {
    "statistics": "import statistics",
    "scipy": "import scipy",
    **{
        name: f"from scipy.stats import {name}"
        for name in ("pearsonr", "spearmanr", "ttest_ind", "shapiro", "skew", "kurtosis", "zscore")
    },
}
_READS_A_FILE = re.compile(r"(?:read|scan)_\w+|load_dataset")
_QUOTED = re.compile(r"""(['"])([^'"\n]+)\1(?= *[\],):])""")
_MOST_SHOWN = 4


def mend(code: str, loaded: tuple[str, ...], told: str) -> str:
    """`told` is all that the model was told: a file that it doesn't name is invented."""
    code = _whole_statements(code.strip())
    code = _without_invented_data(code, loaded, told)
    code = _on_copies(code, loaded)
    return _with_imports(_showing_results(code), loaded)


def is_usable(code: str, loaded: tuple[str, ...]) -> bool:
    """Whether it parses and works on the data given, not on a table that it made up."""
    statements = [each for each in _statements(code) if not isinstance(each, ast.FunctionDef)]
    if not loaded:
        return bool(statements)
    calls_its_own = any(isinstance(node, ast.Call) for node in _nodes(*statements))
    return bool(_names(*(_statements(code) if calls_its_own else statements)) & set(loaded))


def with_name_corrected(code: str, hint: str) -> str:
    """With the column that `hint` suggests, if the code's differs only in case or punctuation."""
    if not (meant := re.match(r"Did you mean '([^'\"\\{}]+)'\?", hint)):
        return code
    wanted = _letters(meant[1])
    return _QUOTED.sub(lambda q: q[1] + meant[1] + q[1] if _letters(q[2]) == wanted else q[0], code)


def _letters(name: str) -> str:
    return re.sub(r"[\s_.:()-]", "", name.casefold())


def _whole_statements(code: str) -> str:
    """Without a last statement that was cut off, or words that trail the code."""
    lines = code.split("\n")
    for end in range(len(lines), max(len(lines) - 4, 0), -1):
        if _statements(shorter := "\n".join(lines[:end])):
            return shorter.rstrip()
    return code


def _without_invented_data(code: str, loaded: tuple[str, ...], told: str) -> str:
    """What would replace a loaded variable goes, and an invented file becomes the one loaded."""
    real, lines = set(loaded), dict(enumerate(code.split("\n"), 1))
    for statement in _statements(code):
        match statement:
            case ast.Assign(targets=targets, value=value) if _names(value) & real:
                real |= _names(*targets)
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in loaded or (
                len(loaded) == 1 and _reads_an_invented_file(value, told)
            ):
                for at in range(statement.lineno, (statement.end_lineno or 0) + 1):
                    lines.pop(at, None)
                if name not in loaded:
                    lines[statement.lineno] = f"{name} = {loaded[0]}"
                    real.add(name)
    return "\n".join(lines[at] for at in sorted(lines))


def _reads_an_invented_file(value: ast.expr, told: str) -> bool:
    match value:
        case ast.Call(func=ast.Attribute(attr=reader), args=[ast.Constant(value=str(path)), *_]):
            return bool(_READS_A_FILE.fullmatch(reader)) and path not in told
    return False


def _on_copies(code: str, loaded: tuple[str, ...]) -> str:
    """Each attempt must find the data as it was given, whatever an earlier one did."""
    nodes = list(_nodes(*_statements(code)))
    if not any(_may_change(node, loaded) for node in nodes):
        return code
    lines = [line.encode() for line in code.split("\n")]  # the parser counts bytes
    found = [node for node in nodes if isinstance(node, ast.Name | ast.arg)]
    used = set()
    for node in sorted(found, key=lambda node: -node.col_offset):
        name, line = node.id if isinstance(node, ast.Name) else node.arg, lines[node.lineno - 1]
        if name in loaded and line.startswith(name.encode(), node.col_offset):
            end = node.col_offset + len(name.encode())
            lines[node.lineno - 1] = line[:end] + b"_copy" + line[end:]
            used.add(name)
    copies = [f"{name}_copy = copy({name})" for name in sorted(used)]
    return (
        "\n".join(["from copy import copy", *copies, *map(bytes.decode, lines)]) if used else code
    )


def _may_change(node: ast.AST, loaded: tuple[str, ...]) -> bool:
    match node:
        case ast.Name(id=name, ctx=ast.Store()):
            return name in loaded
        case ast.Subscript(ctx=context) | ast.Attribute(ctx=context):
            return not isinstance(context, ast.Load)
        case ast.keyword(arg=name):
            return name == "inplace"
    return False


def _showing_results(code: str) -> str:
    """If it shows nothing, show what it made and did not go on to use."""
    statements = _statements(code)
    if not statements or "print" in _names(*statements) or isinstance(statements[-1], ast.Expr):
        return code
    unused: dict[str, None] = {}
    for statement in statements:
        for name in _names(statement):
            unused.pop(name, None)
        if isinstance(statement, ast.Assign | ast.If):
            unused |= dict.fromkeys(_assigned(statement))
    shown = [name for name in unused if name != "_"][-_MOST_SHOWN:]
    return "\n".join([code, *(f'print("{name}:", {name})' for name in shown)])


def _assigned(statement: ast.stmt) -> Iterator[str]:
    for assignment in _nodes(statement):
        for node in _nodes(*assignment.targets) if isinstance(assignment, ast.Assign) else ():
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                yield node.id


def _with_imports(code: str, loaded: tuple[str, ...]) -> str:
    nodes = list(_nodes(*_statements(code)))
    bound = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    bound |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    unbound = {name.id for name in names} - bound - set(loaded)
    return "\n".join([*(line for name, line in _FORGOTTEN.items() if name in unbound), code])


def _statements(code: str) -> list[ast.stmt]:
    return tree.body if (tree := parse(code)) else []


def _nodes(*roots: ast.AST) -> Iterator[ast.AST]:
    return (node for root in roots for node in ast.walk(root))


def _names(*roots: ast.AST) -> set[str]:
    return {node.id for node in _nodes(*roots) if isinstance(node, ast.Name)}
