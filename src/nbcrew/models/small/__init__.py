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
from nbcrew.models.small import auditing, shaping
from nbcrew.models.small.attempts import Attempt
from nbcrew.models.small.mending import is_usable, mend, with_name_corrected
from nbcrew.models.small.shaping import Schema
from nbcrew.models.text_tools import RUN_PYTHON, prompt
from nbcrew.models.types import Listener, Message, Reply, Request

DRAFTS = 3  # of one attempt's code, when a draft is plainly no use
ATTEMPTS_BESIDE_THE_AUDIT = 2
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
    goal = [Message("user", text)] if (text := shaping.goal(request.schema or {})) else []
    led = replace(request, messages=(*_without_failures(asked), *goal), tools=())
    enough = audited and not request.schema and len(attempts) >= ATTEMPTS_BESIDE_THE_AUDIT
    if not (request.final or enough or judging.settled(attempts)):
        code, usage = await _write_code(client, led, attempts, listener)
        return Reply(text_tools.read_call(f"{FENCE}python\n{code or 'pass'}", request), "", usage)
    if attempts and request.schema:
        return await _fill(client, led, request.schema, attempts, listener)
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
    client: Client, led: Request, attempts: list[Attempt], listener: Listener
) -> tuple[str, Usage]:
    told = "\n".join(message.text for message in led.messages)
    tried = {attempt.code for attempt in attempts if not attempt.has_result}
    tried |= {call.raw for message in led.messages for call in message.calls}
    usage = Usage()
    if attempts and attempts[-1].hint:
        corrected = with_name_corrected(attempts[-1].code, attempts[-1].hint)
        if corrected not in tried:
            return corrected, usage
    for draft in range(DRAFTS):
        opening = _opening(led.loaded, told, attempts, insist=draft == DRAFTS - 1)
        begun = _followed_by(replace(led, schema=None), Message("assistant", opening))
        options = _sampling(len(attempts) * DRAFTS + draft, CODE_TOKENS)
        got = await client.send(begun, listener, stop=[FENCE], **options)
        listener.drop_draft()
        usage += got.usage
        code = _continued(opening, got.message.text).partition("\n")[2]
        code = mend(code.rpartition("\n")[0] if got.cut_off else code, led.loaded, told)
        if code not in tried and is_usable(code, led.loaded):
            break
    return code, usage


async def _answer(
    client: Client, led: Request, attempts: list[Attempt], audited: str, listener: Listener
) -> Reply:
    chosen = judging.best(attempts)
    shown = [chosen.call, chosen.result] if chosen.has_values or not audited else []
    if audited:  # only now: told earlier, it tries to redo the audit's checks, and can't
        ask = prompt("small_audit").format(findings=audited)
    else:
        ask = prompt("small_failed" if chosen.result.failed else "small_answer")
    asked = _followed_by(led, *shown, Message("user", ask))
    got = await client.send(asked, listener, stop=[FENCE], **_sampling(0, ANSWER_TOKENS))
    text = got.message.text.strip()
    if got.cut_off:  # asked again, it would start on more code
        text = text[: max(text.rfind(". ") + 1, text.rfind("\n"))] or text
    parts = [text, f"*{UNCONFIRMED}*" if judging.disagree(attempts) else ""]
    if audited:  # it comes first, being the more reliable
        parts[:0] = ["**The audit found:**", audited, "**The model adds:**"]
    return Reply(Message("assistant", "\n\n".join(filter(None, parts))), "", got.usage)


async def _fill(
    client: Client, led: Request, schema: Schema, attempts: list[Attempt], listener: Listener
) -> Reply:
    chosen = judging.best(attempts)
    if not chosen.has_values:  # held to the schema, it would make the values up
        raise ModelError(
            "None of the model's code gave a result, so it has no values for the schema. "
            "Name the columns in the task, or use a stronger model."
        )
    led = replace(led, schema=shaping.loosened(schema))
    asked = _followed_by(led, chosen.call, chosen.result, Message("user", prompt("small_json")))
    got = await client.send(asked, listener, stop=None, **_sampling(0, PROSE_TOKENS))
    if judging.disagree(attempts):
        listener.notice(UNCONFIRMED)
    text = shaping.fitted(got.message.text, schema, chosen.result.text)
    return replace(got, message=Message("assistant", text))


def _followed_by(request: Request, *messages: Message) -> Request:
    return text_tools.as_text(replace(request, messages=(*request.messages, *messages)))


def _sampling(sample: int, tokens: int) -> dict[str, Any]:
    """The likeliest reply first; after that, a different seeded draw each time."""
    return {"temperature": 0.6 if sample else 0.0, "seed": sample, "max_tokens": tokens}


def _opening(loaded: tuple[str, ...], told: str, attempts: list[Attempt], insist: bool) -> str:
    """With `insist`, the first line of code is begun too, so that it must use the data."""
    if not loaded:
        return f"{FENCE}python\n"
    imports = _IMPORTS[found[1]] if (found := _TABLE_LIBRARY.search(told)) else ""
    names = ", ".join(f"`{name}`" for name in loaded)
    lines = [f"# {names} {'is' if len(loaded) == 1 else 'are'} already loaded."]
    first_line = f"result = {loaded[0]}" if insist else ""
    if hinted := next((attempt for attempt in reversed(attempts) if attempt.hint), None):
        lines.append(f"# {hinted.hint}")
        if hinted.text_column and len(loaded) == 1:  # a comment alone doesn't move it
            first_line = f"{loaded[0]}[{hinted.text_column}] = pd.to"
    return f"{FENCE}python\n{imports}" + "\n".join([*lines, first_line])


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
