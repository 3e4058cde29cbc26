"""Tools for a model that has no tool calls: a fenced block in its text is the call."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from functools import partial
from typing import Any

from nbcrew.files import read_prompt
from nbcrew.models.client import Client
from nbcrew.models.types import Listener, Message, Reply, Request, ToolCall, ToolSpec, json_object

RUN_PYTHON = "run_python"
# A fence may be left open by a stop sequence, and is closed only by one as long as itself.
_BLOCK = re.compile(
    r"^(?P<fence>`{3,})(?P<kind>python|py|tool)[ \t]*\r?\n"
    r"(?P<body>.*?)(?:^(?P<closed>(?P=fence))`*[ \t\r]*$|\Z)",
    re.M | re.S,
)

prompt = partial(read_prompt, "nbcrew.models")


async def reply(client: Client, request: Request, listener: Listener, **options: Any) -> Reply:
    got = await client.send(as_text(request), listener, **options)
    if request.final:
        return got
    message = read_call(got.message.text, request, got.cut_off)
    if not message.calls:
        return got
    listener.drop_draft()  # the block is now a step, so it should not show as prose too
    listener.stream(message.text, got.thinking)
    return replace(got, message=message, cut_off=False)


def as_text(request: Request) -> Request:
    """The same conversation with no tools, calls or results in it: only turns of text."""
    turns: list[Message] = []
    for message in request.messages:
        turn = _as_turn(message)
        if turns and turns[-1].role == turn.role:  # many chat templates insist on taking turns
            last = turns.pop()
            turn = Message(turn.role, f"{last.text}\n\n{turn.text}", last.images + turn.images)
        turns.append(turn)
    system = "\n\n".join(filter(None, [request.system, *_instructions(request.tools)]))
    # A schema would leave no way to write a block.
    schema = request.schema if request.final or not request.tools else None
    return replace(request, system=system, messages=tuple(turns), tools=(), schema=schema)


def read_call(text: str, request: Request, cut_off: bool = False) -> Message:
    """The first block is the call. What follows it is the model's guess at the result."""
    runs_python = any(tool.name == RUN_PYTHON for tool in request.tools)
    for block in _BLOCK.finditer(text):
        if cut_off and not block["closed"]:
            break
        body, call_id = block["body"].strip("\r\n"), f"call_{len(request.messages)}"
        if block["kind"] == "tool":
            call = _json_call(call_id, body)
        elif runs_python and body.strip():
            call = ToolCall(call_id, RUN_PYTHON, {"code": body}, body)
        else:
            continue
        return Message("assistant", text[: block.start()].strip(), calls=(call,))
    return Message("assistant", text)


def write_call(call: ToolCall) -> str:
    code = (call.arguments or {}).get("code")
    if call.name == RUN_PYTHON and isinstance(code, str):
        kind, body = "python", code
    elif call.arguments is None:
        kind, body = "tool", call.raw
    else:
        kind, body = "tool", json.dumps({"name": call.name, "arguments": call.arguments})
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{kind}\n{body}\n{fence}"


def _json_call(call_id: str, body: str) -> ToolCall:
    written = json_object(body)
    if written is None:  # the name is still worth finding, for the error to be about the JSON
        name = re.search(r'"name"\s*:\s*"([^"]*)"', body)
        return ToolCall(call_id, name[1] if name else "tool", None, body)
    arguments = written.get("arguments", {})
    whole = arguments if isinstance(arguments, dict) else None
    return ToolCall(call_id, str(written.get("name") or "tool"), whole, body)


def _as_turn(message: Message) -> Message:
    if message.role == "tool":
        label = "Error" if message.failed else "Output"
        return Message("user", f"{label}:\n{message.text}", message.images)
    text = "\n\n".join(filter(None, [message.text, *map(write_call, message.calls)]))
    return Message(message.role, text, message.images)


def _instructions(tools: tuple[ToolSpec, ...]) -> list[str]:
    others = [tool for tool in tools if tool.name != RUN_PYTHON]
    parts = [prompt("text_python")] if len(others) < len(tools) else []
    if others:
        lines = [f"- {t.name}: {t.description} {json.dumps(t.parameters)}" for t in others]
        parts += [prompt("text_tools"), "\n".join(lines)]
    return parts
