"""What is said to a model and what comes back, in no provider's format."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Literal, Protocol

from nbcrew.events import Image, Usage


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any] | None  # None when `raw` is not a JSON object
    raw: str = ""

    @cached_property
    def sent_back(self) -> tuple[str, str]:
        """Its name and arguments for later requests: providers refuse odd names and broken JSON."""
        name = re.sub(r"[^A-Za-z0-9_-]", "_", self.name)[:64]
        return name or "_", json.dumps(self.arguments or {})


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    images: tuple[Image, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    failed: bool = False
    native: dict[str, Any] | None = None  # signed thinking and the like: goes back untouched

    def to_json(self) -> dict[str, Any]:
        lists = {"images": list(map(asdict, self.images)), "calls": list(map(asdict, self.calls))}
        return {key: value for key, value in (vars(self) | lists).items() if value}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Message:
        images = tuple(Image(**image) for image in value.get("images", ()))
        calls = tuple(ToolCall(**call) for call in value.get("calls", ()))
        return replace(cls(**value), images=images, calls=calls)


@dataclass(frozen=True)
class Request:
    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    thinking: str | None = None
    schema: dict[str, Any] | None = None  # the answer must be JSON that fits it
    loaded: tuple[str, ...] = ()  # the variables given, as a hint for small models
    final: bool = False  # answer now, with no calls


@dataclass(frozen=True)
class Reply:
    """A reply that was `cut_off` by the length limit has no calls: half a call is never run."""

    message: Message
    thinking: str
    usage: Usage
    cut_off: bool = False
    recorded_at: float | None = None  # set on a replay; `usage` is then what was saved


class Listener(Protocol):
    def stream(self, text: str, thinking: str) -> None:
        """More of the reply has come."""

    def drop_draft(self) -> None:
        """Forget what was streamed: the reply starts again."""

    def notice(self, text: str) -> None:
        """Something that the user should know, such as a retry."""

    def progress(self, text: str) -> None:
        """A passing state, such as a download. Empty text clears it."""


class Model(Protocol):
    name: str
    small: bool

    async def priced(self) -> bool:
        """Whether the cost of its replies can be known."""

    async def reply(self, request: Request, listener: Listener) -> Reply:
        """The next message. Raises ModelError, or ContextFull."""


def json_object(text: str) -> dict[str, Any] | None:
    """The object that a model wrote, or None. Raw line breaks in its strings are forgiven."""
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
