"""A small process between the kernel and a command, so that nothing outlives either.

It ends the command and all that it started when the command exits, memory runs short, or the
kernel lets go or dies; then it removes the scratch folder. It runs as a script, for a quick start.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

MB = 2**20
OUT_OF_MEMORY = 199  # An exit status that no signal gives.
_RESERVE = 300 * MB
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
# How to start a process out of reach of the interrupt that is meant for the kernel.
APART: dict[str, Any] = (
    {"creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)}
    if sys.platform == "win32"
    else {"start_new_session": True}
)


def free_memory() -> int:
    """Bytes that can still be had, within a container's limit too."""
    import psutil

    free: int = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError, KeyError):
        group = Path("/sys/fs/cgroup")
        limit = int((group / "memory.max").read_text())
        use = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        free = min(free, limit - int(use["anon"]) - int(use["shmem"]))
    return free


def room_for_worker() -> bool:
    """Whether one more worker, with the usual libraries loaded, would fit in memory."""
    return free_memory() > _RESERVE + 700 * MB


def _watch(child: subprocess.Popen[bytes], kernel: int, limit: int | None) -> int:
    import psutil

    family: list[psutil.Process] = []
    listed = 0.0
    lifeline = threading.Thread(target=os.read, args=(0, 1), daemon=True)
    lifeline.start()
    while (status := child.poll()) is None:
        lifeline.join(0.05)
        # A fork of the kernel keeps the pipe open after the kernel has died, hence the second test.
        if not lifeline.is_alive() or (sys.platform != "win32" and os.getppid() != kernel):
            return 0
        free = free_memory()
        if limit is None and free > _RESERVE:
            continue
        if time.monotonic() > listed + 0.5:
            family, listed = psutil.Process().children(recursive=True), time.monotonic()
        used = 0
        for process in family:
            with contextlib.suppress(psutil.Error):
                memory = process.memory_info()
                used += memory.rss - getattr(memory, "shared", 0)
        if used > (limit if limit and free > _RESERVE else _RESERVE):
            return OUT_OF_MEMORY
    return status if status >= 0 else 128 - status


def _end_all(child: subprocess.Popen[bytes]) -> None:
    import psutil

    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
    deadline = time.monotonic() + 10
    while (family := psutil.Process().children(recursive=True)) and time.monotonic() < deadline:
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        child.poll()
        if sys.platform != "win32":
            with contextlib.suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
        time.sleep(0.002)
    # joblib's own cleaner has just been killed with the rest.
    for semaphore in Path("/dev/shm").glob(f"sem.loky-{child.pid}-*"):
        semaphore.unlink(missing_ok=True)


def _remove(folder: str) -> None:
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                with contextlib.suppress(OSError):
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def _die_first() -> None:
    """In the child: go when the guard does, and before the kernel when memory runs out."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")


def main(plan: dict[str, Any]) -> int:
    sys.path.append(plan["libraries"])
    if sys.platform == "linux":
        # Daemons that the command leaves become our children, where they can be found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # A server that shuts down may signal all of a kernel's descendants: tidy up first.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    with contextlib.ExitStack() as cleanup:
        if plan["scratch"]:
            cleanup.callback(_remove, plan["scratch"])
        try:
            child = subprocess.Popen(
                plan["command"],
                shell=isinstance(plan["command"], str),
                stdin=subprocess.DEVNULL,
                pass_fds=plan["descriptors"],
                preexec_fn=_die_first if sys.platform == "linux" else None,
                **APART,
            )
        except OSError as error:
            print(error)
            return 127
        cleanup.callback(_end_all, child)
        cleanup.callback(signal.signal, signal.SIGTERM, signal.SIG_IGN)
        for descriptor in plan["descriptors"]:
            os.close(descriptor)
        return _watch(child, plan["kernel"], plan["memory"])


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.stdin.buffer.readline())))
