"""The kernel's end of a command that runs under the guard."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from nbcrew.errors import ToolError
from nbcrew.worker import guard

_KEPT = 50_000  # Bytes of output kept from each end.


class Guarded:
    """A running command. However much it prints, only the start and the end are held."""

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        *,
        scratch: Path | None = None,
        descriptors: Sequence[int] = (),
    ) -> None:
        import psutil

        plan = {
            "command": command,
            "descriptors": descriptors,
            "scratch": scratch and str(scratch),
            "kernel": os.getpid(),
            "memory": _memory_limit(),
            "libraries": str(Path(psutil.__file__).parents[1]),
        }
        self._guard = subprocess.Popen(
            [sys.executable, "-I", "-S", guard.__file__],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=descriptors,
            start_new_session=True,  # Out of reach of the interrupt meant for the kernel.
        )
        assert self._guard.stdin and self._guard.stdout
        self._lifeline, self._pipe = self._guard.stdin, self._guard.stdout
        self._head, self._tail, self._size = b"", b"", 0
        self._loop = asyncio.get_running_loop()
        self._ended = asyncio.Event()
        os.set_blocking(self._pipe.fileno(), False)
        self._loop.add_reader(self._pipe, self._read)
        with contextlib.suppress(BrokenPipeError):
            self._lifeline.write(json.dumps(plan).encode() + b"\n")
            self._lifeline.flush()

    def take_output(self) -> str:
        """What it has printed since this was last asked."""
        self._read()
        skipped = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{skipped:,} bytes left out]\n".encode() if skipped else b""
        text = (self._head + gap + self._tail).decode(errors="replace")
        self._head, self._tail, self._size = b"", b"", 0
        # A progress bar redraws its line: keep the last drawing.
        return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))

    def kill(self) -> None:
        """Have the guard end everything. Returns at once."""
        if not self._lifeline.closed:
            with contextlib.suppress(BrokenPipeError), self._lifeline:
                self._lifeline.write(b"\n")

    async def wait(self) -> int:
        """The exit status, once every process has gone and the scratch folder too."""
        await self._ended.wait()
        while (status := self._guard.poll()) is None:
            await asyncio.sleep(0.002)
        return status

    def _read(self) -> None:
        if self._pipe.closed:
            return
        try:
            data = os.read(self._pipe.fileno(), 2**20)
        except BlockingIOError:
            return
        if not data:
            self._loop.remove_reader(self._pipe)
            self._pipe.close()
            self.kill()
            self._ended.set()
            self._loop.run_in_executor(None, self._guard.wait)
        room = _KEPT - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-_KEPT:]
        self._size += len(data)


def ending(status: int) -> str:
    """An exit status, as the rest of a sentence."""
    if status == guard.OUT_OF_MEMORY:
        return "ran out of memory"
    if status == 128 + signal.SIGKILL:
        return "was killed, most likely for lack of memory"
    with contextlib.suppress(ValueError):
        return f"crashed ({signal.Signals(status - 128).name})"
    return f"exited with status {status}"


def require_posix() -> None:
    if os.name != "posix":
        raise ToolError("This tool needs Linux or macOS. Use WSL, or --allow kernel.")


def _memory_limit() -> int | None:
    setting = os.environ.get("NBCREW_WORKER_MEMORY", "")
    if setting and not setting.isdecimal():
        raise ToolError(f"NBCREW_WORKER_MEMORY is {setting!r}. Set it to a number of megabytes.")
    return int(setting) * guard.MB if setting else None
