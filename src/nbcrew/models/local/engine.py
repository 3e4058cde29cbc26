"""Starting the embedded model's process when it is needed, and ending it when it is idle."""

from __future__ import annotations

import asyncio
import json
import os
import secrets
import subprocess
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from nbcrew.errors import ModelError
from nbcrew.models.types import Listener
from nbcrew.worker.guard import APART

IDLE_SECONDS = 600.0
_DIED = "The embedded model's process ended. Check that 4 GB of memory is free, and run again."


@dataclass(frozen=True)
class Serving:
    source: str
    url: str
    has_tools: bool
    key: str = field(repr=False)


class Engine:
    def __init__(self, sources: tuple[str, ...]) -> None:
        self.users = 0
        self.idle: threading.Timer | None = None
        self._key = secrets.token_urlsafe(24)
        self._report: dict[str, Any] = {"progress": "Starting the embedded model"}
        # Not `-m`, which would let a file in the user's folder stand in for a library.
        script = "import sys; del sys.path[0]; from nbcrew.models.local.server import main; main()"
        self.process = subprocess.Popen(
            [sys.executable, "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"},
            text=True,
            **APART,
        )
        orders = {"sources": sources, "key": self._key, "parent": os.getpid()}
        self._reader = threading.Thread(
            target=self._follow, args=(orders,), name="nbcrew-embedded", daemon=True
        )
        self._reader.start()

    @property
    def serving(self) -> bool:
        return "url" in self._report and self.process.poll() is None

    async def ready(self, listener: Listener) -> Serving:
        shown = ""
        while "progress" in (report := self._report):
            if report["progress"] != shown:
                listener.progress(shown := report["progress"])
            await asyncio.sleep(0.1)
        if shown:
            listener.progress("")
        if "error" in report:
            raise ModelError(report["error"])
        return Serving(**report, key=self._key)

    def stop(self) -> None:
        if self.idle:
            self.idle.cancel()
        self.process.kill()

    def _follow(self, orders: dict[str, Any]) -> None:
        with suppress(OSError, ValueError), self.process as process:
            print(json.dumps(orders), file=process.stdin, flush=True)
            for line in process.stdout or ():
                self._report = json.loads(line)
        if "error" not in self._report:
            self._report = {"error": _DIED}


_lock = threading.Lock()
engines: dict[tuple[str, ...], Engine] = {}


@asynccontextmanager
async def serving(sources: tuple[str, ...], listener: Listener) -> AsyncIterator[Serving]:
    """The server for the first of `sources` that can be had. All runs share it."""
    with _lock:
        for name, other in list(engines.items()):
            if not other.users and (name != sources or not other.serving):
                engines.pop(name).stop()  # each holds gigabytes
        if sources not in engines:
            engines[sources] = Engine(sources)
        engine = engines[sources]
        engine.users += 1
        if engine.idle:
            engine.idle.cancel()
    try:
        yield await engine.ready(listener)
    finally:
        with _lock:
            engine.users -= 1
            if not engine.users:
                # One that was interrupted while downloading ends at once.
                wait = IDLE_SECONDS if engine.serving else 0
                engine.idle = threading.Timer(wait, _stop_if_idle, (sources, engine))
                engine.idle.daemon = True
                engine.idle.start()


def _stop_if_idle(sources: tuple[str, ...], engine: Engine) -> None:
    with _lock:
        if not engine.users and engines.get(sources) is engine:
            engines.pop(sources).stop()
