"""What a guarded command prints. However much that is, only the start and the end are held."""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

_KEPT = 50_000  # Bytes from each end.


class Printed:
    """The command writes to the descriptor `sink`. `exited` tells whether it has gone."""

    def __init__(self, exited: Callable[[], bool], on_end: Callable[[], None]) -> None:
        self._exited, self._on_end = exited, on_end
        self._loop = asyncio.get_running_loop()
        self._head, self._tail, self._size = b"", b"", 0
        if sys.platform == "win32":  # A pipe can't be read without blocking there; a file can.
            self.sink, self._path = tempfile.mkstemp(prefix="nbcrew-")
            self._source = Path(self._path).open("rb", buffering=0)  # noqa: SIM115
        else:
            source, self.sink = os.pipe()
            os.set_blocking(source, False)
            self._source = os.fdopen(source, "rb", buffering=0)

    def follow(self) -> None:
        """Call once the command has started."""
        os.close(self.sink)
        if sys.platform == "win32":
            self._poll()
        else:
            self._loop.add_reader(self._source, self._read)

    def abandon(self) -> None:
        """Call if the command didn't start."""
        os.close(self.sink)
        self._close()

    def take(self) -> str:
        """What it has printed since this was last asked."""
        self._read()
        skipped = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{skipped:,} bytes left out]\n".encode() if skipped else b""
        text = (self._head + gap + self._tail).decode(errors="replace")
        self._head, self._tail, self._size = b"", b"", 0
        # A progress bar redraws its line: keep the last drawing.
        return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))

    def _poll(self) -> None:
        if self._exited():
            self._read()
            self._close()
            self._on_end()
        else:
            self._loop.call_later(0.05, self._poll)

    def _read(self) -> None:
        if self._source.closed:
            return
        data = self._source.read(2**20)
        self._keep(data or b"")
        if sys.platform == "win32":
            start = self._source.tell()
            resume = max(os.fstat(self._source.fileno()).st_size - _KEPT, start)
            self._size += self._source.seek(resume) - start
            self._keep(self._source.read(_KEPT))
        elif data == b"":  # None is a pipe that is only empty.
            self._loop.remove_reader(self._source)
            self._close()
            self._on_end()

    def _keep(self, data: bytes) -> None:
        room = _KEPT - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-_KEPT:]
        self._size += len(data)

    def _close(self) -> None:
        self._source.close()
        if sys.platform == "win32":
            with contextlib.suppress(OSError):  # Something that the command left has it open.
                Path(self._path).unlink()
