"""The things that a scripted model can do."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: str  # JSON, or a broken attempt at it


@dataclass(frozen=True)
class Failure:
    status: int
    message: str
    retry_after: float | str | None


@dataclass(frozen=True)
class Turn:
    text: str
    calls: tuple[Call, ...]
    thinking: str
    finish: str | None
    delay: float
    deltas: tuple[dict[str, Any], ...]


Item = str | Call | Sequence[Call] | Turn | Failure


def call(tool: str, raw: str | None = None, /, **arguments: Any) -> Call:
    """Call a tool. `raw` is sent as the arguments, as it is, to test broken JSON."""
    return Call(tool, json.dumps(arguments) if raw is None else raw)


def fail(
    status: int, message: str = "Scripted failure", retry_after: float | str | None = 0
) -> Failure:
    """Answer with an HTTP error. By default it asks for no wait, to keep tests quick."""
    return Failure(status, message, retry_after)


def say(
    text: str = "",
    *calls: Call,
    thinking: str = "",
    finish: str | None = "stop",
    delay: float = 0.0,
    deltas: Sequence[dict[str, Any]] = (),
) -> Turn:
    """A reply in full detail.

    `finish="length"` is a reply cut off by its limit, and `finish=None` a stream that breaks.
    `delay` is the seconds before each chunk. `deltas` are further chunks, in OpenAI's format.
    """
    return Turn(text, calls, thinking, finish, delay, tuple(deltas))
