"""Code that puts a finding right, made from the notebook's own. Empty where none can be."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from nbcrew.audit.flow.values import Draw, Fit, Mark, Trial
from nbcrew.audit.flow.vocabulary import MODULES


def in_pipeline(mark: Mark, fit: Fit, trial: Trial) -> str:
    """The step that leaked, fitted with the model instead."""
    # A step that was applied to some columns only can't be moved without the rest.
    if not (mark.step and trial.node) or mark.column:
        return ""
    step, test = ast.unparse(mark.step), trial.node
    if trial.inner:
        model, *rest = test.args
        pipeline = ast.Name(f"make_pipeline({step}, {ast.unparse(model)})")
        use = ast.unparse(ast.Call(test.func, [pipeline, *rest], test.keywords))
    elif (fitted := _fitted(fit)) and isinstance(test.func, ast.Attribute):
        method = ast.Name(f"fixed.{test.func.attr}")
        use = f"fixed = make_pipeline({step}, {fitted[0]}).fit({fitted[1]})\n"
        use += ast.unparse(ast.Call(method, test.args, test.keywords))
    else:
        return ""
    package = "imblearn" if mark.kind == "copied" else "sklearn"
    return (
        f"# First take {mark.what} out of cell {mark.cell}, and rerun from there.\n"
        f"from {package}.pipeline import make_pipeline\n\n{use}"
    )


def by_folds(fit: Fit) -> str:
    """The same model, scored on rows that each copy of it was not fitted on."""
    if not (fitted := _fitted(fit)):
        return ""
    call = f"cross_val_score({', '.join(fitted)})"
    return f"from sklearn.model_selection import cross_val_score\n\n{call}"


def seeded(draw: Draw, by_numpy: bool) -> str:
    call, statement = draw.node, draw.statement
    if not (call and isinstance(statement, ast.Assign | ast.Expr)):
        return ""
    code = ast.unparse(statement)
    if by_numpy:
        return f"import numpy as np\n\nnp.random.seed(0)\n{code}"
    keywords = [keyword for keyword in call.keywords if keyword.arg != "random_state"]
    keywords.append(ast.keyword("random_state", ast.Constant(0)))
    return code.replace(ast.unparse(call), ast.unparse(ast.Call(call.func, call.args, keywords)))


def imports(names: Iterable[str]) -> str:
    """For the names that are, by custom, modules."""
    modules = ((name, MODULES[name]) for name in names if name in MODULES)
    return "\n".join(f"import {m}" if m == name else f"import {m} as {name}" for name, m in modules)


def _fitted(fit: Fit) -> tuple[str, str] | None:
    """The code for a fit's model, and for its data."""
    if fit.node and isinstance(fit.node.func, ast.Attribute):
        return ast.unparse(fit.node.func.value), ", ".join(map(ast.unparse, fit.node.args))
    return None
