"""One notebook cell, and its outputs as plain text and images."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, Literal

from nbcrew.context.text import plain
from nbcrew.events import Image

CARD_MIME = "application/vnd.nbcrew.trace+json"
_NEVER_SHOWN = (CARD_MIME, "application/vnd.jupyter.widget-view+json")
_IMAGE_MIMES: tuple[Literal["image/png", "image/jpeg"], ...] = ("image/png", "image/jpeg")
# The text/plain of something that has only a rich form, like `<IPython.core.display.HTML object>`.
_PLACEHOLDER = re.compile(r"<[\w.]+(?: object| at 0x\w+| object at 0x\w+)>")


@dataclass(frozen=True)
class Cell:
    position: int  # in the whole notebook, from 1
    kind: Literal["code", "markdown", "raw"]
    source: str
    execution_count: int | None = None
    tags: tuple[str, ...] = ()
    outputs: tuple[Mapping[str, Any], ...] = ()

    def __post_init__(self) -> None:
        # Dropped here, so that no reader of a cell can show one agent another's memo.
        object.__setattr__(self, "outputs", tuple(filter(_is_shown, self.outputs)))

    @classmethod
    def from_dict(cls, position: int, cell: Mapping[str, Any]) -> Cell:
        """From nbformat 4, forgiving the missing and misshapen fields that other tools leave."""
        kind, number = cell.get("cell_type"), cell.get("execution_count")
        metadata = cell.get("metadata")
        tags = metadata.get("tags") if isinstance(metadata, Mapping) else None
        return cls(
            position,
            "code" if kind == "code" else "markdown" if kind in ("markdown", "heading") else "raw",
            _joined(cell.get("source")),
            number if isinstance(number, int) else None,
            tuple(map(str, _items(tags))),
            tuple(each for each in _items(cell.get("outputs")) if isinstance(each, Mapping)),
        )

    @cached_property
    def output_text(self) -> str:
        """All the outputs as plain text, unclipped."""
        return "\n".join(filter(None, (plain(text).rstrip() for text in self._texts())))

    @property
    def errors(self) -> tuple[str, ...]:
        """The names of the exceptions that the cell raised."""
        return tuple(str(o.get("ename")) for o in self.outputs if o.get("output_type") == "error")

    @property
    def images(self) -> tuple[Image, ...]:
        found = []
        for data in map(_data, self.outputs):
            if mime := next((mime for mime in _IMAGE_MIMES if data.get(mime)), None):
                found.append(Image(mime, _joined(data[mime])))
        return tuple(found)

    def _texts(self) -> Iterator[str]:
        for streams, outputs in groupby(self.outputs, lambda o: o.get("output_type") == "stream"):
            if not streams:
                yield from map(_text, outputs)
                continue
            # Timing decides how streams are cut up and interleaved, so each is put back together.
            chunks = [(each.get("name") == "stderr", _joined(each.get("text"))) for each in outputs]
            yield "".join(text for is_error, text in chunks if not is_error)
            yield "".join(text for is_error, text in chunks if is_error)


def _items(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []


def _joined(value: object) -> str:
    return value if isinstance(value, str) else "".join(map(str, _items(value)))


def _data(output: Mapping[str, Any]) -> Mapping[str, Any]:
    data = output.get("data")
    return data if isinstance(data, Mapping) else {}


def _is_shown(output: Mapping[str, Any]) -> bool:
    data = _data(output)
    emptied = bool(data) and not any(data.values())  # what a closed card's widget leaves
    return not emptied and not any(mime in data for mime in _NEVER_SHOWN)


def _text(output: Mapping[str, Any]) -> str:
    if output.get("output_type") == "error":
        traceback = "\n".join(map(str, _items(output.get("traceback"))))
        return traceback or f"{output.get('ename')}: {output.get('evalue')}"
    data = _data(output)
    text = _joined(data.get("text/plain"))
    if text and not _PLACEHOLDER.fullmatch(text.strip()):
        return text
    if rich := _joined(data.get("text/markdown")) or _joined(data.get("text/latex")):
        return rich
    if "application/json" in data:
        return json.dumps(data["application/json"], ensure_ascii=False)
    if "text/html" in data:
        return _without_markup(_joined(data["text/html"]))
    if text or not data or any(mime in data for mime in _IMAGE_MIMES):
        return text
    return f"[{', '.join(sorted(data))} output]"


def _without_markup(markup: str) -> str:
    import nh3

    markup = re.sub(r"(?i)</t[dh]>\s*", " | ", markup)
    markup = re.sub(r"(?i)</(?:tr|p|div|li|h\d)>|<br ?/?>", "\n", markup)
    lines = html.unescape(nh3.clean(markup, tags=set())).splitlines()
    return "\n".join(filter(None, (line.strip().removesuffix(" |") for line in lines)))
