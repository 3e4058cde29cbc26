"""The one model client: a streamed litellm request, with our own retries."""

from __future__ import annotations

import asyncio
import os
from collections import defaultdict
from copy import deepcopy
from typing import Any

from nbcrew.errors import ModelError
from nbcrew.models.abilities import Abilities
from nbcrew.models.destination import OLLAMA, Destination
from nbcrew.models.draft import Draft
from nbcrew.models.failures import Failure, StreamCut
from nbcrew.models.types import Listener, Reply, Request
from nbcrew.models.wire import chat_messages, chat_tools

STALL_SECONDS = 300.0
OLLAMA_CONTEXT = 16384  # left unset, Ollama uses a few thousand tokens and silently cuts the rest

_WITHOUT = {
    "tools": "has no tool calls of its own, so it is given its tools as text",
    "images": "can't see images, so it is told that they were left out",
    "thinking": "has no thinking levels, so none is set",
    "schema": "can't be held to a schema, so its answer is only checked afterwards",
}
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
        self._lacks = {"images", "thinking"} if embedded else _refused[self._address]
        # The embedded model takes one request at a time, so silence may only be a queue.
        self._stall = 3600.0 if embedded else STALL_SECONDS

    @property
    def _address(self) -> tuple[str, str | None]:
        return self._destination.route, self._destination.base_url

    async def send(self, request: Request, listener: Listener, **options: Any) -> Reply:
        """One whole reply. Its calls are seen only then, so a retry never runs a tool twice."""
        attempt = 0
        while True:
            if request.tools and "tools" in self._lacks:
                raise ToolsRefused
            arguments, used = self._arguments(request)
            try:
                draft = await self._stream(arguments | options, listener)
            except Exception as error:
                failure = Failure(error, self._name, self._destination)
            else:
                return self._reply(draft, request)
            listener.drop_draft()
            if feature := next((each for each in failure.refused() if each in used), None):
                self._lacks.add(feature)
                listener.notice(f"{self._name} {_WITHOUT[feature]}.")
                continue
            attempt += 1
            if (wait := failure.wait(attempt)) is None:
                raise failure.as_error()
            listener.notice(f"{failure.cause()}. Trying again in {wait:.1f} s.")
            await asyncio.sleep(wait)

    def _arguments(self, request: Request) -> tuple[dict[str, Any], set[str]]:
        """litellm's arguments, and the features in them that a server might refuse."""
        to, used = self._destination, set()
        sees = self.abilities.sees and "images" not in self._lacks
        arguments: dict[str, Any] = {
            "model": to.route,
            "messages": chat_messages(request, to.route, sees),
            "api_base": to.base_url,
            "api_key": to.key,
            "stream": True,
            "stream_options": {"include_usage": True},
            "timeout": self._stall,
            "max_retries": 0,  # its own ignore Retry-After, multiply, and repeat a 401
            "drop_params": True,
        }
        if sees and any(message.images for message in request.messages):
            used.add("images")
        # Tools stay in a final request to keep the cached prefix; Ollama can't be told not to call.
        if request.tools and not (request.final and to.provider == OLLAMA):
            used.add("tools")
            arguments["tools"] = chat_tools(request.tools)
            if request.final:
                arguments["tool_choice"] = "none"
        if "thinking" not in self._lacks and (effort := self.abilities.effort(request.thinking)):
            used.add("thinking")
            arguments["reasoning_effort"] = effort
            if to.provider in ("openai", "azure"):  # else dropped for a name that it doesn't know
                arguments["allowed_openai_params"] = ["reasoning_effort"]
        if request.schema and "schema" not in self._lacks:
            used.add("schema")
            schema = {"name": "answer", "schema": deepcopy(request.schema)}
            arguments["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self.abilities.caches_on_request:
            arguments["cache_control_injection_points"] = [
                {"location": "message", "role": "system"},
                {"location": "message", "index": -1},
            ]
        if to.provider == OLLAMA:
            size = os.environ.get("OLLAMA_CONTEXT_LENGTH", "")
            arguments["num_ctx"] = int(size) if size.isdecimal() else OLLAMA_CONTEXT
        return arguments, used

    async def _stream(self, arguments: dict[str, Any], listener: Listener) -> Draft:
        draft = Draft()
        stream = await self._litellm.acompletion(**arguments)
        try:
            async for chunk in stream:
                text, thinking = draft.add(chunk)
                if text or thinking:
                    listener.stream(text, thinking)
        finally:
            await stream.aclose()  # so that a stopped run stops the model too
        # On some routes litellm makes up a "stop" for a stream that merely ended.
        endings = ("received_finish_reason", "intermittent_finish_reason")
        if not any(getattr(stream, name, True) for name in endings):
            raise StreamCut
        return draft

    def _reply(self, draft: Draft, request: Request) -> Reply:
        if draft.finish == "content_filter":
            raise ModelError(
                f"The content filter of {self._name} stopped its reply. "
                "Reword the task, or choose another model."
            )
        message = draft.message(self._destination.route, len(request.messages))
        return Reply(message, draft.thinking, self.abilities.usage(draft.usage), draft.cut_off)
