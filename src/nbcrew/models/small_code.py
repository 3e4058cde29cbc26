"""The slips that very small models make in code, found and mended before it is run."""

from __future__ import annotations

import ast

_IMPORTS = {
    "pd": "import pandas as pd",
    "np": "import numpy as np",
    "plt": "import matplotlib.pyplot as plt",
    "sm": "import statsmodels.api as sm",
    "smf": "import statsmodels.formula.api as smf",
}


def mend(code: str, loaded: tuple[str, ...]) -> str:
    """Keep the data given, add forgotten imports, and show a result that was only stored."""
    code = _without_reloading(code.strip(), loaded)
    statements = _statements(code)
    match statements:
        case [*_, ast.Assign(targets=[ast.Name(id=name)])]:
            code += f"\n{name}"
    nodes = [node for statement in statements for node in ast.walk(statement)]
    imported = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    forgotten = _names(*statements) - imported - set(loaded)
    return "\n".join([*(line for name, line in _IMPORTS.items() if name in forgotten), code])


def is_usable(code: str, loaded: tuple[str, ...]) -> bool:
    """Whether it parses and works on the data given, not on a table that it made up."""
    statements = _statements(code)
    given = {name.partition(".")[0] for name in loaded}
    return bool(_names(*statements) & given if given else statements)


def _without_reloading(code: str, loaded: tuple[str, ...]) -> str:
    """Take out what would replace a loaded variable with an invented file or invented rows."""
    real, dropped = set(loaded), set[int]()
    for statement in _statements(code):
        if not isinstance(statement, ast.Assign):
            continue
        if _names(statement.value) & real:
            real |= _names(*statement.targets)
        elif any(isinstance(each, ast.Name) and each.id in loaded for each in statement.targets):
            dropped.update(range(statement.lineno, (statement.end_lineno or 0) + 1))
    return "\n".join(line for at, line in enumerate(code.split("\n"), 1) if at not in dropped)


def _statements(code: str) -> list[ast.stmt]:
    try:
        return ast.parse(code).body
    except (SyntaxError, ValueError):
        return []


def _names(*nodes: ast.AST) -> set[str]:
    return {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}
