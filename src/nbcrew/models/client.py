"""The one model client: a streamed litellm request, with our own retries."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from typing import Any

from nbcrew.errors import ModelError
from nbcrew.models import ollama, unlogged
from nbcrew.models.abilities import Abilities
from nbcrew.models.destination import OLLAMA, Destination
from nbcrew.models.draft import Draft
from nbcrew.models.failures import Failure, StreamCut
from nbcrew.models.features import FEATURES, request_arguments
from nbcrew.models.types import Listener, Reply, Request

STALL_SECONDS = 300.0
# Endings that litellm passes on as "stop", though the model had not finished.
_BROKEN_ENDINGS = ("error", "network_error", "abort", "malformed_function_call")

# What each server has refused, so that it is asked only once.
_refused: defaultdict[tuple[str, str | None], set[str]] = defaultdict(set)


class ToolsRefused(Exception):
    """The server takes no `tools`."""


class Client:
    def __init__(
        self, litellm: Any, name: str, destination: Destination, embedded: bool = False
    ) -> None:
        self._litellm, self._name, self._destination = litellm, name, destination
        self.abilities = Abilities(litellm, destination, free=embedded)
        address = destination.route, destination.base_url
        self._lacks = {"images", "thinking"} if embedded else _refused[address]
        # The embedded model takes one request at a time, so silence may only be a queue.
        self._stall = 3600.0 if embedded else STALL_SECONDS

    async def send(self, request: Request, listener: Listener, **options: Any) -> Reply:
        """One whole reply. Its calls are seen only then, so a retry never runs a tool twice."""
        await self._learn_silent_lacks(request, listener)
        if "images" in self._lacks and any(message.images for message in request.messages):
            self._go_without("images", listener)  # every card that loses one says so
        failures: list[Failure] = []
        while True:
            if request.tools and "tools" in self._lacks:
                raise ToolsRefused
            arguments, used = request_arguments(
                request, self._destination, self.abilities, self._lacks
            )
            draft = Draft()
            try:
                await self._stream(arguments | options, draft, listener)
            except Exception as error:
                failure = Failure(error, self._name, self._destination, draft.begun)
            else:
                return self._reply(draft, request)
            listener.drop_draft()
            if feature := failure.refused(used):
                self._go_without(feature, listener)
                continue
            if (wait := failure.wait(failures)) is None:
                raise failure.as_error()
            failures.append(failure)
            listener.notice(f"{failure.cause()}. Trying again in {wait:.1f} s.")
            await asyncio.sleep(wait)

    async def _learn_silent_lacks(self, request: Request, listener: Listener) -> None:
        """What would be dropped on the way, with no refusal to learn from."""
        if request.tools and "tools" not in self._lacks and not self.abilities.calls:
            self._go_without("tools", listener)
        if (
            self._destination.provider == OLLAMA
            and "images" not in self._lacks
            and any(message.images for message in request.messages)
            and await ollama.is_blind(self._litellm, self._destination)
        ):
            self._lacks.add("images")

    def _go_without(self, feature: str, listener: Listener) -> None:
        self._lacks.add(feature)
        if without := FEATURES[feature].without:
            listener.notice(f"{self._name} {without}.")

    async def _stream(self, arguments: dict[str, Any], draft: Draft, listener: Listener) -> None:
        stream = await self._litellm.acompletion(
            **arguments,
            stream=True,
            timeout=self._stall,
            max_retries=0,  # its own ignore Retry-After, multiply, and repeat a 401
            litellm_logging_obj=unlogged.record(arguments["model"], arguments["messages"]),
        )
        try:
            async for chunk in stream:
                text, thinking = draft.add(chunk)
                if text or thinking:
                    listener.stream(text, thinking)
                if draft.finish and draft.usage:
                    break  # to end the stream, litellm would put the reply together again
        finally:
            await stream.aclose()  # so that a stopped run stops the model too
        # On some routes litellm makes up a "stop" for a stream that merely ended.
        ending = stream.received_finish_reason or stream.intermittent_finish_reason
        if not ending or (draft.native_finish or ending).lower() in _BROKEN_ENDINGS:
            raise StreamCut

    def _reply(self, draft: Draft, request: Request) -> Reply:
        if draft.finish == "content_filter":
            raise ModelError(
                f"The content filter of {self._name} stopped its reply. "
                "Reword the task, or choose another model."
            )
        message = draft.message(self._destination.route, len(request.messages))
        return Reply(message, draft.thinking, self.abilities.usage(draft.usage), draft.cut_off)
