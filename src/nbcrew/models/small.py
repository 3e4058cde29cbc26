"""Leading a very small model through a task: first code, then words about what it printed.

Left to itself such a model describes code instead of running it, invents data files, and repeats
its mistakes once it has seen them. So its reply is begun for it, and it is not shown its failures.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from nbcrew.events import Usage
from nbcrew.models import small_code, text_tools
from nbcrew.models.client import Client
from nbcrew.models.text_tools import RUN_PYTHON, prompt
from nbcrew.models.types import Listener, Message, Reply, Request

MOST_FAILURES = 4  # runs of code that fail before it is asked to say so
SAMPLES = 3  # drafts of one piece of code, when a draft is plainly no use
CODE_TOKENS = 320
ANSWER_TOKENS = 240
PROSE_TOKENS = 512
FENCE = "```"
LONG_MESSAGE = 400  # characters
ANSWER_OPENING = "In short,"


async def reply(client: Client, request: Request, listener: Listener) -> Reply:
    python = tuple(tool for tool in request.tools if tool.name == RUN_PYTHON)
    request = replace(request, tools=python or request.tools)  # a menu only distracts it
    attempts = _attempts(request.messages)
    failed = bool(attempts) and attempts[-1].failed
    may_run = python and not request.final and len(attempts) < 2 * MOST_FAILURES
    if may_run and (failed or (request.loaded and not attempts)):
        return await _write_code(client, request, attempts, listener)
    if python and attempts:
        return await _answer(client, request, failed, listener)
    if request.schema and python:  # with no data to compute on, go straight to the answer
        request = replace(request, final=True)
    return await _speak(client, request, listener)


async def _speak(client: Client, request: Request, listener: Listener) -> Reply:
    """Given a long message, it may copy it out. It is stopped at once, and started on an answer."""
    options = _sampling(0, PROSE_TOKENS)
    asked = request.messages[-1].text
    copying = {"stop": [asked[:16]]} if len(asked) > LONG_MESSAGE and not request.schema else {}
    got = await text_tools.reply(client, request, listener, **options, **copying)
    if got.message.text.strip() or got.message.calls or not copying:
        return got
    messages = (*request.messages, Message("assistant", ANSWER_OPENING))
    begun = text_tools.as_text(replace(request, messages=messages))
    again = await client.send(begun, listener, stop=[FENCE, asked[:16]], **options)
    message = Message("assistant", _continued(ANSWER_OPENING, again.message.text))
    return replace(again, message=message, usage=got.usage + again.usage)


async def _write_code(
    client: Client, request: Request, attempts: tuple[Message, ...], listener: Listener
) -> Reply:
    tried = {call.raw for message in attempts for call in message.calls}
    usage = Usage()
    for sample in range(SAMPLES):
        opening = _opening(request.loaded, insist=sample == SAMPLES - 1)
        messages = (*_without_failures(request.messages), Message("assistant", opening))
        begun = text_tools.as_text(replace(request, messages=messages))
        options = _sampling(len(attempts) // 2 * SAMPLES + sample, CODE_TOKENS)
        got = await client.send(begun, listener, stop=[FENCE], **options)
        listener.drop_draft()
        usage += got.usage
        code = _continued(opening, got.message.text).partition("\n")[2]
        code = small_code.mend(code.rpartition("\n")[0] if got.cut_off else code, request.loaded)
        if code not in tried and small_code.is_usable(code, request.loaded):
            break
    message = text_tools.read_call(f"{FENCE}python\n{code or 'pass'}", request)
    return Reply(message, "", usage)


async def _answer(client: Client, request: Request, failed: bool, listener: Listener) -> Reply:
    messages = _without_failures(request.messages) + (request.messages[-2:] if failed else ())
    options = _sampling(0, PROSE_TOKENS if request.schema else ANSWER_TOKENS)
    if not request.schema:
        messages += (Message("user", prompt("small_failed" if failed else "small_answer")),)
        options["stop"] = [FENCE]
    asked = text_tools.as_text(replace(request, messages=messages, final=True))
    return await client.send(asked, listener, **options)


def _sampling(sample: int, tokens: int) -> dict[str, Any]:
    """The likeliest reply first; after that, a different seeded draw each time."""
    return {"temperature": 0.7 if sample else 0.0, "seed": sample, "max_tokens": tokens}


def _opening(loaded: tuple[str, ...], insist: bool) -> str:
    """With `insist`, the first line of code is begun too, so that it must use the data."""
    if not loaded:
        return f"{FENCE}python\n"
    names = ", ".join(f"`{name}`" for name in loaded)
    comment = f"# {names} {'is' if len(loaded) == 1 else 'are'} already loaded."
    return f"{FENCE}python\n{comment}\n" + (f"result = {loaded[0]}" if insist else "")


def _continued(opening: str, text: str) -> str:
    """Some versions of llama.cpp send the begun part back, and some only what follows it."""
    return text if text.startswith(opening.rstrip()) else opening + text


def _attempts(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """The calls and results since the user last spoke."""
    spoke = max((at for at, each in enumerate(messages) if each.role == "user"), default=-1)
    return messages[spoke + 1 :]


def _without_failures(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    failed = {message.call_id for message in messages if message.failed}
    return tuple(
        message
        for message in messages
        if not message.failed and not any(call.id in failed for call in message.calls)
    )
