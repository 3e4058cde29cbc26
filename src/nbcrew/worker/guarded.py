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
from nbcrew.worker.printed import Printed

_SIGKILL = 9  # Windows has no name for it.


class Guarded:
    """A running command: a program with its arguments, or a line for the system's shell."""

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
        self._loop, self._ended = asyncio.get_running_loop(), asyncio.Event()
        self._printed = Printed(lambda: self._guard.poll() is not None, self._end)
        try:
            self._guard: subprocess.Popen[bytes] = subprocess.Popen(
                [sys.executable, "-I", "-S", guard.__file__],
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=self._printed.sink,
                stderr=subprocess.STDOUT,
                pass_fds=descriptors,
                **guard.APART,
            )
        except BaseException:
            self._printed.abandon()
            raise
        assert self._guard.stdin
        self._lifeline = self._guard.stdin
        with contextlib.suppress(OSError):
            self._lifeline.write(json.dumps(plan).encode() + b"\n")
            self._lifeline.flush()
        self._printed.follow()

    def take_output(self) -> str:
        """What it has printed since this was last asked."""
        return self._printed.take()

    def kill(self) -> None:
        """Have the guard end everything. Returns at once."""
        if not self._lifeline.closed:
            with contextlib.suppress(OSError), self._lifeline:
                self._lifeline.write(b"\n")

    async def wait(self) -> int:
        """The exit status, once every process has gone and the scratch folder too."""
        await self._ended.wait()
        while (status := self._guard.poll()) is None:
            await asyncio.sleep(0.002)
        return status

    def _end(self) -> None:
        self.kill()
        self._ended.set()
        self._loop.run_in_executor(None, self._guard.wait)


def ending(status: int) -> str:
    """An exit status, as the rest of a sentence."""
    if status == guard.OUT_OF_MEMORY:
        return "ran out of memory"
    if status == 128 + _SIGKILL:
        return "was killed, most likely for lack of memory"
    with contextlib.suppress(ValueError):
        return f"crashed ({signal.Signals(status - 128).name})"
    return f"exited with status {status}"


def _memory_limit() -> int | None:
    setting = os.environ.get("NBCREW_WORKER_MEMORY", "")
    if setting and not setting.isdecimal():
        raise ToolError(f"NBCREW_WORKER_MEMORY is {setting!r}. Set it to a number of megabytes.")
    return int(setting) * guard.MB if setting else None
