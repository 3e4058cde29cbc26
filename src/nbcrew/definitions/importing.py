"""Converted copies of other systems' agents and skills. Nothing is overwritten."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Literal

from nbcrew.definitions import places
from nbcrew.definitions.agent import Agent
from nbcrew.definitions.agentfile import read_agent
from nbcrew.definitions.catalog import Catalog
from nbcrew.definitions.discovery import check_references
from nbcrew.definitions.document import read_document
from nbcrew.definitions.editing import agents_folder, files_named, write_file
from nbcrew.definitions.skill import read_skill
from nbcrew.errors import InputError


@dataclass(frozen=True)
class Imported:
    source: Path
    outcome: Literal["imported", "already there", "skipped"]
    target: Path | None = None
    notes: tuple[str, ...] = ()  # what was lost, or why it was skipped


def import_path(catalog: Catalog, path: Path) -> list[Imported]:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    folder = agents_folder(catalog)
    files = places.files_in(path, ".md", deep=True) if path.is_dir() else [path]
    skills = [each for each in files if each.name == "SKILL.md"]
    taken = {skill.parent for skill in skills} | {folder}
    files = [each for each in files if taken.isdisjoint(each.parents)]
    if not (files or skills):
        raise InputError(f"{path} has no Markdown files to import. Name a folder of agent files.")

    aliases = catalog.settings.aliases
    agents = [read_agent(read_document(each), "project", True, aliases) for each in files]
    known = catalog.known_names(*(agent.name for agent in agents if agent.enabled))
    results = [_import_skill(catalog, each) for each in skills]
    known["skills"] += [each.target.name for each in results if each.target]
    # Python's agents outrank any file, so a file of the same name would never be seen.
    names = {
        name: agent.source
        for name, agent in catalog.agents.items()
        if agent.source is None or agent.source.parent == folder
    }
    for source, agent in zip(files, agents, strict=True):
        if agent.problems:
            results.append(Imported(source, "skipped", notes=tuple(agent.problems)))
        else:
            checked = check_references(agent, known, lenient=True)
            results.append(_import_agent(catalog, source, checked, names))
    return sorted(results, key=lambda each: str(each.source))


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}_{number}" for number in count(2))


def _import_agent(
    catalog: Catalog, source: Path, agent: Agent, names: dict[str, Path | None]
) -> Imported:
    folder, notes = agents_folder(catalog), list(agent.notices)
    for name in _numbered(agent.name[:100]):
        target, copy = folder / f"{name}.md", replace(agent, name=name)
        if name not in names and not files_named(folder, name) and places.is_definition(name):
            break
        if names.get(name) == target and _same(read_agent(read_document(target), "project"), copy):
            return Imported(source, "already there", target)
    if name != agent.name:
        notes.append(f"The name {agent.name!r} is taken, so this one is {name!r}.")
    elif name in catalog.agents and catalog.agents[name].source != source:
        notes.append(f"It takes the place of {catalog.agents[name].source}.")
    if agent.tools is None:
        notes.append("It lists no tools, so it has the default ones.")
    if agent.base_url or agent.api_key_env or agent.mcp_servers:
        notes.append("Its address, key or MCP servers wait for %agents trust.")
    # From the body, so that the author's hidden notes stay in the copy.
    write_file(target, replace(copy, instructions=read_document(source).body).to_markdown())
    names[name] = target
    return Imported(source, "imported", target, tuple(notes))


def _same(one: Agent, other: Agent) -> bool:
    return one.to_markdown() == other.to_markdown()


def _import_skill(catalog: Catalog, source: Path) -> Imported:
    try:
        skill = read_skill(source)
    except InputError as error:
        return Imported(source, "skipped", notes=(str(error),))
    target = catalog.project / "skills" / skill.name
    if os.path.lexists(target):
        if read_document(target / "SKILL.md").visible_body == skill.body:
            return Imported(source, "already there", target)
        return Imported(source, "skipped", notes=(f"{target} exists. Rename one of the skills.",))

    def left_out(folder: str, names: list[str]) -> list[str]:
        paths = {name: Path(folder, name) for name in names}
        return [n for n, p in paths.items() if n[0] == "." or p.is_symlink() or p == target.parent]

    try:
        shutil.copytree(skill.folder, target, ignore=left_out, copy_function=shutil.copyfile)
        for root, _, _ in os.walk(target):
            Path(root).chmod(0o755)  # the source may be read-only
    except OSError as error:
        return Imported(source, "skipped", notes=(f"It could not be copied: {error}",))
    extra = [key for key in read_document(source).fields if key not in ("name", "description")]
    notes = (f"These fields have no effect here: {', '.join(extra)}.",) if extra else ()
    return Imported(source, "imported", target, notes)
