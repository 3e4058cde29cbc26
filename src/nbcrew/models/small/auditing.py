"""A small model never thinks of confounders or dropped rows, so the audit is run for it."""

from __future__ import annotations

import re
from typing import get_args

from nbcrew.events import Severity
from nbcrew.models.types import Message, Request, ToolCall

AUDIT = "audit"
MOST_TARGETS = MOST_FINDINGS = 3
_LISTED = re.compile(rf"^- ({'|'.join(get_args(Severity))}), [^:\n]+: (.+)", re.M)


def opening_calls(request: Request) -> Message | None:
    """The first turn of an agent that has the audit, and variables to use it on."""
    has_audit = any(tool.name == AUDIT for tool in request.tools)
    if not has_audit or not request.loaded or request.final or len(request.messages) > 1:
        return None
    targets = enumerate(request.loaded[:MOST_TARGETS])
    return Message(
        "assistant", calls=tuple(ToolCall(f"audit_{n}", AUDIT, {"target": t}) for n, t in targets)
    )


def set_apart(messages: tuple[Message, ...]) -> tuple[tuple[Message, ...], str]:
    """The conversation without those calls, and what they found if the user hasn't spoken since."""
    ids = {call.id for message in messages for call in message.calls if call.name == AUDIT}
    results = [message for message in messages if message.call_id in ids]
    rest = tuple(m for m in messages if m.call_id not in ids and not ids & {c.id for c in m.calls})
    if sum(message.role == "user" for message in rest) > 1:
        return rest, ""
    listed = [each for result in results for each in _LISTED.findall(result.text)]
    listed.sort(key=lambda each: get_args(Severity).index(each[0]))
    found = list(dict.fromkeys(message for _, message in listed))
    return rest, "\n".join(f"- {message}" for message in found[:MOST_FINDINGS])
