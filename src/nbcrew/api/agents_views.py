"""The subcommands that only look: list, show, tools and graph."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nbcrew.api.agents import Command
from nbcrew.definitions import TOOL_GROUPS, Agent, Catalog, ResolvedTools, custom_tools
from nbcrew.definitions.places import shorten
from nbcrew.definitions.toolnames import compact
from nbcrew.display.listing import Block, Row, Table, Verbatim
from nbcrew.errors import InputError

NO_MODEL = "not set"
_SETTINGS = ("thinking", "max_turns", "max_cost", "max_time", "code_timeout")
_GROUPS = {
    "notebook": "read cells and their outputs",
    "variables": "describe variables",
    "run": "run code on copies of the data, in the confined worker",
    "docs": "read documentation and package versions",
    "files_read": "read the project's files",
    "files_search": "search the project's files",
    "files_write": "change the project's files; asks for `write`",
    "cells": "offer a cell, which you may insert",
    "kernel": "run code on your live variables; asks for `kernel`",
    "shell": "run a command; asks for `shell`",
    "agent": "hand work to other agents",
    "user": "ask you a question, or report progress",
    "review": "run the audit and record findings",
    "skills": "load a skill",
}


@dataclass(frozen=True)
class Resolved:
    """An agent as a run would find it now."""

    agent: Agent
    model: str | None
    model_origin: str
    tools: ResolvedTools
    problems: tuple[str, ...]  # with the notices, which don't disable it

    @property
    def tool_list(self) -> str:
        return ", ".join(compact(self.tools.names)) or "none"

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.agent.name,
            "description": self.agent.description,
            "source": str(self.agent.source) if self.agent.source else None,
            "model": self.model,
            "tools": list(self.tools.names),
            "problems": list(self.problems),
        }


def resolve(catalog: Catalog, agent: Agent) -> Resolved:
    candidates = catalog.chooser.candidates(agent)
    model = ", ".join(each.choice.model for each in candidates) or None
    origin = candidates[0].origin if candidates else ""
    if problems := (*agent.problems, *catalog.settings.problems):
        return Resolved(agent, model, origin, ResolvedTools((), ""), (*problems, *agent.notices))
    tools = catalog.resolve_tools(agent)
    notices = list(tools.notices)
    try:
        usable = [choice.model for choice in catalog.chooser.choices(candidates)]
        if barred := [c.choice.model for c in candidates if c.choice.model not in usable]:
            notices.append(f"`allowed_models` withholds {', '.join(barred)}.")
        model = ", ".join(usable) or None
    except InputError as error:
        notices.append(str(error))
    return Resolved(agent, model, origin, tools, tuple(notices))


def list_command(command: Command) -> None:
    catalog = command.catalog
    agents = [resolve(catalog, agent) for agent in catalog.agents.values()]
    if "--json" in command.flags:
        print(json.dumps([each.to_json() for each in agents], indent=2))
        return
    rows = [
        Row(
            [
                each.agent.name,
                each.agent.description[:160] + "…" * (len(each.agent.description) > 160),
                _source(catalog, each.agent),
                each.model or NO_MODEL,
                each.tool_list if each.agent.enabled else "disabled",
            ],
            [
                catalog.without_folders(p)
                for p in each.problems
                if p not in catalog.settings.problems
            ],
        )
        for each in agents
    ]
    extras = {"Tasks": catalog.tasks(), "Skills": catalog.skills}
    command.show(
        Table(["Agent", "Description", "Source", "Model", "Tools"], rows),
        *(f"{kind}: {', '.join(sorted(names))}" for kind, names in extras.items() if names),
        *(f"No agent can run until this is mended. {p}" for p in catalog.settings.problems),
        *(catalog.without_folders(notice) for notice in catalog.notices),
    )


def show_command(command: Command) -> None:
    catalog, settings = command.catalog, command.catalog.settings
    agent = catalog.find(command.argument)
    found = resolve(catalog, agent)
    if "--json" in command.flags:
        print(json.dumps(found.to_json() | {"instructions": agent.instructions}, indent=2))
        return
    models = ", ".join(str(each.choice) for each in catalog.chooser.candidates(agent))
    facts = [
        (key, getattr(agent, key), agent.origin_of(key))
        for key in ("name", "title", "description", "color", "icon")
    ]
    facts += [
        ("model", models or NO_MODEL, found.model_origin),
        ("tools", ", ".join(found.tools.names) or "none", found.tools.origin),
        ("delegates", ", ".join(_delegates(catalog, found)), agent.origin_of("delegates")),
        ("skills", ", ".join(s.name for s in catalog.skills_of(agent)), agent.origin_of("skills")),
        (
            "mcp_servers",
            ", ".join(s.name for s in agent.mcp_servers),
            agent.origin_of("mcp_servers"),
        ),
    ]
    for key in _SETTINGS:
        if getattr(agent, key) is not None:
            facts.append((key, getattr(agent, key), agent.origin_of(key)))
        elif (value := getattr(settings, key)) is not None:
            setter = next(each for each in settings.having(key) if each.fields[key] == value)
            facts.append((key, value, setter.origin_of(key)))
    rows = [
        Row([key, str(value), catalog.without_folders(origin)])
        for key, value, origin in facts
        if value not in (None, "")
    ]
    blocks: list[Block] = [Table(["Field", "Value", "From"], rows)]
    blocks += [catalog.without_folders(problem) for problem in found.problems]
    prompts = [(agent.origin_of("instructions"), "Instructions", agent.instructions)]
    prompts += [
        (str(layer.document.path), "Standing instructions", layer.document.visible_body)
        for layer in reversed(settings.layers)
        if layer.document
    ]
    blocks += [
        Verbatim(catalog.without_folders(f"{k}, from {at}"), text)
        for at, k, text in prompts
        if text
    ]
    command.show(*blocks, "A run with --dry-run shows the whole request.")


def tools_command(command: Command) -> None:
    rows = [Row([name, ", ".join(TOOL_GROUPS[name]), does]) for name, does in _GROUPS.items()]
    rows += [
        Row([name, ", ".join(compact(TOOL_GROUPS[name])), does])
        for name, does in (("files", "all three"), ("default", "with no `tools` field"))
    ]
    rows.append(Row(["all", "every tool, with your own", "includes `kernel` and `shell`"]))
    rows += [Row([n, n, getattr(tool, "description", "")]) for n, tool in custom_tools.items()]
    ceiling = command.catalog.settings.allowed_tools
    limit = [] if ceiling is None else [f"`allowed_tools`: {', '.join(compact(ceiling)) or 'none'}"]
    command.show(Table(["Group", "Tools", "What it lets an agent do"], rows), *limit)


def graph_command(command: Command) -> None:
    from nbcrew.definitions.editing import write_file
    from nbcrew.display.graph import Node, graph_svg

    catalog = command.catalog
    nodes = [
        Node(
            each.agent.name,
            each.agent.title or "",
            each.agent.description,
            each.model or NO_MODEL,
            each.tool_list,
            _delegates(catalog, each),
            each.agent.color,
            catalog.without_folders(" ".join(each.agent.problems)),
        )
        for each in (resolve(catalog, agent) for agent in catalog.agents.values())
    ]
    svg = graph_svg(nodes)
    if command.argument:
        if not command.argument.lower().endswith(".svg"):
            raise InputError(f"The graph is an SVG. End {command.argument!r} with .svg.")
        command.show(f"Saved {write_file(Path(command.argument).expanduser(), svg)}.")
    elif command.host.rich:
        from base64 import b64encode

        from IPython.display import display

        # As an image, since an untrusted notebook doesn't draw SVG outputs.
        edges = [f"{n.name} -> {', '.join(n.delegates)}" for n in nodes if n.delegates]
        source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
        html = f'<img alt="Who may delegate to whom" src="{source}">'
        display({"image/svg+xml": svg, "text/html": html, "text/plain": "\n".join(edges)}, raw=True)
    else:
        print(svg.encode("ascii", "xmlcharrefreplace").decode())  # whatever the pipe's encoding


def _delegates(catalog: Catalog, found: Resolved) -> tuple[str, ...]:
    return catalog.delegates_of(found.agent) if "delegate" in found.tools.names else ()


def _source(catalog: Catalog, agent: Agent) -> str:
    in_project = agent.source and agent.scope == "project"
    base = shorten(agent.source, catalog.project) if agent.source and in_project else agent.scope
    return " + ".join([base, *sorted({Path(each).name for each in agent.overridden.values()})])
