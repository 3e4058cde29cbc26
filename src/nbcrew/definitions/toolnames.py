"""The names of tools: ours, their groups, and what other systems call them."""

from collections.abc import Iterable

from nbcrew.definitions.values import squash, unique
from nbcrew.errors import InputError, did_you_mean

_GROUPS = {
    "notebook": ("read_notebook",),
    "variables": ("list_variables", "inspect_variable"),
    "run": ("run_python", "run_cells"),
    "docs": ("read_docs", "environment_info"),
    "files_read": ("read_file", "list_files"),
    "files_search": ("search_files",),
    "files_write": ("write_file", "edit_file"),
    "cells": ("propose_cell",),
    "kernel": ("run_in_kernel",),
    "shell": ("run_shell",),
    "agent": ("delegate", "wait_for", "steer", "stop_run"),
    "user": ("ask_user", "report_progress"),
    "review": ("audit", "record_finding"),
    "skills": ("load_skill",),
}
BUILT_IN = tuple(name for names in _GROUPS.values() for name in names)
TOOL_GROUPS: dict[str, tuple[str, ...]] = {
    **_GROUPS,
    "files": _GROUPS["files_read"] + _GROUPS["files_search"] + _GROUPS["files_write"],
    "default": _GROUPS["notebook"] + _GROUPS["variables"] + _GROUPS["run"] + _GROUPS["docs"],
    "all": BUILT_IN,
}
custom_tools: dict[str, object] = {}

# Ours, then theirs. A name is listed only where our tool does no more than theirs.
_ALIASES = {
    "read_notebook": "NotebookRead ide ide_read_current_editor",
    "variables": "env",
    "list_variables": "env_describe_environment",
    "inspect_variable": "env_describe_data_frame",
    "run_python": "run_r python",
    "read_docs": "docs_help_page docs_package_help_topics docs_vignette docs_available_vignettes",
    "environment_info": "sessioninfo session sessioninfo_platform sessioninfo_package",
    "read_file": "read view read/readFile ReadNote",
    "list_files": "ls list find Glob files_list search/listDirectory search/fileSearch",
    "search_files": "grep search codebase search/codebase search/textSearch files_code_search",
    "write_file": "write edit/createFile",
    "edit_file": "edit MultiEdit patch editFiles edit/editFiles files_edit files_replace",
    "propose_cell": "NotebookEdit",
    "run_shell": "bash execute runCommands runInTerminal execute/runInTerminal terminalCommand",
    "agent": "Task subagent agent_subagent runSubagent",
    "delegate": "agent_spawn",
    "wait_for": "agent_wait",
    "steer": "agent_steer",
    "stop_run": "agent_stop",
    "report_progress": "agent_update",
    "ask_user": "agent_pause AskUserQuestion question contact_supervisor vscode/askQuestions",
    "load_skill": "skill",
}
_BY_SPELLING: dict[str, tuple[str, ...]] = {
    **{squash(name): (name,) for name in BUILT_IN},
    **{squash(group): names for group, names in TOOL_GROUPS.items()},
    **{
        squash(alias): TOOL_GROUPS.get(ours, (ours,))
        for ours, theirs in _ALIASES.items()
        for alias in theirs.split()
    },
    "*": TOOL_GROUPS["default"] + TOOL_GROUPS["files"] + TOOL_GROUPS["shell"],
    "none": (),
}


def means_all(name: str) -> bool:
    # adda's `Default` is every tool; our `default` is not.
    return name == "Default" or name.lower() == "all"


def lookup(name: str) -> tuple[str, ...] | None:
    """The tools that one entry of a list stands for; None when it is unknown."""
    if name in custom_tools:
        return (name,)
    if means_all(name):
        return BUILT_IN + tuple(custom_tools)
    return _BY_SPELLING.get(squash(name.removeprefix("btw_tool_")))


def unknown_tool(name: str) -> str:
    close = did_you_mean(name, [*TOOL_GROUPS, *BUILT_IN, *custom_tools])
    return f"No tool or group named {name!r}.{close} %agents tools lists them all."


def expand(names: Iterable[str]) -> tuple[str, ...]:
    tools: list[str] = []
    for name in names:
        if (found := lookup(name)) is None:
            raise InputError(unknown_tool(name))
        tools += found
    return unique(tools)


def declared(listed: Iterable[str] | None, blocked: Iterable[str]) -> set[str]:
    """What an agent's own two lists come to, passing over unknown names."""
    allowed, barred = (
        {tool for name in names for tool in lookup(name) or ()}
        for names in (["default"] if listed is None else listed, blocked)
    )
    return allowed - barred


def compact(tools: Iterable[str]) -> list[str]:
    """The shortest ordinary way to list these tools: whole groups by the group's name."""
    left, names = list(tools), []
    for group, members in _GROUPS.items():
        present = [each for each in members if each in left]
        names += [group] if len(present) == len(members) else present
    return names + [each for each in left if each not in BUILT_IN]
