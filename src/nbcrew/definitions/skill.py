"""Skills: procedures that cost one line of the prompt until an agent loads them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from nbcrew.definitions import values
from nbcrew.definitions.document import read_document
from nbcrew.definitions.header import read_header
from nbcrew.errors import InputError


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    folder: Path


def read_skill(path: Path) -> Skill:
    """Other systems' fields, such as `allowed-tools`, are ignored: a skill grants nothing."""
    document = read_document(path)
    header = read_header(document, {"name": values.line, "description": values.line})
    if not (body := document.visible_body):
        empty = document.at("", "It has no instructions. Write them below the header.")
        raise InputError(next(iter(header.faults.values()), empty))
    name = values.slug(header.fields.get("name") or "") or values.slug(path.parent.name) or "skill"
    description = header.fields.get("description") or values.first_sentence(body)
    return Skill(name, description, body, path.parent)


def load_skills(folders: Iterable[Path]) -> tuple[dict[str, Skill], list[str]]:
    """The skills of these folders, the first of a name winning, and notices about the rest."""
    skills: dict[str, Skill] = {}
    notices = []
    for path in (path for folder in folders for path in sorted(folder.glob("*/SKILL.md"))):
        try:
            skill = read_skill(path)
        except InputError as error:
            notices.append(f"A skill was skipped. {error}")
            continue
        first = skills.setdefault(skill.name, skill)
        if first.folder != skill.folder and first.folder.parent == skill.folder.parent:
            notices.append(f"{path} was skipped: {first.folder} has its name. Rename one.")
    return dict(sorted(skills.items())), notices
