"""Each magic: its words become a call on the API."""

from __future__ import annotations

import keyword
from argparse import Namespace
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from nbcrew.api.handing import Body, Named, from_word
from nbcrew.api.launch import Call, launch
from nbcrew.api.run import Run
from nbcrew.context import lookup
from nbcrew.definitions import load_catalog
from nbcrew.errors import InputError, RunError
from nbcrew.flags import given
from nbcrew.host import Host, current_host
from nbcrew.magics.line import Quoted
from nbcrew.magics.syntax import OPTION_FLAGS, parse
from nbcrew.runtime.options import Options


def agent(line: str, cell: str) -> None:
    _delegate(*parse("%%agent", line), cell)


def delegate(line: str) -> Run:
    return _delegate(*parse("%delegate", line), "")


def task(line: str) -> object:
    from nbcrew.api.task import run_task

    (words, parsed), host = parse("%task", line), current_host()
    if not words:
        raise InputError("%task needs a task's name or file. See %task?")
    variables: dict[str, object] = {}
    context = []
    for word in words[1:]:
        key, equals, value = word.partition("=")
        if equals and key.isidentifier():
            is_code = value[:1] + value[-1:] == "{}" and not isinstance(word, Quoted)
            variables[key] = _evaluated(value[1:-1], host) if is_code else value
        else:
            context.append(from_word(word, host.namespace))
    options, result = _options(parsed, host), None
    try:
        result = run_task(words[0], context, variables, parsed.mode or "app", options, host)
    except RunError as error:
        result = error.run
        raise
    finally:
        if parsed.out and result is not None:
            host.namespace[parsed.out] = result
    return result


def review(line: str) -> Run:
    from nbcrew.api.review import start_review

    (words, parsed), host = parse("%review", line), current_host()
    if len(words) > 1:
        raise InputError("%review takes one file. For many, use `nbcrew review` in a terminal.")
    file = words[0] if words else None
    run = start_review(file, parsed.execute, parsed.no_model, _options(parsed, host), host)
    return _stored(run, parsed, host)


def _delegate(words: list[str], parsed: Namespace, cell: str) -> Run:
    host = current_host()
    catalog = load_catalog(host.folder)
    names = ["lead"]
    if (
        words
        and not isinstance(words[0], Quoted)
        and (words[0] in catalog.agents or ("," in words[0] and words[0].strip(",")))
    ):
        names = [name for name in words.pop(0).split(",") if name]
        might_be_agents: Iterable[str] = ()
    else:
        might_be_agents = catalog.agents
    tasks = [word for word in words if isinstance(word, Quoted) and not word.is_path]
    if len(tasks) > 1:
        raise InputError("There are two quoted tasks. Give one; a quoted path starts with ./")
    runs_body = getattr(parsed, "run", False)
    body = Body(cell, runs_body) if cell.strip() and (tasks or runs_body) else None
    task = str(tasks[0]) if tasks else "" if body else cell.strip()
    named = [word for word in words if not isinstance(word, Quoted) or word.is_path]
    context = [partial(_named, word, host, might_be_agents) for word in named]
    options = _options(parsed, host)
    if not (task or body or context or options.cells or options.error or names != ["lead"]):
        raise InputError("There is nothing to do. Give a task, or an agent and some context.")
    return _stored(launch(Call(names, task, context, options, body, host)), parsed, host)


def _named(word: str, host: Host, agents: Iterable[str]) -> Named:
    if isinstance(word, Quoted):
        return Named(str(word), Path(word).expanduser())
    return from_word(word, host.namespace, agents)


def _options(parsed: Namespace, host: Host) -> Options:
    if parsed.out and (not parsed.out.isidentifier() or keyword.iskeyword(parsed.out)):
        raise InputError(f"--out can't store in {parsed.out!r}. Give a variable's name.")
    values = given(parsed, OPTION_FLAGS)
    if values["schema"]:
        values["schema"] = lookup(host.namespace, values["schema"])
    if isinstance(earlier := host.namespace.get(values["continue"]), Run):
        values["continue"] = earlier
    return Options.checked(**values)


def _stored(run: Run, parsed: Namespace, host: Host) -> Run:
    if parsed.out:
        host.namespace[parsed.out] = run
    return run._settle()


def _evaluated(expression: str, host: Host) -> object:
    try:
        return eval(expression, host.namespace)  # the user's own code, typed in their own cell
    except Exception as error:
        raise InputError(
            f"{{{expression}}} raised {error!r}. Quote it to send it as text."
        ) from None
