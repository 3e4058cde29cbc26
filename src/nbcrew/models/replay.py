"""A reply is recorded under all that the model saw, and given again when that is unchanged."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import asdict
from typing import Any, Literal
from weakref import WeakKeyDictionary

from nbcrew.errors import ContextFull, InputError, ModelError
from nbcrew.events import Usage
from nbcrew.models.types import Listener, Message, Model, Reply, Request
from nbcrew.store import Store

Mode = Literal["auto", "only", "off", "fresh"]

# For each tree of runs, how many of them began with each request.
_openings: WeakKeyDictionary[Store, Counter[str]] = WeakKeyDictionary()


class NotRecorded(ModelError):
    """A miss, when only recordings may be used."""


class Replaying:
    """One run's model."""

    def __init__(self, model: Model, store: Store, mode: Mode) -> None:
        self.name, self.small = model.name, model.small
        self._model, self._store, self._mode = model, store, mode
        self._recordings = Recordings(store, model.name)
        self._needs_price = False
        # A full context, or an empty or cut-off reply, is recorded only once the run gets past it:
        # a recovery then replays, and a failure is tried afresh.
        self._held: dict[str, dict[str, Any]] = {}

    async def priced(self) -> bool:
        """Recordings are free, and a price takes litellm's import: the first miss checks it."""
        self._needs_price = True
        return True

    async def reply(self, request: Request, listener: Listener) -> Reply:
        key = self._recordings.key(request)
        if self._mode != "fresh" and (reply := self._recordings.read(key)):
            listener.stream(reply.message.text, reply.thinking)
            self._record_held()
            return reply
        await self._check_may_send()
        try:
            reply = await self._model.reply(request, listener)
        except ContextFull as error:
            self._held[key] = {"context_full": str(error)}
            raise
        self._held[key] = self._recordings.entry(reply)
        if not reply.cut_off and (reply.message.calls or reply.message.text.strip()):
            self._record_held()
        return reply

    async def _check_may_send(self) -> None:
        if self._mode == "only":
            raise NotRecorded(
                f"No reply from {self.name} is recorded for this request, and NBCREW_REPLAY is "
                "`only`. Run it once with NBCREW_REPLAY=auto to record one."
            )
        if self._needs_price and not await self._model.priced():
            raise InputError(
                f"{self.name} has no known price, so a cost limit can't hold. Remove it."
            )
        self._needs_price = False

    def _record_held(self) -> None:
        while self._held:
            self._store.write("replies", *self._held.popitem())


class Recordings:
    """One run's keys and entries. No address, API key or folder is in them, so they travel."""

    def __init__(self, store: Store, model: str) -> None:
        self._store, self._model = store, model
        self._twin: int | None = None
        self._digests: dict[int, tuple[Message, str]] = {}  # by id, so a turn hashes what is new

    def key(self, request: Request) -> str:
        """Empty fields are left out, so that a field added later spoils no recording."""
        fields = vars(request) | {
            "model": self._model,
            "messages": [self._digest_of(message) for message in request.messages],
            "tools": [vars(tool) for tool in request.tools],
        }
        key = self._store.digest({name: value for name, value in fields.items() if value})
        if self._twin is None:
            # Runs that are asked the same thing in one tree are meant as separate opinions.
            openings = _openings.setdefault(self._store, Counter())
            self._twin = openings[key]
            openings[key] += 1
        return self._store.digest([key, self._twin]) if self._twin else key

    def entry(self, reply: Reply) -> dict[str, Any]:
        said = {"message": _visible(reply.message), "thinking": reply.thinking}
        return {
            "model": self._model,
            "recorded_at": round(time.time()),
            **self._store.portable(said),
            "native": reply.message.native,  # it may be signed, so it stays as it came
            "usage": asdict(reply.usage),
            "cut_off": reply.cut_off,
        }

    def read(self, key: str) -> Reply | None:
        if (entry := self._store.read("replies", key)) is None:
            return None
        if "context_full" in entry:
            raise ContextFull(entry["context_full"])
        message, thinking = self._store.localised([entry["message"], entry["thinking"]])
        return Reply(
            Message.from_json(message | {"native": entry["native"]}),
            thinking,
            Usage(**entry["usage"]),
            entry["cut_off"],
            entry["recorded_at"],
        )

    def _digest_of(self, message: Message) -> str:
        if id(message) not in self._digests:
            self._digests[id(message)] = message, self._store.digest(_visible(message))
        return self._digests[id(message)][1]


def _visible(message: Message) -> dict[str, Any]:
    return {name: value for name, value in message.to_json().items() if name != "native"}
