"""Where a tree of runs meets the user: questions, approvals and work for the main thread."""

from __future__ import annotations

import asyncio
import queue
import secrets
from collections.abc import Callable, Collection
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from nbcrew.errors import ToolError
from nbcrew.events import Answer, Answered, Asked, Event, Question
from nbcrew.files import printable
from nbcrew.host import Host

T = TypeVar("T")

PATIENCE = 300.0  # seconds; a page reload loses the question, so it can't wait for ever
ONCE, FOR_RUN, FOR_SESSION, DENY = "Allow once", "For this run", "Until restart", "Deny"

_granted_until_restart: set[str] = set()


class Desk:
    def __init__(self, host: Host, emit: Callable[[Event], None], allow: Collection[str]) -> None:
        self.attended = host.attended
        self.has_buttons = False  # set by whoever shows the run
        self.main_thread_waits = False
        self._host = host
        self._emit = emit
        self._granted = set(allow)
        self._open: dict[str, Future[Answer | None]] = {}
        self._errands: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        # One approval at a time, so that "for this run" covers the calls behind it.
        self._approving = asyncio.Lock()

    async def ask(self, run: str, question: Question) -> Answer | None:
        """None when nobody is there, or nobody answers in time."""
        if not self.attended:
            return None
        question = replace(question, id=secrets.token_hex(8))
        pending = self._open[question.id] = Future()
        self._emit(Asked(run, question))
        self._errands.put(lambda: self._prompt(question))
        try:
            return await asyncio.wait_for(asyncio.wrap_future(pending), PATIENCE)
        except asyncio.TimeoutError:
            return None
        finally:
            del self._open[question.id]
            self._emit(Answered(run, question.id))

    def answer(self, question_id: str, answer: Answer | None) -> None:
        """From any thread. A late or doubled answer finds its question closed."""
        with suppress(KeyError, InvalidStateError):
            self._open[question_id].set_result(answer)

    def granted(self, permission: str) -> bool:
        return permission in self._granted or permission in _granted_until_restart

    async def approve(self, run: str, permission: str, question: Question, always: bool) -> None:
        async with self._approving:
            if self.granted(permission) and not always:
                return
            choices = (ONCE, DENY) if always else (ONCE, FOR_RUN, FOR_SESSION, DENY)
            answer = await self.ask(run, replace(question, choices=choices))
            if answer is None:
                remedy = "" if always else f" The user can pass --allow {permission}."
                raise ToolError(f"Denied: this needs the user's yes, and nobody answered.{remedy}")
            if answer.choice not in choices[:-1]:
                reason = f" Their reason: {answer.text}" if answer.text else ""
                raise ToolError(f"Denied by the user. Don't try to get around it.{reason}")
            if answer.choice == FOR_RUN:
                self._granted.add(permission)
            elif answer.choice == FOR_SESSION:
                _granted_until_restart.add(permission)

    async def on_main_thread(self, work: Callable[[], T]) -> T:
        if not self.main_thread_waits:
            raise ToolError("The kernel is the user's while this run is in the background.")
        result: Future[T] = Future()

        def errand() -> None:
            if result.set_running_or_notify_cancel():
                try:
                    result.set_result(work())
                except Exception as error:
                    result.set_exception(error)

        self._errands.put(errand)
        return await asyncio.wrap_future(result)

    def serve(self, seconds: float) -> None:
        """On the main thread: let clicks in, and do one errand if it comes within `seconds`."""
        self._host.pump()
        try:
            errand = self._errands.get(timeout=seconds)
        except queue.Empty:
            return
        errand()

    def wake(self) -> None:
        self._errands.put(lambda: None)

    def _prompt(self, question: Question) -> None:
        if self.has_buttons or question.id not in self._open:
            return
        menu = "  ".join(f"[{n}] {choice}" for n, choice in enumerate(question.choices, 1))
        prompt = "\n".join(filter(None, [question.title, question.detail, menu, "> "]))
        typed = self._host.ask(printable(prompt), PATIENCE)
        self.answer(question.id, None if typed is None else _understood(typed, question.choices))


def _understood(typed: str, choices: tuple[str, ...]) -> Answer:
    """A typed reply as an answer. Whatever isn't clearly a choice is a refusal, with its reason."""
    if not choices:
        return Answer(text=typed)
    by_word = {choice.lower(): choice for choice in choices}
    by_word |= {str(n): choice for n, choice in enumerate(choices, 1)}
    by_word |= {"n": choices[-1], "no": choices[-1]}
    if len(choices) == 2 or choices[0] == ONCE:
        by_word |= {"y": choices[0], "yes": choices[0]}
    choice = by_word.get(typed.strip().lower())
    return Answer(choice) if choice else Answer(choices[-1], typed.strip())
