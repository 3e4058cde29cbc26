"""Inside the worker: the documentation of a module, class or function, found by name."""

from __future__ import annotations

import builtins
import contextlib
import importlib
import inspect
from typing import Any

from nbcrew.errors import ToolError, did_you_mean
from nbcrew.worker.libraries import ALIASES

_MOST_CHARACTERS, _MOST_MEMBERS = 6000, 150


def read(namespace: dict[str, Any], name: str) -> str:
    """Signature, docstring and members. Of a value it gives the type's, and so no data."""
    found = _find(namespace, name)
    if not (inspect.ismodule(found) or inspect.isclass(found) or inspect.isroutine(found)):
        found = found if inspect.isdatadescriptor(found) else type(found)
    heading = name
    with contextlib.suppress(TypeError, ValueError):
        signature = inspect.signature(found)
        if getattr(found, "__module__", None) == "__main__":  # Its defaults may be the user's data.
            heading += f"({', '.join(signature.parameters)})"
        else:
            heading += str(signature)
    text = inspect.getdoc(found) or "It has no docstring."
    if len(text) > _MOST_CHARACTERS:
        text = text[:_MOST_CHARACTERS] + "\n[The rest is left out.]"
    if inspect.ismodule(found) or inspect.isclass(found):
        text += "\n\nMembers: " + (", ".join(_members(found)[:_MOST_MEMBERS]) or "none")
    return f"{heading}\n\n{text}"


def _find(namespace: dict[str, Any], name: str) -> Any:
    first, *rest = name.split(".")
    if first in namespace or hasattr(builtins, first):
        found = namespace.get(first, getattr(builtins, first, None))
    elif (found := _module(ALIASES.get(first, first))) is None:
        close = did_you_mean(first, namespace)
        raise ToolError(
            f"No module, and no variable that can be copied, is named {first!r}.{close}"
        )
    for part in rest:
        described = getattr(type(found), part, None)
        if isinstance(described, property):  # Read about it without running it.
            found = described
        elif hasattr(found, part):
            found = getattr(found, part)
        elif inspect.ismodule(found) and (module := _module(f"{found.__name__}.{part}")):
            found = module
        else:
            close = did_you_mean(part, _members(found))
            raise ToolError(f"{name} doesn't exist: there is no {part!r}.{close}")
    return found


def _module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        return None


def _members(found: object) -> list[str]:
    # A series lists its index labels among its attributes.
    owner = found if inspect.ismodule(found) or inspect.isclass(found) else type(found)
    return [name for name in dir(owner) if not name.startswith("_")]
