"""All that a project defines, and the answers that a run needs from it."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from nbcrew.definitions import discovery, grants, places, toolnames
from nbcrew.definitions.agent import Agent, Home
from nbcrew.definitions.agentfile import apply_override
from nbcrew.definitions.choosing import Candidate, Chooser
from nbcrew.definitions.consent import Consent
from nbcrew.definitions.grants import LEAD, ResolvedTools
from nbcrew.definitions.modelnames import ModelChoice
from nbcrew.definitions.servers import McpServer
from nbcrew.definitions.settings import Settings, load_settings
from nbcrew.definitions.skill import Skill, load_skills
from nbcrew.definitions.task import Task, read_task
from nbcrew.definitions.values import slug, unique
from nbcrew.errors import InputError, did_you_mean


@dataclass(frozen=True, repr=False)
class Catalog:
    folder: Path
    project: Path
    home: Path
    settings: Settings
    agents: Mapping[str, Agent]  # disabled ones too
    skills: Mapping[str, Skill]
    consent: Consent
    skill_notices: tuple[str, ...] = ()

    @cached_property
    def notices(self) -> tuple[str, ...]:
        """About the project as a whole. Each agent's are in `resolve_tools`."""
        addresses = [each.request for each in self.chooser.project_candidates() if each.request]
        waiting = [
            f"This project asks to {request}. That waits for %agents trust."
            for request in unique([*self.settings.requests, *addresses])
            if not self.consent.trusts(request)
        ]
        return (*self.settings.notices, *self.skill_notices, *waiting)

    @property
    def chooser(self) -> Chooser:
        return Chooser(self.settings, self.consent)

    def find(self, name: str) -> Agent:
        """The agent of that name, even if it is disabled."""
        if name not in self.agents:
            close = did_you_mean(name, self.agents)
            raise InputError(f"No agent named {name!r}.{close} %agents lists them all.")
        return self.agents[name]

    def agent(self, name: str | Agent) -> Agent:
        """An agent that can run. One made in Python gets the settings' overrides for its name."""
        self._check_settings()
        agent = self.find(name) if isinstance(name, str) else self._adopt(name)
        if agent.problems:
            raise InputError(f"The agent {agent.name!r} is disabled. {agent.problems[0]}")
        return self._within_cost(agent)

    def known_names(self, *new_agents: str) -> dict[str, list[str]]:
        """What an agent's `delegates` and `skills` may name."""
        return {"delegates": [*self.agents, *new_agents], "skills": list(self.skills)}

    def delegates_of(self, agent: Agent) -> tuple[str, ...]:
        everyone = agent.name == LEAD and not agent.delegates
        names = [name for name in self.agents if name != LEAD] if everyone else agent.delegates
        return tuple(name for name in names if name in self.agents and self.agents[name].enabled)

    def resolve_tools(
        self, agent: Agent, requested: Sequence[str] | None = None, allow: Collection[str] = ()
    ) -> ResolvedTools:
        has_skills = bool(self.skills_of(agent))
        tools = grants.resolve_tools(agent, self.settings, requested, allow, has_skills)
        notices = (*agent.notices, *tools.notices, *self._servers(agent)[1])
        return replace(tools, notices=notices)

    def expand_tools(self, names: Iterable[str]) -> tuple[str, ...]:
        return toolnames.expand(names)

    def skills_of(self, agent: Agent) -> tuple[Skill, ...]:
        if agent.skills is None:
            return () if agent.tools == () else tuple(self.skills.values())
        return tuple(self.skills[name] for name in agent.skills if name in self.skills)

    def servers_of(self, agent: Agent) -> tuple[McpServer, ...]:
        return tuple(server.with_environment() for server in self._servers(agent)[0])

    def model_choices(
        self,
        agent: Agent,
        requested: str | None = None,
        subagent: bool = False,
        parent: ModelChoice | None = None,
    ) -> tuple[ModelChoice, ...]:
        """In order of preference. With no model or `subagent_model`, a subagent takes `parent`."""
        self._check_settings()
        return self.chooser.choices(self.chooser.candidates(agent, requested, subagent, parent))

    def permits_model(self, model: str) -> bool:
        return self.chooser.permits(model)

    def remember_model(self, choice: ModelChoice, as_default: bool = False) -> None:
        self.consent.remember(choice, as_default)

    def tasks(self) -> dict[str, Path]:
        folders = [places.BUNDLED, self.home, *reversed(places.project_roots(self.project))]
        return {p.stem: p for each in folders for p in places.files_in(each / "tasks", ".md")}

    def task(self, name_or_path: str | Path) -> Task:
        self._check_settings()
        path, name = self.folder / Path(name_or_path).expanduser(), str(name_or_path)
        if not path.is_file():
            tasks = self.tasks()
            if name.removesuffix(".md") not in tasks:
                raise InputError(
                    f"No task or file named {name!r}.{did_you_mean(name, tasks)} "
                    f"The tasks are: {', '.join(sorted(tasks))}."
                )
            path = tasks[name.removesuffix(".md")]
        owners: dict[Path, Home] = {places.BUNDLED: "bundled", self.home: "user"}
        return read_task(path, owners.get(path.resolve().parent.parent, "project"))

    def protects(self, path: Path) -> bool:
        """Whether writing here would change an agent, a task, a skill or the settings."""
        path = (self.folder / path).resolve()
        guarded = [self.home, places.BUNDLED, places.BUNDLED_AGENTS, *self.settings.skill_paths]
        for root in places.project_roots(self.project):
            guarded += [root / kind for kind in ("agents", "tasks", "skills")]
        # What a link points to is as much the definition as the link.
        guarded += [self.project / "nbcrew.md", self.project / "btw.md"]
        guarded += [agent.source for agent in self.agents.values() if agent.source]
        # Lower case, for file systems that ignore it. A new nbcrew.md would start a new project.
        lower = Path(str(path).lower())
        return lower.name in ("nbcrew.md", "btw.md") or any(
            lower.is_relative_to(str(each.resolve()).lower()) for each in guarded
        )

    def without_folders(self, text: str) -> str:
        """Text with short paths, for a card that may be shared: whole ones name the user."""
        folders = {places.BUNDLED_AGENTS: "the bundled ", places.BUNDLED: "the bundled "}
        for folder, short in {**folders, self.home: "your own ", self.project: ""}.items():
            if folder.name:  # only from a path's start: /data is not the end of /mnt/data
                text = re.sub(rf"(?<![\w./-]){re.escape(f'{folder}{os.sep}')}", short, text)
        return text

    def requests(self, tasks: Iterable[Task] = ()) -> tuple[tuple[str, ...], list[ModelChoice]]:
        """All that the project asks to be trusted with, and the other models that it names."""
        agents = [*self.agents.values(), *(task.agent for task in tasks)]
        for path in self.tasks().values():
            with suppress(InputError):
                agents.append(self.task(path).agent)
        candidates: list[Candidate] = self.chooser.project_candidates()
        servers = [
            str(server)
            for layer in self.settings.having("mcp_servers")
            for server in layer.fields["mcp_servers"]
            if layer.scope == "project" and not server.is_reference
        ]
        for agent in (each for each in agents if each.enabled):
            candidates += self.chooser.candidates(agent)
            candidates += self.chooser.candidates(agent, subagent=True)
            servers += [request for _, request in self._declared_servers(agent) if request]
        addresses = [each.request for each in candidates if each.request]
        models = {c.choice: None for c in candidates if not self.chooser.confirmed(c)}
        return unique([*self.settings.requests, *addresses, *servers]), list(models)

    def _within_cost(self, agent: Agent) -> Agent:
        """An agent's own limit beats the settings, but a project's agent can't raise the user's."""
        own = [layer for layer in self.settings.having("max_cost") if layer.scope != "project"]
        if not (own and agent.max_cost and "max_cost" in agent.project_fields):
            return agent
        if agent.max_cost <= (most := own[0].fields["max_cost"]):
            return agent
        notice = f"The project's `max_cost` for {agent.name} is above yours, so yours applies."
        return replace(agent, max_cost=most, notices=(*agent.notices, notice))

    def _check_settings(self) -> None:
        for problem in self.settings.problems:
            raise InputError(problem)

    def _adopt(self, agent: Agent) -> Agent:
        if agent.scope != "python" or agent.overridden:
            return agent
        scope: Home
        for scope in ("user", "project"):
            for name, document in discovery.override_blocks(self.settings, scope):
                agent = apply_override(agent, document, scope) if name == agent.name else agent
        return discovery.check_references(agent, self.known_names(agent.name))

    def _declared_servers(self, agent: Agent) -> list[tuple[McpServer, str]]:
        """Each server, with what the user must trust before it starts, if anything."""
        shared = {
            server.name: (server, str(server) if layer.scope == "project" else "")
            for layer in reversed(self.settings.having("mcp_servers"))
            for server in layer.fields["mcp_servers"]
            if not server.is_reference
        }
        if agent.name == LEAD and not agent.mcp_servers:
            return list(shared.values())
        by_project = "mcp_servers" in agent.project_fields
        declared = []
        for server in agent.mcp_servers:
            request = str(server) if by_project else ""
            if server.is_reference:
                server, request = shared.get(server.name, (server, ""))
                if by_project and not (request or server.is_reference):
                    request = f"use your MCP server {server.name!r}"
            declared.append((server, request))
        return declared

    def _servers(self, agent: Agent) -> tuple[list[McpServer], list[str]]:
        """The servers that may start, and why the others may not."""
        servers, notices, ceiling = [], [], self.settings.allowed_tools
        for server, request in self._declared_servers(agent):
            if server.is_reference:
                notices.append(f"No MCP server named {server.name!r}. Define it in nbcrew.md.")
            elif ceiling is not None and "mcp" not in ceiling:
                notices.append(f"`allowed_tools` withholds the MCP server {server.name!r}.")
            elif request and not self.consent.trusts(request):
                notices.append(f"The MCP server {server.name!r} waits for %agents trust.")
            else:
                servers.append(server)
        return servers, notices


def load_catalog(folder: Path) -> Catalog:
    """Read the project that holds `folder`. Files that haven't changed aren't parsed again."""
    project, home = places.find_project(folder), places.user_folder()
    consent = Consent(home, project)
    settings = load_settings(project, home, consent)
    roots = [*places.project_roots(project), home]
    skills, notices = load_skills([*(root / "skills" for root in roots), *settings.skill_paths])
    found = discovery.find_agents(project, home, settings)
    known = {"delegates": found.keys(), "skills": skills.keys()}
    agents = {name: discovery.check_references(agent, known) for name, agent in found.items()}
    return Catalog(folder, project, home, settings, agents, skills, consent, tuple(notices))


def register(*agents: Agent) -> None:
    """Make agents available by name, above any file. If one is invalid, none is registered."""
    for agent in agents:
        if not isinstance(agent, Agent):
            raise InputError(
                f"register takes agents, not a {type(agent).__name__}. Use Agent(...)."
            )
    catalog, names = load_catalog(Path.cwd()), [agent.name for agent in agents]
    known = catalog.known_names(*names)
    problems: list[str] = []
    for agent in agents:
        causes = [
            toolnames.unknown_tool(name)
            for name in (*(agent.tools or ()), *agent.blocked_tools)
            if toolnames.lookup(name) is None
        ]
        if not agent.name or slug(agent.name) != agent.name:
            causes.append("Its name should be letters, digits, `_` and `-`.")
        if not agent.description:
            causes.append("It has no description. Add one: other agents choose it by that.")
        if names.count(agent.name) > 1:
            causes.append("Its name is used twice. Rename one.")
        problems += [f"The agent {agent.name!r}: {cause}" for cause in causes]
        problems += discovery.check_references(agent, known).problems
    if problems:
        raise InputError("\n".join(unique(problems)))
    discovery.registered.update(zip(names, agents, strict=True))
