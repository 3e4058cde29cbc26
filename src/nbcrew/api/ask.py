"""`nbcrew.ask` and `nbcrew.ask_async`."""

from collections.abc import Coroutine, Sequence
from typing import Any

from nbcrew.api.handing import callers_variables, from_objects
from nbcrew.api.launch import Call, launch
from nbcrew.api.run import Run
from nbcrew.definitions import Agent
from nbcrew.errors import InputError
from nbcrew.runtime.options import Options

Who = str | Agent | Sequence[str | Agent]


def ask(agent: Who, task: str = "", *context: object, **options: Any) -> Run:
    """Hand `task` to an agent, or to several side by side, and wait for the answer.

    `context` is objects, paths and earlier Runs. `options` are those of `%%agent`, with
    underscores, and `continue_` for `--continue`.
    """
    return launch(call_of(agent, task, context, options))._settle()


def ask_async(
    agent: Who, task: str = "", *context: object, **options: Any
) -> Coroutine[Any, Any, Run]:
    """`ask`, to be awaited."""
    # Not `async def`: the context's names must be read while the caller's frame is at hand.
    call = call_of(agent, task, context, options)

    async def run() -> Run:
        return await launch(call)._settle_async()

    return run()


def call_of(agent: Who, task: str, context: Sequence[object], options: dict[str, Any]) -> Call:
    if not isinstance(task, str):
        raise InputError(f"The task is a {type(task).__name__}. Give the agent, a task, then data.")
    if isinstance(agent, str):
        agent = [name.strip() for name in agent.split(",")]
    agents = [agent] if isinstance(agent, Agent) else list(agent)
    return Call(
        agents, task, from_objects(context, callers_variables()), Options.checked(**options)
    )
