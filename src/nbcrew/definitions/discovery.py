"""Every agent that a project can see: files by precedence, then Python's, then overrides."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from nbcrew.definitions import places
from nbcrew.definitions.agent import Agent, Home
from nbcrew.definitions.agentfile import apply_override, disable, read_agent
from nbcrew.definitions.document import WHOLE_FILE, YAML_SUFFIXES, Document, read_document
from nbcrew.definitions.layers import Layer
from nbcrew.definitions.settings import Settings
from nbcrew.definitions.toolnames import custom_tools
from nbcrew.errors import did_you_mean

registered: dict[str, Agent] = {}


def find_agents(project: Path, home: Path, settings: Settings) -> dict[str, Agent]:
    own: list[tuple[Home, Path]] = [("user", home / "agents"), ("project", project / "agents")]
    if project == home:
        own.pop()
    aliases = frozenset(settings.aliases)
    agents = _in_folder(places.BUNDLED_AGENTS, "bundled") | _in_folder(own[0][1], "user")
    for system in reversed(places.OTHER_SYSTEMS):
        agents |= _in_folder(project / system / "agents", "project", aliases)
    for scope, folder in own[1:]:
        if folder != places.BUNDLED_AGENTS:  # as it is in nbcrew's own repository
            agents |= _in_folder(folder, scope)
    agents |= registered
    for scope, folder in own:
        for path in places.files_in(folder, *YAML_SUFFIXES):
            _override(agents, path.stem, read_document(path), scope)
        for name, document in override_blocks(settings, scope):
            # The user's block serves every project, and not every project has the agent.
            if name in agents or scope == "project":
                _override(agents, name, document, scope)
    return dict(sorted(agents.items()))


def override_blocks(settings: Settings, scope: Home) -> Iterator[tuple[str, Document]]:
    """Each entry of an `agents:` block, as if it were a file of its own."""
    for layer in settings.having("agents"):
        if layer.scope == scope:
            yield from ((name, _block(layer, name)) for name in layer.fields["agents"])


def _block(layer: Layer, name: str) -> Document:
    assert layer.document is not None
    path, fields = layer.document.path, layer.fields["agents"][name] or {}
    line = layer.document.lines.get("agents") or layer.document.lines.get("nodes", 1)
    if not isinstance(fields, dict):
        fault = f"The entry for {name!r} should be `field: value` pairs. Indent them under it."
        return Document(path, lines={WHOLE_FILE: line}, faults={WHOLE_FILE: fault})
    return Document(path, fields, lines=dict.fromkeys([WHOLE_FILE, *fields], line))


def _in_folder(
    folder: Path, scope: Home, aliases: frozenset[str] | None = None
) -> dict[str, Agent]:
    """`aliases` is given for another system's folder, whose files name models without providers."""
    agents: dict[str, Agent] = {}
    custom = frozenset(custom_tools)
    for path in places.files_in(folder, ".md", deep=aliases is not None):
        document = read_document(path)
        agent = _read(document, scope, aliases, custom)
        if twin := agents.get(agent.name):
            cause = f"The name {agent.name!r} is a duplicate of {twin.source}. Rename one."
            agent = disable(twin, document.at("name", cause))
        agents[agent.name] = agent
    return agents


@lru_cache(maxsize=4096)
def _read(
    document: Document, scope: Home, aliases: frozenset[str] | None, custom: frozenset[str]
) -> Agent:
    # `custom` is only part of the key: defining a tool can mend a file that names it.
    return read_agent(document, scope, aliases is not None, aliases or ())


def _override(agents: dict[str, Agent], name: str, document: Document, scope: Home) -> None:
    path, agent = document.path, agents.get(name)
    if agent is None:
        close = did_you_mean(name, agents) or " Define it in a .md file first."
        problem = document.at("", f"There is no agent named {name!r} to override.{close}")
        agents[name] = Agent(name, source=path, scope=scope, problems=(problem,))
    elif path.suffix != ".md" and agent.source and agent.source.parent == path.parent:
        cause = f"An override can't sit beside {agent.source.name}. Keep one of the two."
        agents[name] = disable(agent, document.at("", cause))
    elif scope == "project" or agent.scope != "project":
        agents[name] = apply_override(agent, document, scope)


def check_references(
    agent: Agent, known: Mapping[str, Collection[str]], lenient: bool = False
) -> Agent:
    """Disable an agent that names a delegate or skill that doesn't exist.

    Another system's file only loses the name.
    """
    for key, names in known.items():
        listed = getattr(agent, key) or ()
        for name in (each for each in listed if each not in names):
            cause = f"`{key}` names {name!r}, which doesn't exist.{did_you_mean(name, names)}"
            if lenient or (_is_foreign(agent) and key not in agent.overridden):
                kept: dict[str, Any] = {
                    key: tuple(each for each in getattr(agent, key) if each != name)
                }
                agent = replace(agent, **kept, notices=(*agent.notices, cause))
            elif (origin := agent.origin_of(key)) == "Python":
                agent = disable(agent, f"The agent {agent.name!r}: {cause}")
            else:
                agent = disable(agent, read_document(Path(origin)).at(key, cause))
    return agent


def _is_foreign(agent: Agent) -> bool:
    return agent.source is not None and any(
        system in places.OTHER_SYSTEMS and kind == "agents"
        for system, kind in pairwise(agent.source.parts)
    )
