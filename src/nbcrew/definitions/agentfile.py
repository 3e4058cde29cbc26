"""One file into one agent, and one override on top of an agent."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from nbcrew.definitions import toolnames, values
from nbcrew.definitions.agent import DEFAULTS, Agent, Home
from nbcrew.definitions.document import Document
from nbcrew.definitions.foreign import read_foreign_header
from nbcrew.definitions.header import AGENT_FIELDS, Header, read_header

_PROMPT_KEYS = {"prompt", "systemprompt", "instructions"}


def read_agent(
    document: Document, scope: Home, foreign: bool = False, aliases: Collection[str] = ()
) -> Agent:
    """Never raises: what is wrong with the file is in the agent's `problems`."""
    if foreign:
        header, notices = read_foreign_header(document, AGENT_FIELDS, aliases)
        problems = list(header.faults.values())
    else:
        header = read_header(document, AGENT_FIELDS)
        problems, notices = header.objections()
        problems += tool_problems(header)
    fields: dict[str, Any] = {k: v for k, v in header.fields.items() if v is not None}
    stem = values.slug(re.sub(r"\.(agent|chatmode)$", "", document.path.stem)) or "agent"
    written = fields.get("name", stem)
    fields["name"] = values.slug(written) or stem
    if fields["name"] != written:
        fields.setdefault("title", written)
    body = document.visible_body
    fields.setdefault("description", values.first_sentence(body))
    if not (problems or body or fields["description"]):
        problems.append(header.at("", "It has no instructions. Write them below the header."))
    return Agent(
        **fields,
        instructions=body,
        source=document.path,
        scope=scope,
        problems=tuple(problems),
        notices=tuple(notices),
        project_fields=tuple(fields) if scope == "project" else (),
    )


def tool_problems(header: Header) -> list[str]:
    return [
        header.at(key, toolnames.unknown_tool(name))
        for key in ("tools", "blocked_tools")
        for name in header.fields.get(key) or ()
        if toolnames.lookup(name) is None
    ]


def apply_override(agent: Agent, document: Document, scope: Home) -> Agent:
    """A refused override disables its agent: it may have been written to take something away."""
    header = read_header(document, AGENT_FIELDS)
    prompts = [key for key in header.unknown if values.squash(key) in _PROMPT_KEYS]
    problems = [*header.faults.values(), *tool_problems(header)]
    problems += [message for key, message in header.unknown.items() if key not in prompts]
    fork = f"Fork it instead, with %agents edit {agent.name}."
    if prompts or document.body:
        cause = f"An override can't change the prompt. {fork}"
        problems.append(document.at(prompts[0] if prompts else "", cause))
    if header.fields.pop("name", None) not in (None, agent.name):
        problems.append(header.at("name", f"An override can't rename {agent.name!r}. {fork}"))
    if problems:
        return disable(agent, *problems)

    changes = {k: DEFAULTS[k] if v is None else v for k, v in header.fields.items()}
    others = tuple(name for name in agent.project_fields if name not in changes)
    changed = replace(
        agent,
        **changes,
        overridden={**agent.overridden, **dict.fromkeys(changes, str(document.path))},
        project_fields=others + (tuple(changes) if scope == "project" else ()),
    )
    before, after = (toolnames.declared(a.tools, a.blocked_tools) for a in (agent, changed))
    moves = [
        f"{verb} {', '.join(toolnames.compact(tools))}"
        for verb, tools in (("adds", sorted(after - before)), ("removes", sorted(before - after)))
        if tools
    ]
    if not moves:
        return changed
    notice = f"The override in {document.path.name} {' and '.join(moves)}."
    return replace(changed, notices=(*agent.notices, notice))


def disable(agent: Agent, *problems: str) -> Agent:
    return replace(agent, problems=(*agent.problems, *problems))
