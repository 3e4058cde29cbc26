"""What an agent is told before its first turn, and the tools that it gets."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from nbcrew.context import describe
from nbcrew.context.sketch import sketch
from nbcrew.errors import InputError
from nbcrew.events import Output
from nbcrew.files import read_prompt
from nbcrew.models import Request
from nbcrew.runtime.job import Job
from nbcrew.tools import toolbox

MAX_DEPTH = 3  # levels of delegation below the run that the user started

prompt = partial(read_prompt, "nbcrew.runtime")


@dataclass(frozen=True)
class Kit:
    names: tuple[str, ...]
    origin: str


def choose_tools(job: Job, small_model: bool, at_most: Collection[str] | None) -> Kit:
    tree = job.tree
    # Approvals bind the whole tree, but --tools and --allow give tools only to the named agent.
    requested, allow = (None, ()) if job.delegated else (tree.options.tools, tree.options.allow)
    resolved = tree.catalog.resolve_tools(job.agent, requested, allow)
    for notice in resolved.notices:
        job.notice(notice)
    withheld: dict[str, list[str]] = {}
    kept: list[str] = []
    crowded = small_model and "run_python" in resolved.names and requested is None
    for name in resolved.names:
        why = tree.withheld.get(name)
        if tree.share == "schema" and name not in toolbox.VALUE_FREE:
            why = "they could return values, and only the schema is shared"
        elif at_most is not None and name not in at_most:
            why = "the agent that handed out this task doesn't have them"
        elif name in toolbox.DELEGATING and depth(job) >= MAX_DEPTH:
            why = f"delegation goes {MAX_DEPTH} levels deep"
        elif not why and crowded and name in toolbox.CONVENIENCES:
            continue
        (withheld.setdefault(why, []) if why else kept).append(name)
    for why, names in withheld.items():
        job.notice(f"Tools withheld, since {why}: {', '.join(names)}.")
    origin = tree.catalog.without_folders(resolved.origin)
    return Kit(tuple(kept), f"{origin}, thinned for a small model" if crowded else origin)


def depth(job: Job) -> int:
    return sum(each.delegated for each in job.lineage())


def system_prompt(job: Job, tools: Collection[str], small_model: bool) -> str:
    catalog = job.tree.catalog
    parts = [prompt("preamble_small" if small_model else "preamble")]
    if "run_python" in tools and not small_model:
        parts.append(prompt("worker"))
    if job.tree.share == "schema":
        if prompt("task_values") in job.agent.instructions:
            raise InputError(
                f"{job.agent.name}'s instructions hold values. Make it with --share schema too."
            )
        parts.append(prompt("schema_only"))
    parts.append(job.agent.instructions)
    if "delegate" in tools:
        others = [catalog.agents.get(name) for name in catalog.delegates_of(job.agent)]
        listed = "".join(f"\n- {each.name}: {each.description}" for each in others if each)
        parts.append(prompt("delegates") + listed)
    if "load_skill" in tools and (skills := catalog.skills_of(job.agent)):
        listed = "".join(f"\n- {each.name}: {each.description}" for each in skills)
        parts.append(prompt("skills") + listed)
    if catalog.settings.instructions:
        parts.append(f"Standing instructions from the user:\n{catalog.settings.instructions}")
    return "\n\n".join(part.strip() for part in parts if part.strip())


def put_task_last(job: Job) -> None:
    """A small model overlooks a task in its instructions, the more so above a table's rows."""
    job.task = job.tree.mask(job.agent.instructions.partition(prompt("task_values"))[0].strip())
    job.agent = replace(job.agent, instructions="")
    for name, value in job.handed.variables.items():
        job.handed.pieces.setdefault(name, Output(describe(value, job.tree.share)))


def sketches(job: Job) -> dict[str, Output]:
    """The tables handed to `job`, in the few words that suit a small model."""
    handed = job.handed
    shown = {name: value for name, value in handed.variables.items() if name in handed.pieces}
    return {name: Output(text) for name, each in shown.items() if (text := sketch(each, job.task))}


def opening(task: str, pieces: dict[str, Output]) -> str:
    """The first message. The task comes last, where a model attends to it most."""
    shown = [f"<context name={json.dumps(k)}>\n{v.text}\n</context>" for k, v in pieces.items()]
    return "\n\n".join([*shown, task or prompt("usual_job")])


def preview(model: str, request: Request) -> str:
    """A request as the Markdown that `--dry-run` shows."""
    parts = [f"[system]\n{request.system}"]
    for message in request.messages:
        extras = [f"({call.name} {json.dumps(call.arguments)})" for call in message.calls]
        extras += [f"(an image, {image.mime})" for image in message.images]
        parts.append("\n".join([f"[{message.role}]", message.text, *extras]))
    for tool in request.tools:
        parts.append(f"[tool {tool.name}]\n{tool.description}\n{json.dumps(tool.parameters)}")
    text, fence = "\n\n".join(parts), "```"
    while fence in text:
        fence += "`"
    return f"Nothing was sent. This is the request for `{model}`:\n\n{fence}text\n{text}\n{fence}"
