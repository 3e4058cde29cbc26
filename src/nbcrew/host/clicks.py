"""Getting widget messages to their widgets while a cell is still running.

A kernel queues them behind the cell. So while someone listens, they are taken off the shell
stream before the kernel sees them, and each is delivered once, by the waiting thread.
So is what a reloaded page asks before it can show widgets: the kernel's details and their states.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_STATES = "jupyter.widget.control"  # the comm over which a page asks for the widgets' states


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
        self._opening: set[str] = set()  # comms for states, which the kernel may not have seen yet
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
            self._stream.flush()
        self._deliver()

    def _attach(self) -> None:
        self._stream.on_recv(self._receive, copy=False)
        self._ready.set()

    def _receive(self, frames: list[Any]) -> Any:
        with self._lock:
            if self._listeners and (message := self._take(frames)):
                self._taken.append(message)
                return None
        assert self._pass_on is not None
        return self._pass_on(frames)

    def _take(self, frames: list[Any]) -> dict[str, Any] | None:
        """The message, if it is one that can't wait for the cell to end."""
        session = self._kernel.session
        try:
            sender, parts = session.feed_identities(frames, copy=False)
            # Without its content the signature is checked but not used up, so it can be passed on.
            message: dict[str, Any] = session.deserialize(parts, content=False, copy=False)
            if message["msg_type"] == "kernel_info_request":
                # Here, since only the thread that reads the stream may write to it.
                details = {"status": "ok", **self._kernel.kernel_info}
                session.send(self._stream, "kernel_info_reply", details, message, sender)
                return message
            if message["msg_type"] not in ("comm_open", "comm_msg", "comm_close"):
                return None
            message["content"] = session.unpack(message["content"])
            return message if self._is_for_widgets(message) else None
        except Exception:
            return None  # The kernel reports a bad message in its own way.

    def _is_for_widgets(self, message: dict[str, Any]) -> bool:
        comm_id = message["content"]["comm_id"]
        if message["content"].get("target_name") == _STATES:
            self._opening.add(comm_id)
        comm = self._kernel.comm_manager.comms.get(comm_id)
        is_widget = getattr(comm, "target_name", None) == "jupyter.widget"
        return comm_id in self._opening or (is_widget and message["msg_type"] == "comm_msg")

    def _deliver(self) -> None:
        while self._taken:
            message = self._taken.popleft()
            try:
                if (kind := message["msg_type"]).startswith("comm_"):
                    getattr(self._kernel.comm_manager, kind)(self._stream, None, message)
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
