"""Making, changing and resetting agent files. Nothing is written until it reads back clean."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from nbcrew.definitions import places, values
from nbcrew.definitions.agent import Agent, Home
from nbcrew.definitions.agentfile import apply_override, read_agent
from nbcrew.definitions.catalog import Catalog
from nbcrew.definitions.discovery import check_references
from nbcrew.definitions.document import (
    WHOLE_FILE,
    YAML_SUFFIXES,
    parse_document,
    read_document,
    render_document,
)
from nbcrew.definitions.rewriting import comments_in, rewritten
from nbcrew.errors import InputError
from nbcrew.files import decode, read_text, write_atomically

Mode = Literal["edit", "tweak", "fork"]


def agents_folder(catalog: Catalog, for_user: bool = False) -> Path:
    return (catalog.home if for_user else catalog.project) / "agents"


def write_file(path: Path, text: str) -> Path:
    """A file that exists keeps its line ends, and a link stays a link."""
    try:
        if path.is_file() and "\r\n" in decode(path.read_bytes(), str(path))[0]:
            text = text.replace("\n", "\r\n")
        write_atomically(path.resolve() if path.is_file() else path, text.encode())
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}. Check the folder.") from None
    return path


def files_named(folder: Path, name: str) -> list[Path]:
    paths = (folder / f"{name}{suffix}" for suffix in (".md", *YAML_SUFFIXES))
    return [path for path in paths if os.path.lexists(path)]


def new_agent(catalog: Catalog, name: str, for_user: bool = False) -> Path:
    if values.slug(name) != name or not name or not places.is_definition(name):
        raise InputError(f"An agent can't be called {name!r}. Use letters, digits, `_` and `-`.")
    folder = agents_folder(catalog, for_user)
    if name in catalog.agents or files_named(folder, name):
        raise InputError(f"{name!r} exists already. Change it with %agents edit {name}.")
    template = read_text(places.BUNDLED / "new_agent.md")
    return write_file(folder / f"{name}.md", template.replace("NAME", name))


def modes_for(catalog: Catalog, agent: Agent) -> tuple[Mode, ...]:
    if agent.source is None:
        return ("tweak",)
    if agent.source.suffix in YAML_SUFFIXES or agent.source.name == "nbcrew.md":
        raise InputError(agent.problems[0])  # an override of nothing
    return ("edit",) if _is_own(catalog, agent) else ("tweak", "fork")


def draft_of(catalog: Catalog, agent: Agent) -> Agent:
    """What the form starts from: for the user's own file, that file with its hidden notes."""
    if not (agent.source and _is_own(catalog, agent)):
        return agent
    document = read_document(agent.source)
    if WHOLE_FILE in document.faults:
        raise InputError(agent.problems[0])
    return replace(read_agent(document, agent.scope), instructions=document.body)


def save(
    catalog: Catalog, agent: Agent, changes: Mapping[str, Any], mode: Mode, for_user: bool = False
) -> Path:
    """Write the changed fields: into the agent's file, a `NAME.yml`, or a full copy."""
    folder = agents_folder(catalog, for_user)
    if for_user and agent.scope == "project" and mode != "edit":
        raise InputError(f"The project's {agent.name!r} would outrank yours. Save it there.")
    # In the user's folder they would count as the user's own, in every project and with no trust.
    if for_user and mode == "fork" and (theirs := sorted({*agent.project_fields} - {*changes})):
        raise InputError(
            f"The copy would take this project's {', '.join(theirs)} into your own folder. "
            "Save it in the project, or fork it from another folder."
        )
    if mode == "tweak":
        return _tweak(catalog, agent, changes, folder)
    changed = replace(agent, **changes)
    path = agent.source if mode == "edit" and agent.source else folder / f"{changed.name}.md"
    taken = changed.name != agent.name and changed.name in catalog.agents
    if taken or (mode == "fork" and os.path.lexists(path)):
        raise InputError(f"{changed.name!r} exists already. Choose another name.")
    if values.slug(changed.name) != changed.name or not changed.name:
        raise InputError("The name should be letters, digits, `_` and `-`.")
    if not (changed.description and changed.instructions.strip()):
        raise InputError("An agent needs a description and instructions. Fill in both.")
    tweaks = files_named(folder, changed.name) if mode == "fork" else []
    if mode == "edit":
        text = _edited(path, agent.scope, changes)
    else:
        notes = "".join(f"{note}\n" for each in tweaks for note in comments_in(read_text(each)))
        text = changed.to_markdown().replace("---\n", f"---\n{notes}", 1)
    _check(catalog, read_agent(parse_document(path, text), agent.scope))
    write_file(path, text)
    for tweak in tweaks:  # the fork holds its settings, and the two can't share a folder
        tweak.unlink()
    return path


def files_to_reset(catalog: Catalog, agent: Agent) -> list[Path]:
    """The fork or tweak that stands between this agent and the bundled one."""
    is_fork = _is_own(catalog, agent) and (places.BUNDLED_AGENTS / f"{agent.name}.md").exists()
    for for_user in (False, True):
        folder = agents_folder(catalog, for_user)
        paths = [p for p in files_named(folder, agent.name) if p.suffix in YAML_SUFFIXES]
        if is_fork and agent.source and agent.source.parent == folder:
            paths.append(agent.source)
        if paths:
            return paths
    blocks = set(agent.overridden.values())
    remedy = f"Take its entry out of {min(blocks)}." if blocks else "%agents show says what it is."
    raise InputError(f"{agent.name!r} has no tweak or fork to delete. {remedy}")


def _is_own(catalog: Catalog, agent: Agent) -> bool:
    folders = (agents_folder(catalog), agents_folder(catalog, for_user=True))
    return agent.scope != "bundled" and bool(agent.source and agent.source.parent in folders)


def _edited(path: Path, scope: Home, changes: Mapping[str, Any]) -> str:
    """The file as it is now, with only these changes."""
    before = read_text(path)
    wanted = replace(read_agent(parse_document(path, before), scope), **changes).header()
    fields = [name for name in changes if name != "instructions"]
    text = rewritten(path, before, fields, wanted, changes.get("instructions"))
    got = read_agent(parse_document(path, text), scope).header()
    # A description that isn't written down follows the instructions.
    if any(got.get(name) != wanted.get(name) for name in {*got, *wanted} - {"description"}):
        raise InputError(f"The form can't change this header as it is written. Edit {path}.")
    return text


def _tweak(catalog: Catalog, agent: Agent, changes: Mapping[str, Any], folder: Path) -> Path:
    path = next(iter(files_named(folder, agent.name)), folder / f"{agent.name}.yml")
    if path.suffix == ".md":
        raise InputError(f"An override can't sit beside {path}. Edit that file.")
    # In an override, null puts a field back to its default.
    header = dict.fromkeys(changes) | replace(agent, **changes).header()
    before = read_text(path) if path.exists() else render_document({"name": agent.name})
    text = rewritten(path, before, list(changes), header)
    base = replace(agent, problems=())
    _check(catalog, apply_override(base, parse_document(path, text), "project"))
    return write_file(path, text)


def _check(catalog: Catalog, agent: Agent) -> None:
    for problem in check_references(agent, catalog.known_names(agent.name)).problems:
        raise InputError(problem)
