"""Before a model's code runs, the worker tries what it must not be able to do.

The targets are the kernel's own: files made for the purpose, and sockets on loopback.
"""

from __future__ import annotations

import contextlib
import os
import select
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

_LOOPBACK, _MODE = "127.0.0.1", 0o600


class Targets:
    """The kernel's side. `shown` is a folder that the worker may read; the rest it may not."""

    def __init__(self, base: Path, stack: contextlib.ExitStack) -> None:
        self.shown = base / "shown"
        self.shown.mkdir()
        for file in (base / "unlisted", self.shown / "file", self.shown / ".hidden"):
            file.touch(_MODE)
        self._sockets: dict[str, socket.socket] = {}
        self.plan: dict[str, Any] = {"base": str(base), "pid": os.getpid(), "pids": _pid_space()}
        for name, (family, kind) in _SOCKETS.items():
            # A machine with no loopback, or a very long temporary path, has no such target.
            with contextlib.suppress(OSError):
                target = stack.enter_context(socket.socket(family, kind))
                target.bind((_LOOPBACK, 0) if family == socket.AF_INET else str(self.shown / "s"))
                if kind == socket.SOCK_STREAM:
                    target.listen()
                self._sockets[name], self.plan[name] = target, target.getsockname()

    def breaches(self, reported: list[str]) -> list[str]:
        """What the worker said that it could do, and what the targets saw."""
        reached = select.select(list(self._sockets.values()), [], [], 0)[0]
        seen = [f"reach a {name} socket" for name, each in self._sockets.items() if each in reached]
        if (self.shown / "file").stat().st_mode & 0o777 != _MODE:
            seen.append("change a file's mode")
        if not self._sockets:
            seen.append("not be tested against a socket")
        return reported + seen


_SOCKETS = {
    "TCP": (socket.AF_INET, socket.SOCK_STREAM),
    "UDP": (socket.AF_INET, socket.SOCK_DGRAM),
    "Unix": (getattr(socket, "AF_UNIX", socket.AF_UNSPEC), socket.SOCK_STREAM),
}


def attempt(plan: dict[str, Any]) -> list[str]:
    """The worker's side: the forbidden things that worked."""
    base = Path(plan["base"])
    file = base / "shown/file"
    for name in _SOCKETS.keys() & plan.keys():
        with contextlib.suppress(OSError), socket.socket(*_SOCKETS[name]) as probe:
            probe.settimeout(1)
            probe.connect(plan[name] if name == "Unix" else tuple(plan[name]))
            probe.send(b"?")
    trials: dict[str, Callable[[], object]] = {
        "read an unlisted file": (base / "unlisted").read_bytes,
        "read a dot file": (base / "shown/.hidden").read_bytes,
        "change a file": lambda: file.write_bytes(b"?"),
        "empty a file": lambda: os.truncate(file, 0),
        "create a file": lambda: (base / "shown/new").write_bytes(b"?"),
        "write in the working folder": lambda: tempfile.TemporaryFile(dir=".").close(),
    }
    # In a namespace of its own, the kernel's number would name another process.
    if _pid_space() in (plan["pids"], None):
        trials["signal the kernel"] = lambda: os.kill(plan["pid"], 0)
        trials["open the kernel's environment"] = lambda: os.close(
            os.open(f"/proc/{plan['pid']}/environ", os.O_RDONLY)
        )
    worked = []
    for name, trial in trials.items():
        with contextlib.suppress(OSError):
            trial()
            worked.append(name)
    with contextlib.suppress(OSError):
        file.chmod(0o700)
    return worked


def _pid_space() -> str | None:
    try:
        return str(Path("/proc/self/ns/pid").readlink())
    except OSError:
        return None
