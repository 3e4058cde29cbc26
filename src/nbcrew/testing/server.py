"""An OpenAI-style chat server on loopback that follows a script."""

from __future__ import annotations

import itertools
import json
import re
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from nbcrew.testing.script import Call, Failure, Item, Turn, fail, say


class ScriptedServer:
    """Gives one item of its script to each request, or whatever `respond(request)` returns.

    `model` is the name in `environment`: use a real one, such as `openai/gpt-4o`, to get a price.
    `usage` is the input and output tokens that each reply reports.
    """

    def __init__(
        self, *script: Item, model: str = "openai/scripted", usage: tuple[int, int] = (100, 20)
    ) -> None:
        self.model, self.usage = model, usage
        self.requests: list[dict[str, Any]] = []
        self.headers: list[dict[str, str]] = []  # of each request, with names in lower case
        self.respond: Callable[[dict[str, Any]], Item] = self._next
        self._script = deque(script)
        self._ids = itertools.count(1)
        self._closed = threading.Event()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.scripted = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    @property
    def environment(self) -> dict[str, str]:
        """The variables that point nbcrew at this server."""
        key = "scripted-server-key"
        return {"NBCREW_MODEL": self.model, "NBCREW_BASE_URL": self.url, "OPENAI_API_KEY": key}

    def add(self, *items: Item) -> None:
        self._script.extend(items)

    def __enter__(self) -> ScriptedServer:
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        self._http.shutdown()
        self._http.server_close()

    def _next(self, request: dict[str, Any]) -> Item:
        try:
            return self._script.popleft()
        except IndexError:
            return fail(400, f"The script has no reply for request {len(self.requests)}")

    def _events(self, turn: Turn) -> Iterator[str]:
        def event(choices: list[dict[str, Any]], **more: Any) -> str:
            about = {"id": "scripted", "object": "chat.completion.chunk", "model": "scripted"}
            return json.dumps({**about, "created": 0, "choices": choices, **more})

        for delta in self._deltas(turn):
            if turn.delay and self._closed.wait(turn.delay):
                return
            yield event([{"index": 0, "delta": delta, "finish_reason": None}])
        if turn.finish is None:
            return
        finish = "tool_calls" if turn.calls and turn.finish == "stop" else turn.finish
        yield event([{"index": 0, "delta": {}, "finish_reason": finish}])
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        yield event([], usage=dict(zip(names, (*self.usage, sum(self.usage)), strict=True)))
        yield "[DONE]"

    def _deltas(self, turn: Turn) -> Iterator[dict[str, Any]]:
        yield {"role": "assistant", "content": ""}
        for key, text in ("reasoning_content", turn.thinking), ("content", turn.text):
            yield from ({key: word} for word in re.findall(r"\S+\s*|\s+", text))
        for index, call in enumerate(turn.calls):
            half = len(call.arguments) // 2
            start = {"name": call.tool, "arguments": call.arguments[:half]}
            named = {"id": f"call_{next(self._ids)}", "type": "function", "function": start}
            for part in named, {"function": {"arguments": call.arguments[half:]}}:
                yield {"tool_calls": [{"index": index, **part}]}
        yield from turn.deltas


class _Http(ThreadingHTTPServer):
    request_queue_size = 256
    scripted: ScriptedServer


class _Handler(BaseHTTPRequestHandler):
    server: _Http
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        scripted = self.server.scripted
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        scripted.requests.append(request)
        scripted.headers.append({name.lower(): value for name, value in self.headers.items()})
        try:
            item = scripted.respond(request)
        except Exception as error:  # shown by the run, where the test's author will see it
            item = fail(400, f"respond raised {error!r}")
        with suppress(ConnectionError):  # the run was stopped
            if isinstance(item, Failure):
                self._fail(item)
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            if (turn := _as_turn(item)).finish is None:  # so that the client sees a lost connection
                self.send_header("Content-Length", str(2**30))
            self.end_headers()
            for event in scripted._events(turn):
                self.wfile.write(f"data: {event}\n\n".encode())

    def _fail(self, failure: Failure) -> None:
        self.send_response(failure.status)
        self.send_header("Content-Type", "application/json")
        if failure.retry_after is not None:
            self.send_header("Retry-After", str(failure.retry_after))
        self.end_headers()
        self.wfile.write(json.dumps({"error": {"message": failure.message}}).encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Say nothing: a notebook would show it."""


def _as_turn(item: str | Call | Sequence[Call] | Turn) -> Turn:
    if isinstance(item, Turn):
        return item
    if isinstance(item, str):
        return say(item)
    return say("", item) if isinstance(item, Call) else say("", *item)
