"""The project's `.nbcrew/` folder: one JSON file an entry, so kernels and git can share it."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args

from nbcrew.files import write_atomically

FORMAT_VERSION = 1
Shelf = Literal["replies", "runs", "threads", "versions"]

_GITIGNORE = """\
# These files hold what agents were shown. To commit the recorded replies, uncomment the last line.
/*
!/.gitignore
# !/replies/
"""


class Store:
    """Trouble with the disk costs a miss and a call to `warn`, never an error."""

    def __init__(self, project: Path, warn: Callable[[str], None] = lambda text: None) -> None:
        self.folder = project / ".nbcrew"
        self._warn = warn

    def path(self, shelf: Shelf, key: str) -> Path:
        """Where an entry lives. Keys are hex digests and run ids."""
        return self.folder / shelf / key[:2] / f"{key}.json"

    def read(self, shelf: Shelf, key: str) -> dict[str, Any] | None:
        path = self.path(shelf, key)
        try:
            entry = json.loads(path.read_bytes())
            if entry["version"] == FORMAT_VERSION:
                return dict(entry["value"])
            self._warn(f"Skipped {path.name} in .nbcrew/{shelf}: a newer nbcrew wrote it.")
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, ValueError, LookupError, TypeError):
            self._warn(f"Skipped {path.name} in .nbcrew/{shelf}: it is damaged or unreadable.")
        return None

    def write(self, shelf: Shelf, key: str, value: dict[str, Any]) -> bool:
        """Whether the entry was stored."""
        content = json.dumps({"version": FORMAT_VERSION, "value": value}).encode()
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            if not (ignore := self.folder / ".gitignore").exists():
                write_atomically(ignore, _GITIGNORE.encode())
            write_atomically(self.path(shelf, key), content, mode=0o600)
        except OSError as error:
            self._warn(f"Nothing is being stored in .nbcrew/ ({error.strerror}), so no replay.")
            return False
        return True

    def entries(self, shelf: Shelf) -> Iterator[Path]:
        return (self.folder / shelf).glob("*/*.json")

    def sizes(self) -> dict[Shelf, tuple[int, int]]:
        """Each shelf's number of entries and of bytes."""
        sizes = {s: [path.stat().st_size for path in self.entries(s)] for s in get_args(Shelf)}
        return {shelf: (len(each), sum(each)) for shelf, each in sizes.items()}

    def prune(self, days: float) -> int:
        """Delete what was written more than `days` ago, and say how many files went."""
        cutoff, deleted = time.time() - days * 86400, 0
        for shelf in get_args(Shelf):
            for path in (self.folder / shelf).glob("*/*"):
                with suppress(FileNotFoundError):  # another kernel got there first
                    if path.stat().st_mtime <= cutoff:
                        path.unlink()
                        deleted += 1
        return deleted
