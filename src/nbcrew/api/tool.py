"""`@nbcrew.tool`."""

from collections.abc import Callable
from typing import Any, TypeVar

from nbcrew.tools import toolbox
from nbcrew.tools.tool import from_function

F = TypeVar("F", bound=Callable[..., Any])


def tool(function: F) -> F:
    """Make a typed, documented function a tool that a `tools` list can name.

    It runs in your kernel, unconfined, whenever an agent that has it calls it.
    """
    toolbox.add(from_function(function))
    return function
