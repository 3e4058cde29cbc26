"""A reply is recorded under all that the model saw, and given again when that is unchanged."""

from __future__ import annotations

import hashlib
import json
import time
from dataclasses import asdict
from typing import Any, Literal

from nbcrew.errors import ContextFull, ModelError
from nbcrew.events import Usage
from nbcrew.models.types import Listener, Message, Model, Reply, Request
from nbcrew.store import Store

Mode = Literal["auto", "only", "off", "fresh"]


def request_key(model: str, request: Request) -> str:
    """The address and key are left out, so that recordings serve a team and its CI."""
    content = vars(request) | {
        "model": model,
        "messages": [message.to_json() for message in request.messages],
        "tools": [vars(tool) for tool in request.tools],
    }
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


class Replaying:
    def __init__(self, model: Model, store: Store, mode: Mode) -> None:
        self.name, self.small = model.name, model.small
        self._model, self._store, self._mode = model, store, mode
        # A full context, or an empty or cut-off reply, is recorded only once the run gets past it:
        # a recovery then replays, and a failure is tried afresh.
        self._held: dict[str, dict[str, Any]] = {}

    async def priced(self) -> bool:
        return self._mode == "only" or await self._model.priced()

    async def reply(self, request: Request, listener: Listener) -> Reply:
        key = request_key(self.name, request)
        if self._mode != "fresh" and (reply := self._recorded(key, listener)):
            listener.stream(reply.message.text, reply.thinking)
            self._record_held()
            return reply
        if self._mode == "only":
            raise ModelError(
                f"No reply from {self.name} is recorded for this request, and NBCREW_REPLAY is "
                "`only`. Run it once with NBCREW_REPLAY=auto to record one."
            )
        try:
            reply = await self._model.reply(request, listener)
        except ContextFull as error:
            self._held[key] = {"context_full": str(error)}
            raise
        self._held[key] = {
            "model": self.name,
            "message": reply.message.to_json(),
            "thinking": reply.thinking,
            "usage": asdict(reply.usage),
            "cut_off": reply.cut_off,
            "recorded_at": time.time(),
        }
        if not reply.cut_off and (reply.message.calls or reply.message.text.strip()):
            self._record_held()
        return reply

    def _record_held(self) -> None:
        while self._held:
            self._store.write("replies", *self._held.popitem())

    def _recorded(self, key: str, listener: Listener) -> Reply | None:
        if (entry := self._store.read("replies", key)) is None:
            return None
        if "context_full" in entry:
            raise ContextFull(entry["context_full"])
        try:
            return Reply(
                Message.from_json(entry["message"]),
                entry["thinking"],
                Usage(**entry["usage"]),
                entry["cut_off"],
                float(entry["recorded_at"]),
            )
        except (LookupError, TypeError, ValueError, AttributeError):
            listener.notice("A recorded reply in .nbcrew/replies is damaged, and was skipped.")
            return None
