"""The one lasting thread on which every run takes place."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_lock = threading.Lock()
_loops: list[asyncio.AbstractEventLoop] = []
_detached: set[asyncio.Task[Any]] = set()


def loop() -> asyncio.AbstractEventLoop:
    with _lock:
        if not _loops:
            _loops.append(asyncio.new_event_loop())
            threading.Thread(target=_loops[0].run_forever, name="nbcrew", daemon=True).start()
        return _loops[0]


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, loop())


def result_of(work: Coroutine[Any, Any, T]) -> T:
    """Wait for `work` from another thread. An interrupt cancels it."""
    future = submit(work)
    try:
        return future.result()
    finally:
        future.cancel()


def detach(work: Coroutine[Any, Any, object]) -> None:
    """Go on without waiting. The loop itself holds tasks only weakly."""
    task = asyncio.ensure_future(work)
    _detached.add(task)
    task.add_done_callback(_detached.discard)
