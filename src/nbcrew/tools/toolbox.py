"""Finding a tool by name, and the kinds of tool that the runtime treats differently."""

from importlib import import_module
from typing import cast

from nbcrew.definitions import TOOL_GROUPS, custom_tools
from nbcrew.errors import InputError
from nbcrew.tools.tool import Tool, from_function

_MODULES = (
    *("notebook", "variables", "run", "docs", "files", "cells"),
    *("kernel", "shell", "agent", "user", "review", "skills"),
)

BUILT_IN = {name: module for module in _MODULES for name in TOOL_GROUPS[module]}
DELEGATING = frozenset(TOOL_GROUPS["agent"])
# What `--share schema` leaves: these return no value, or leave values out when told to.
VALUE_FREE = DELEGATING | {
    *("read_notebook", "list_variables", "inspect_variable", "environment_info", "list_files"),
    *("propose_cell", "ask_user", "report_progress", "record_finding", "load_skill"),
}
# What a small model that can run code is better off without.
CONVENIENCES = frozenset(
    name for group in ("notebook", "variables", "docs") for name in TOOL_GROUPS[group]
) | {"run_cells", "propose_cell", "record_finding"}


def find(name: str) -> Tool:
    if name in BUILT_IN:
        return from_function(getattr(import_module(f"nbcrew.tools.{BUILT_IN[name]}"), name))
    return cast(Tool, custom_tools[name])


def add(tool: Tool) -> None:
    if tool.name in BUILT_IN or tool.name in TOOL_GROUPS:
        raise InputError(f"{tool.name!r} is the name of a built-in tool or group. Rename yours.")
    custom_tools[tool.name] = tool
