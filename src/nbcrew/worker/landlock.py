"""Confinement from inside the worker, for Linux where bubblewrap can't run."""

from __future__ import annotations

import contextlib
import ctypes
import os
from pathlib import Path
from typing import Any

from nbcrew.worker import seccomp
from nbcrew.worker.access import PACKAGE, Access

_CAPABILITY_VERSION, _CAP_DAC_OVERRIDE = 0x20080522, 1 << 1


def grants(access: Access) -> dict[str, list[str]]:
    """Landlock can only allow, so a folder that holds something hidden is granted piecemeal."""
    mixed = {parent for path in access.hidden for parent in path.parents}
    whole, listed = [], []
    queue = [path for path, readable in access.rules() if readable]
    while queue:
        path = queue.pop()
        if path in access.hidden:
            continue
        if path in mixed:
            listed.append(str(path))
            with contextlib.suppress(OSError):
                queue += [each for each in path.iterdir() if not each.is_symlink()]
        else:
            whole.append(str(path))
    return {"whole": whole, "listed": listed}


def confine(whole: list[str], listed: list[str], scratch: str) -> None:
    """Restrict this process for good. It binds only threads started later, so it comes first."""
    from py_landlock import AccessFs, Landlock

    rules = Landlock(strict=False)
    read = AccessFs.READ_FILE | AccessFs.EXECUTE
    write = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE

    def allow(path: str, rights: Any) -> None:
        if os.path.exists(path):  # noqa: PTH110
            listing = AccessFs.READ_DIR if Path(path).is_dir() else 0
            rules.add_path_rule(path, access=rights | listing)

    for path in (*whole, "/proc", "/dev/urandom", "/dev/random", "/dev/zero"):
        allow(path, read)
    for path in (*listed, str(PACKAGE.parent)):
        allow(path, AccessFs.READ_DIR)
    allow(os.devnull, write)
    allow("/dev/shm", write | AccessFs.MAKE_REG | AccessFs.REMOVE_FILE)  # For semaphores.
    allow(scratch, ~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK))
    rules.apply()
    _drop_capabilities()
    seccomp.install(rules.abi_version)


def _drop_capabilities() -> None:
    """With them, root reads other processes' environments through /proc."""
    libc = ctypes.CDLL(None, use_errno=True)
    header, held = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    libc.capget(header, held)
    # Root in a container needs this one to read a project that another user owns.
    kept = held[1] & _CAP_DAC_OVERRIDE
    if libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)):
        raise OSError(ctypes.get_errno(), "capabilities can't be dropped")
