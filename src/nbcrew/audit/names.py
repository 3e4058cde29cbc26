"""The names that each cell reads and binds, and the check for those that nothing defines."""

from __future__ import annotations

import ast
import builtins
import re
from dataclasses import dataclass, field

from nbcrew.audit import fixes
from nbcrew.audit.parsing import Code, is_mostly_python
from nbcrew.events import Finding

_GIVEN = {*dir(builtins), "In", "Out", "display", "get_ipython", "exit", "quit"}
# Hosted kernels and Python 2 supply these.
_GIVEN |= {"spark", "sc", "sqlContext", "dbutils", "displayHTML"}
_GIVEN |= {"xrange", "unicode", "raw_input", "basestring", "long", "reload", "unichr", "reduce"}
# IPython runs these as magics even without a `%`.
_GIVEN |= {"ls", "pwd", "cd", "who", "whos", "history", "env", "clear"}
_DEFINES_ANYTHING = re.compile(
    r"import\s+\*|^\s*%(?:run|pylab|load|store)\b|\b(?:exec|execfile|globals|locals|vars)\(",
    re.MULTILINE,
)
_MAGIC_LINE = re.compile(r"^\s*%.*", re.MULTILINE)
_WORD = re.compile(r"[^\W\d]\w*")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass
class Names:
    """`reads` are needed when the cell runs; `deferred` only when its functions are called."""

    code: Code
    reads: set[str] = field(default_factory=set)
    deferred: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)


def names_of(code: Code) -> Names:
    names = Names(code)
    if code.tree is None:
        return names
    for statement in code.tree.body:
        part = Names(code)
        try:
            _collect(statement, part)
        except RecursionError:
            part = Names(code, binds=set(_WORD.findall(code.cell.source)))
        # Within a loop or a branch, the order of binding and reading is not known.
        simple = isinstance(statement, ast.Assign | ast.AugAssign) and not any(
            isinstance(node, ast.NamedExpr) for node in ast.walk(statement)
        )
        names.reads |= part.reads - names.binds - (set() if simple else part.binds)
        names.deferred |= part.deferred
        names.binds |= part.binds
        names.imports |= part.imports
    return names


def check_names(cells: list[Names]) -> list[Finding]:
    if not is_mostly_python([names.code for names in cells]):
        return []
    first: dict[str, int] = {}
    for names in cells:
        for name in names.binds:
            first.setdefault(name, names.code.cell.position)
    open_ended = any(_DEFINES_ANYTHING.search(names.code.cell.source) for names in cells)
    known, findings = set(_GIVEN), []
    for names in cells:
        cell = names.code.cell
        if _DEFINES_ANYTHING.search(cell.source):
            break
        # A magic, or a cell that can't be read, may define any name that it mentions.
        unread = [cell.source] if names.code.tree is None else _MAGIC_LINE.findall(cell.source)
        known.update(_WORD.findall(" ".join(unread)))
        wanted = (
            names.reads
            if open_ended
            else names.reads | {n for n in names.deferred if n not in first}
        )
        missing = sorted(name for name in wanted - known if not name.startswith("_"))
        if missing:
            listed = ", ".join(_describe(name, first, cell.position) for name in missing[:6])
            message = (
                f"No earlier cell defines {listed}, so this fails in a fresh kernel. "
                "Put the definition above this cell."
            )
            fix = fixes.imports(missing)
            findings.append(Finding("undefined-name", "warning", message, cell.position, fix=fix))
        known |= names.binds | set(missing)
    return findings


def _describe(name: str, first: dict[str, int], position: int) -> str:
    later = first.get(name, 0)
    return f"`{name}` (#{later} does, later)" if later > position else f"`{name}`"


def _collect(node: ast.AST, names: Names) -> None:
    if isinstance(node, ast.Name):
        (names.reads if isinstance(node.ctx, ast.Load) else names.binds).add(node.id)
    elif isinstance(node, (*_FUNCTIONS, *_COMPREHENSIONS, ast.ClassDef)):
        _collect_scope(node, names)
    elif isinstance(node, ast.alias):
        name = node.asname or node.name.partition(".")[0]
        names.binds.add(name)
        names.imports.add(name)
    elif isinstance(node, ast.arg):
        names.binds.add(node.arg)
    elif not isinstance(node, ast.Constant):
        before = set(names.reads) if isinstance(node, ast.Try) else None
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            names.reads.add(node.target.id)
        for attribute in ("name", "rest"):  # `except … as name`, and captures in `match`
            if isinstance(bound := getattr(node, attribute, None), str):
                names.binds.add(bound)
        for child in ast.iter_child_nodes(node):
            _collect(child, names)
        if before is not None:  # code in a `try` may be testing whether a name exists
            names.reads = before


def _collect_scope(node: ast.AST, names: Names) -> None:
    inner = Names(names.code)
    for child in ast.iter_child_nodes(node):
        _collect(child, inner)
    free = inner.reads - inner.binds
    (names.deferred if isinstance(node, _FUNCTIONS) else names.reads).update(free)
    names.deferred |= inner.deferred - inner.binds
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        names.binds.add(node.name)
    for child in ast.walk(node):
        if isinstance(child, ast.Global):
            names.binds.update(child.names)
        elif isinstance(child, ast.NamedExpr) and isinstance(node, _COMPREHENSIONS):
            names.binds.add(child.target.id)
