"""A file's YAML header and Markdown body, read as people write them.

Every scalar stays text, so `thinking: off` and `name: no` mean what they say. When the header is
not valid YAML it is read field by field, so that one fault is pinned to one field and its line.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from nbcrew.errors import InputError
from nbcrew.files import decode

WHOLE_FILE = ""  # the key of a fault that belongs to no one field
YAML_SUFFIXES = (".yml", ".yaml")

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.M)
_KEY = re.compile(r"""["']?([A-Za-z_][\w.-]*)["']?[ \t]*:(?!//)""")
_STRAY_TOOLS = re.compile(r"^[ \t]*tools[ \t]*:", re.M)
_PROSE = {"description", "title"}
# Descriptions often run on, unindented, into a sample dialogue.
_DIALOGUE = {"context", "user", "assistant", "example", "examples", "commentary", "note"}
_HIDDEN = re.compile(r"<!--\s*HIDE\s*-->.*?(?:<!--\s*/HIDE\s*-->\n?|\Z)", re.S | re.I)


@dataclass(frozen=True, eq=False)
class Document:
    path: Path
    fields: dict[str, Any] = field(default_factory=dict)
    body: str = ""
    lines: dict[str, int] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)

    def at(self, key: str, cause: object) -> str:
        return f"{self.path}, line {self.lines.get(key, 1)}: {cause}"

    @property
    def visible_body(self) -> str:
        return _HIDDEN.sub("", self.body).strip()


def read_document(path: Path) -> Document:
    """Never raises. The same object comes back for as long as the file's bytes are the same."""
    try:
        # A cloned project could otherwise link a private key into a prompt.
        if path.is_symlink() and path.resolve().suffix.lower() not in (".md", *YAML_SUFFIXES):
            return _broken(path, "It links to a file that isn't Markdown or YAML. Remove the link.")
        if not path.is_file():
            return _broken(path, "There is no such file. Check the path.")
        return _parse_bytes(path, path.read_bytes())
    except (OSError, RuntimeError) as error:
        return _broken(path, f"It can't be read ({error}). Check its permissions.")


@lru_cache(maxsize=4096)
def _parse_bytes(path: Path, raw: bytes) -> Document:
    try:
        return parse_document(path, decode(raw, "It")[0])
    except InputError as error:
        return _broken(path, str(error))


def parse_document(path: Path, text: str) -> Document:
    text = re.sub(r"\r\n?", "\n", text)
    if parts := split_document(path, text):
        opening, header, _, body = parts
        return _with_header(path, header, opening.count("\n") + 1, body.strip())
    if _OPENING.match(text):
        return _broken(path, "The header is never closed. End it with a line of `---`.")
    document = Document(path, body=text.strip())
    if stray := _STRAY_TOOLS.search(text, 0, 2000):
        document.lines["tools"] = text.count("\n", 0, stray.start()) + 1
        document.faults["tools"] = "`tools` is outside a header. Begin the file with `---`."
    return document


def split_document(path: Path, text: str) -> tuple[str, str, str, str] | None:
    """The opening line, the header, the closing line and the body. None when there is no header."""
    if (opening := _OPENING.match(text)) and (end := _CLOSING.search(text, opening.end())):
        return opening[0], text[opening.end() : end.start()], end[0], text[end.end() :]
    return ("", text, "", "") if path.suffix.lower() in YAML_SUFFIXES else None


def render_document(fields: dict[str, Any], body: str | None = None) -> str:
    """Markdown with a header, or plain YAML when there is no body."""
    header = "".join(
        yaml.safe_dump(
            {key: value},
            allow_unicode=True,
            sort_keys=False,
            width=10_000,
            default_flow_style=None if isinstance(value, list | dict) else False,
        )
        for key, value in fields.items()
    )
    return header if body is None else f"---\n{header}---\n\n{body}\n"


def _broken(path: Path, cause: str) -> Document:
    return Document(path, faults={WHOLE_FILE: cause})


def _load(text: str) -> Any:
    # libyaml is ten times quicker, but overflows the C stack on a long run of brackets.
    quick = len(text) < 8000 and yaml.__with_libyaml__
    try:
        return yaml.load(text, yaml.CBaseLoader if quick else yaml.BaseLoader)
    except (RecursionError, ValueError):
        raise yaml.YAMLError from None


def _with_header(path: Path, header: str, first_line: int, body: str) -> Document:
    document = Document(path, body=body)
    entries = header_entries(header, first_line)
    try:
        whole = _load(header) or {}
    except yaml.YAMLError:
        whole = None
    for key, line, text in entries:
        if key in document.lines and key.lower() not in _DIALOGUE:
            document.faults[key] = f"`{key}` is set twice. Keep one."
        document.lines[key] = line
        if not isinstance(whole, dict):
            _read_entry(document, key, text)
    if isinstance(whole, dict):
        document.fields.update(whole)
    return document


def header_entries(header: str, first_line: int) -> list[tuple[str, int, str]]:
    """Each top-level field's key, line and text."""
    entries: list[tuple[str, int, list[str]]] = [(WHOLE_FILE, first_line, [])]
    for number, line in enumerate(header.split("\n"), first_line):
        match = _KEY.match(line)
        if match and not (entries[-1][0].lower() in _PROSE and match[1].lower() in _DIALOGUE):
            entries.append((match[1], number, []))
        entries[-1][2].append(line)
    return [(key, line, "\n".join(text)) for key, line, text in entries]


def _read_entry(document: Document, key: str, text: str) -> None:
    cause = "expected `key: value`"
    try:
        value = _load(text)
        if isinstance(value, dict) and list(value) == [key]:
            document.fields.update(value)
            return
        if key == WHOLE_FILE and not value:
            return
    except yaml.YAMLError as error:
        cause = getattr(error, "problem", None) or cause
    raw = text.partition(":")[2].strip()
    if raw == "*":
        document.fields[key] = raw
    elif key.lower() in _PROSE and not _STRAY_TOOLS.search(text) and _is_prose(raw):
        document.fields[key] = " ".join(raw.split())
    else:
        subject = f"`{key}`" if key else "The header"
        document.faults[key] = f"{subject} is not valid YAML ({cause}). Mend it, or quote the text."


def _is_prose(raw: str) -> bool:
    """False for a quotation or list that was opened and never closed."""
    closer = {'"': '"', "'": "'", "[": "]", "{": "}"}.get(raw[:1])
    return closer is None or closer in raw[1:]
