"""`nbcrew.task`: a task file, filled in and run in one of four modes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nbcrew.api.chat import chat
from nbcrew.api.handing import Named, callers_variables, from_objects
from nbcrew.api.launch import Call, launch
from nbcrew.api.run import Run
from nbcrew.context import describe
from nbcrew.definitions import Agent, load_catalog
from nbcrew.errors import InputError
from nbcrew.host import Host, current_host
from nbcrew.runtime.briefing import prompt
from nbcrew.runtime.options import LIMITS, Options
from nbcrew.tools import toolbox
from nbcrew.tools.scope import Scope
from nbcrew.tools.tool import Tool, from_function

MODES = ("app", "console", "client", "tool")


def task(
    path: str | Path,
    *context: object,
    variables: Mapping[str, object] | None = None,
    mode: str = "app",
    **options: Any,
) -> Run | Agent | Tool | None:
    """Run a task file as a card (`app`) or a chat (`console`); or return it as an Agent
    (`client`) or as a tool (`tool`)."""
    named = from_objects(context, callers_variables())
    return run_task(path, named, variables or {}, mode, Options.checked(**options), current_host())


def run_task(
    path: str | Path,
    context: Sequence[Named],
    variables: Mapping[str, object],
    mode: str,
    options: Options,
    host: Host,
) -> Run | Agent | Tool | None:
    if mode not in MODES:
        raise InputError(f"mode can't be {mode!r}. Use {', '.join(MODES)}.")
    catalog = load_catalog(host.folder)
    file = catalog.task(path)
    share = options.share or catalog.settings.share or "values"
    objects = {
        each.name.replace(".", "_"): each.value
        for each in context
        if mode in ("client", "tool") or not isinstance(each.value, Run | Path)
    }
    described = [f"`{name}`:\n{describe(value, share)}" for name, value in objects.items()]
    if described and share == "values":
        described.insert(0, prompt("task_values"))
    instructions = "\n\n".join([file.fill(variables), *described])
    agent = replace(file.agent, instructions=instructions, description=file.describe(variables))
    if mode in ("app", "console"):
        call = Call([agent], prompt("task"), context, options, host=host, described=True)
        return launch(call)._settle() if mode == "app" else chat(call)

    agent = _with_options(agent, options, mode)
    return agent if mode == "client" else _as_tool(agent, objects)


def _with_options(agent: Agent, options: Options, mode: str) -> Agent:
    """An option that no agent can hold is refused: `only`, ignored, would send what it keeps."""
    given = {k: v for k, v in vars(options).items() if v != getattr(Options, k)}
    if mode == "client":
        given.pop("share", None)  # it has settled how the instructions describe the context
    if refused := sorted(given.keys() - {"model", "tools", "thinking", *LIMITS}):
        flag = f"--{refused[0].rstrip('_').replace('_', '-')}"
        raise InputError(f"{flag} can't hold in {mode} mode. Give it to the run that uses this.")
    if options.model:
        given["model"] = (options.model,)
    return replace(agent, **given)


def _as_tool(agent: Agent, objects: Mapping[str, object]) -> Tool:
    agent = replace(agent, instructions=f"{agent.instructions}\n\n{prompt('task_as_tool')}")
    usual = prompt("task")

    async def run(scope: Scope, prompt: str | None = None) -> str:
        """Run the task.

        Args:
            prompt: Further instructions.
        """
        return await scope.consult(agent, prompt or usual, objects)

    name = re.sub(r"[^a-zA-Z0-9_-]", "_", agent.name)
    tool = replace(from_function(run), name=name, description=agent.description or f"Run {name}.")
    toolbox.add(tool)
    return tool
