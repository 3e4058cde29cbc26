"""The user's variables, described. Nothing here evaluates what a model wrote."""

import asyncio
import inspect
from collections.abc import Mapping

from nbcrew.context import describe, is_private, lookup, one_line
from nbcrew.context.brief import is_scalar, libraries
from nbcrew.context.mask import MASKED, is_secret
from nbcrew.context.text import fitting, listing
from nbcrew.events import Share
from nbcrew.tools.scope import Scope

_DATA_LIBRARIES = {"pandas", "polars", "pyarrow", "statsmodels", "sklearn"}


async def list_variables(scope: Scope) -> str:
    """List the user's variables, with type and size."""
    return await asyncio.to_thread(_listed, dict(scope.variables), scope.share)


async def inspect_variable(scope: Scope, name: str) -> str:
    """Describe a variable: a table's columns, a model's estimates, a function's source."""
    value = lookup(scope.variables, name.strip(), inert=True)
    if is_secret(name.strip().rpartition(".")[2], value):
        return MASKED
    return await asyncio.to_thread(describe, value, scope.share)


def _listed(variables: Mapping[str, object], share: Share) -> str:
    data: list[str] = []
    code: list[str] = []
    for name, value in sorted(variables.items()):
        if not is_private(value):
            is_code = inspect.ismodule(value) or inspect.isclass(value) or inspect.isroutine(value)
            (code if is_code else data).append(name)

    def rank(name: str) -> int:
        """When not all fit, tables and models are the ones to keep."""
        value = variables[name]
        return 2 if is_scalar(value) else 0 if libraries(value) & _DATA_LIBRARIES else 1

    def line(name: str) -> str:
        value = variables[name]
        return f"{name}: {MASKED if is_secret(name, value) else one_line(value, share)}"

    data.sort(key=rank)
    lines = fitting(map(line, data), 6000)
    if others := data[len(lines) :]:
        lines.append(f"Also: {listing(others, len(others), 2000)}")
    if code:
        lines.append(f"Modules, functions and classes: {listing(code, len(code), 1500)}")
    return "\n".join(lines) or "There are no variables."
