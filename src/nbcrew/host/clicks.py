"""Getting widget messages to their widgets while a cell is still running.

A kernel queues them behind the cell. So while someone listens, they are taken off the shell
stream before the kernel sees them, and each is delivered once, by the waiting thread.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


class Clicks:
    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._stream = kernel.shell_stream
        # ipykernel 7 reads the stream on a thread of its own; 6 reads it between cells.
        self._threaded = getattr(kernel, "shell_channel_thread", None) is not None
        self._lock = threading.Lock()
        self._listeners = 0
        self._taken: deque[dict[str, Any]] = deque()
        self._ready = threading.Event()
        # pyzmq has no public way to read the callback back.
        self._pass_on: Callable[[Any], Any] | None = getattr(self._stream, "_recv_callback", None)
        if self._pass_on is None:
            return
        if self._threaded:
            self._stream.io_loop.add_callback(self._attach)
            self._ready.wait(2)
        else:
            self._attach()

    @contextmanager
    def listening(self) -> Iterator[bool]:
        with self._lock:
            self._listeners += 1
        try:
            yield self._ready.is_set()
        finally:
            with self._lock:
                self._listeners -= 1
            self._deliver()

    def pump(self) -> None:
        if self._listeners and self._ready.is_set() and not self._threaded:
            import zmq

            self._stream.flush(zmq.POLLIN)
        self._deliver()

    def _attach(self) -> None:
        self._stream.on_recv(self._receive, copy=False)
        self._ready.set()

    def _receive(self, frames: list[Any]) -> Any:
        with self._lock:
            if self._listeners and (message := self._widget_message(frames)):
                self._taken.append(message)
                return None
        assert self._pass_on is not None
        return self._pass_on(frames)

    def _widget_message(self, frames: list[Any]) -> dict[str, Any] | None:
        session = self._kernel.session
        try:
            _, parts = session.feed_identities(frames, copy=False)
            # Without its content the signature is checked but not used up, so it can be passed on.
            message: dict[str, Any] = session.deserialize(parts, content=False, copy=False)
            if message["header"]["msg_type"] != "comm_msg":
                return None
            message["content"] = session.unpack(message["content"])
            comm = self._kernel.comm_manager.comms.get(message["content"]["comm_id"])
        except Exception:
            return None  # The kernel reports a bad message in its own way.
        return message if getattr(comm, "target_name", None) == "jupyter.widget" else None

    def _deliver(self) -> None:
        while self._taken:
            message = self._taken.popleft()
            try:
                self._kernel.comm_manager.comm_msg(self._stream, None, message)
            finally:
                # A widget sends no further change until its last is answered with "idle".
                self._status("idle", message)
                self._status("busy", self._kernel.get_parent("shell"))

    def _status(self, state: str, parent: dict[str, Any]) -> None:
        kernel = self._kernel
        kernel.session.send(kernel.iopub_socket, "status", {"execution_state": state}, parent)


@cache
def clicks_of(kernel: Any) -> Clicks:
    return Clicks(kernel)
