"""The ways to confine a worker from outside: bubblewrap on Linux, Seatbelt on macOS."""

from __future__ import annotations

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Literal, get_args

from nbcrew.errors import ToolError
from nbcrew.worker.access import PACKAGE, Access, within

Level = Literal["bubblewrap", "landlock", "seatbelt", "none"]


def levels() -> list[Level]:
    """Those worth trying here, strongest first."""
    if chosen := os.environ.get("NBCREW_CONFINEMENT"):
        if named := [level for level in get_args(Level) if level == chosen]:
            return named
        raise ToolError(f"NBCREW_CONFINEMENT is {chosen!r}. Use {', '.join(get_args(Level))}.")
    if sys.platform == "linux":
        return ["bubblewrap", "landlock"] if shutil.which("bwrap") else ["landlock"]
    return ["seatbelt"] if shutil.which("sandbox-exec") else []


def wrapper(level: Level, access: Access, folder: Path, scratch: Path) -> list[str]:
    """The words that go before the worker's command. Landlock is applied from inside."""
    if level == "bubblewrap":
        return _bubblewrap(access, folder, scratch)
    if level == "seatbelt":
        return ["sandbox-exec", "-p", seatbelt_profile(access, scratch)]
    return []


def _bubblewrap(access: Access, folder: Path, scratch: Path) -> list[str]:
    words: list[object] = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent"]
    words += ["--new-session", "--cap-drop", "ALL", "--dev", "/dev", "--tmpfs", "/dev/shm"]
    covers = []
    for path, readable in access.rules():
        if readable:
            words += ["--ro-bind-try", path, path]
        elif path.is_dir():
            words += ["--tmpfs", path]
            covers.append(path)
        else:
            words += ["--ro-bind", os.devnull, path]
    for link, target in access.links.items():
        if not within(link, access.readable):
            words += ["--symlink", target, link]
    words += ["--proc", "/proc", "--bind", scratch, scratch, "--dir", folder, "--chdir", folder]
    # Last, since a readable path may lie inside a covered one.
    for cover in (*covers, "/dev", "/"):
        words += ["--remount-ro", cover]
    return [*map(str, words), "--"]


def seatbelt_profile(access: Access, scratch: Path) -> str:
    """Everything is denied but what is listed, and the last rule that matches decides."""

    def quoted(path: Path) -> str:
        return json.dumps(str(path), ensure_ascii=False)

    return "\n".join(
        [
            "(version 1)",
            "(deny default)",
            "(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)",
            "(allow signal process-info* (target same-sandbox))",
            '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
            '(allow file-read* (literal "/") (literal "/dev/urandom") (literal "/dev/random"))',
            *(
                f"({'allow' if readable else 'deny'} file-read-data (subpath {quoted(path)}))"
                for path, readable in access.rules()
            ),
            f"(allow file-read-data (literal {quoted(PACKAGE.parent)}))",
            f'(allow file-read* file-write* (subpath {quoted(scratch)}) (literal "/dev/null"))',
        ]
    )
