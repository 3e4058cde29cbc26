"""A crew of specialist agents for Jupyter. Start with `%load_ext nbcrew` or `nbcrew.ask`."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Resolved on first use, so that loading the extension and starting a worker stay quick.
_HOMES = {
    "Agent": "definitions",
    "NbcrewError": "errors",
    "Run": "api.run",
    "RunError": "errors",
    "ask": "api.ask",
    "ask_async": "api.ask",
    "describe": "context",
    "load_ipython_extension": "magics",
    "map": "api.mapping",
    "register": "definitions",
    "review": "api.review",
    "task": "api.task",
    "tool": "api.tool",
}
__all__ = [name for name in _HOMES if name != "load_ipython_extension"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nbcrew' has no attribute {name!r}")
    return getattr(import_module(f"nbcrew.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
