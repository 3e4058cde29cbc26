"""Leading a very small model through a task: first code, then words about what it printed.

Left to itself such a model describes code instead of running it, invents data files, and repeats
its mistakes once it has seen them. So its reply is begun for it, each attempt starts afresh, and
it answers from one output only: where it can, one that two attempts agree on.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from nbcrew.errors import ModelError
from nbcrew.events import Usage
from nbcrew.models import text_tools
from nbcrew.models.client import Client
from nbcrew.models.small import attempts as judging
from nbcrew.models.small import auditing
from nbcrew.models.small.attempts import Attempt
from nbcrew.models.small.mending import is_usable, mend
from nbcrew.models.text_tools import RUN_PYTHON, prompt
from nbcrew.models.types import Listener, Message, Reply, Request

DRAFTS = 3  # of one attempt's code, when a draft is plainly no use
CODE_TOKENS = 320
ANSWER_TOKENS = 240
PROSE_TOKENS = 512
FENCE = "```"
LONG_MESSAGE = 400  # characters
ANSWER_OPENING = "In short,"
UNCONFIRMED = "The model's attempts gave different results, so check the code in its steps."

_TABLE_LIBRARY = re.compile(r"^(pandas|polars) DataFrame", re.M)
_IMPORTS = {"pandas": "import pandas as pd\n\n", "polars": "import polars as pl\n\n"}


async def reply(client: Client, request: Request, listener: Listener) -> Reply:
    if calls := auditing.opening_calls(request):
        return Reply(calls, "", Usage())
    python = tuple(tool for tool in request.tools if tool.name == RUN_PYTHON)
    messages, audited = auditing.set_apart(request.messages)
    asked, attempts = judging.split(messages)
    if not python or not (request.loaded or attempts):
        request = replace(request, tools=python or request.tools)  # a menu only distracts it
        if request.schema and python:  # with no data to compute on, go straight to the answer
            request = replace(request, final=True)
        return await _speak(client, request, listener)
    led = replace(request, messages=_without_failures(asked), tools=())
    if not (request.final or judging.settled(attempts)):
        return await _write_code(client, led, attempts, listener, request)
    if attempts:
        return await _answer(client, led, attempts, audited, listener)
    return await _speak(client, led, listener)


async def _speak(client: Client, request: Request, listener: Listener) -> Reply:
    """Given a long message, it may copy it out. It is stopped at once, and started on an answer."""
    options = _sampling(0, PROSE_TOKENS)
    asked = request.messages[-1].text
    copying = {"stop": [asked[:16]]} if len(asked) > LONG_MESSAGE and not request.schema else {}
    got = await text_tools.reply(client, request, listener, **options, **copying)
    if got.message.text.strip() or got.message.calls or not copying:
        return got
    begun = _followed_by(request, Message("assistant", ANSWER_OPENING))
    again = await client.send(begun, listener, stop=[FENCE, asked[:16]], **options)
    message = Message("assistant", _continued(ANSWER_OPENING, again.message.text))
    return replace(again, message=message, usage=got.usage + again.usage)


async def _write_code(
    client: Client, led: Request, attempts: list[Attempt], listener: Listener, whole: Request
) -> Reply:
    told = "\n".join(message.text for message in led.messages)
    failures = {attempt.code for attempt in attempts if not attempt.has_result}
    usage = Usage()
    for draft in range(DRAFTS):
        opening = _opening(led.loaded, told, insist=draft == DRAFTS - 1)
        begun = _followed_by(replace(led, schema=None), *_goal(led), Message("assistant", opening))
        options = _sampling(len(attempts) * DRAFTS + draft, CODE_TOKENS)
        got = await client.send(begun, listener, stop=[FENCE], **options)
        listener.drop_draft()
        usage += got.usage
        code = _continued(opening, got.message.text).partition("\n")[2]
        code = mend(code.rpartition("\n")[0] if got.cut_off else code, led.loaded, told)
        if code not in failures and is_usable(code, led.loaded):
            break
    return Reply(text_tools.read_call(f"{FENCE}python\n{code or 'pass'}", whole), "", usage)


async def _answer(
    client: Client, led: Request, attempts: list[Attempt], audited: str, listener: Listener
) -> Reply:
    chosen = judging.best(attempts)
    wanted = "small_failed" if chosen.result.failed else "small_answer"
    if led.schema and chosen.result.failed:  # held to the schema, it would make the values up
        raise ModelError(
            "None of the model's code ran, so it has no values for the schema. "
            "Name the columns in the task, or use a stronger model."
        )
    if led.schema:
        wanted = "small_json"
    checks = f"{prompt('small_audit')}\n{audited}\n\n" if audited else ""
    ask = Message("user", checks + prompt(wanted))
    asked = _followed_by(led, *_goal(led), chosen.call, chosen.result, ask)
    options = _sampling(0, PROSE_TOKENS) if led.schema else _sampling(0, ANSWER_TOKENS)
    got = await client.send(asked, listener, **options, stop=None if led.schema else [FENCE])
    doubtful = sum(each.has_result for each in attempts) > 1 and not judging.confirmed(attempts)
    if led.schema:
        if doubtful:
            listener.notice(UNCONFIRMED)
        return got
    parts = [got.message.text.strip(), f"*{UNCONFIRMED}*" * doubtful]
    parts += ["**The audit found:**", audited] if audited else []
    return replace(got, message=Message("assistant", "\n\n".join(filter(None, parts))))


def _followed_by(request: Request, *messages: Message) -> Request:
    return text_tools.as_text(replace(request, messages=(*request.messages, *messages)))


def _goal(request: Request) -> list[Message]:
    """A schema as what to compute. Shown the schema itself, the model writes JSON, not code."""
    fields = (request.schema or {}).get("properties", {})
    wanted = [
        f"{name} ({field['description']})" if "description" in field else name
        for name, field in fields.items()
    ]
    return [Message("user", f"Compute and print: {', '.join(wanted)}")] if wanted else []


def _sampling(sample: int, tokens: int) -> dict[str, Any]:
    """The likeliest reply first; after that, a different seeded draw each time."""
    return {"temperature": 0.6 if sample else 0.0, "seed": sample, "max_tokens": tokens}


def _opening(loaded: tuple[str, ...], told: str, insist: bool) -> str:
    """With `insist`, the first line of code is begun too, so that it must use the data."""
    if not loaded:
        return f"{FENCE}python\n"
    imports = _IMPORTS[found[1]] if (found := _TABLE_LIBRARY.search(told)) else ""
    names = ", ".join(f"`{name}`" for name in loaded)
    comment = f"# {names} {'is' if len(loaded) == 1 else 'are'} already loaded."
    return f"{FENCE}python\n{imports}{comment}\n" + (f"result = {loaded[0]}" if insist else "")


def _continued(opening: str, text: str) -> str:
    """Some versions of llama.cpp send the begun part back, and some only what follows it."""
    return text if text.startswith(opening.rstrip()) else opening + text


def _without_failures(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    failed = {message.call_id for message in messages if message.failed}
    return tuple(
        message
        for message in messages
        if not message.failed and not any(call.id in failed for call in message.calls)
    )
