"""Changing some fields of a file that a person wrote, and nothing else in it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from nbcrew.definitions.document import (
    header_entries,
    parse_document,
    render_document,
    split_document,
)
from nbcrew.definitions.header import AGENT_FIELDS, read_header


def rewritten(
    path: Path, text: str, names: Sequence[str], values: Mapping[str, Any], body: str | None = None
) -> str:
    """`text` with the fields `names` as in `values`; one that `values` lacks is taken out."""
    opening, header, closing, rest = split_document(path, text) or ("---\n", "", "---", f"\n{text}")
    lines: list[str] = []
    done: set[str] = set()

    def render(fields: Sequence[str]) -> list[str]:
        new = {name: values[name] for name in fields if name in values and name not in done}
        done.update(fields)
        return render_document(new).split("\n")[:-1]

    for key, _, entry in header_entries(header.removesuffix("\n"), 1) if header else ():
        # One entry can set several fields, under any of their spellings.
        read = read_header(parse_document(Path("entry.yml"), entry), AGENT_FIELDS)
        if key and read.objections()[0] and not _uses_anchor(entry):
            lines += [re.sub(r"^(?=[^#])", "# ", line) for line in entry.split("\n")]
        elif read.fields.keys() & set(names):
            lines += _with_comments(render(list(read.fields)), entry)
        elif key or header.startswith(f"{entry}\n"):
            lines += entry.split("\n")
    header = "".join(f"{line}\n" for line in [*lines, *render(names)])
    return opening + header + closing + (rest if body is None else f"\n\n{body}\n")


def comments_in(text: str) -> list[str]:
    return [comment.strip() for comment in _comments(text).values()]


def _uses_anchor(entry: str) -> bool:
    """Such an entry can't be judged alone."""
    return re.search(r"[\s,\[]\*\w", entry) is not None


def _with_comments(new: list[str], old: str) -> list[str]:
    """The new lines, with the comments and the closing blank lines of the old ones."""
    comments = _comments(old)
    if new and 0 in comments:
        new = [f"{new[0]}  {comments.pop(0).strip()}", *new[1:]]
    blank = len(old) - len(old.rstrip("\n"))
    return [*new, *comments.values(), *[""] * blank]


def _comments(text: str) -> dict[int, str]:
    """By line. YAML's scanner says which `#` are inside a value."""
    bare = list(text)
    with suppress(yaml.YAMLError):
        for token in yaml.scan(text, yaml.BaseLoader):
            if isinstance(token, yaml.ScalarToken) and token.start_mark and token.end_mark:
                start, end = token.start_mark.index, token.end_mark.index
                if token.style in ("|", ">"):
                    start = text.find("\n", start, end) % (end + 1)
                bare[start:end] = re.sub("#", "_", text[start:end])
    found = (re.search(r"(?:^\s*|(?<=\s))#", line) for line in "".join(bare).split("\n"))
    lines = enumerate(zip(text.split("\n"), found, strict=True))
    return {number: line[match.start() :] for number, (line, match) in lines if match}
