"""The project's `.nbcrew/` folder: one JSON file an entry, so kernels and git can share it.

docs/replay.md gives the format. Format 1 must stay readable: tests/replay/format1 holds a sample.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from nbcrew.files import write_atomically

FORMAT_VERSION = 1
Shelf = Literal["replies", "runs", "threads", "versions"]

_GITIGNORE = """\
/*
!/.gitignore
!/replies/
*.tmp
# To commit the recorded replies, delete the last line. The rest stays out of git.
*
"""
_SUBFOLDERS = [f"{number:02x}" for number in range(256)]
_ENTRY = re.compile(r"[0-9a-f]+\.json")
_DRAFT = re.compile(r"\.[0-9a-f]+\..*tmp")  # left by a process that was killed as it wrote
_COUNTED = 300  # entries on a shelf, past which its size is estimated
_PROJECT = "<nbcrew:project>"  # stands for the project's folder, which differs in each clone
_KEY_NAME = re.compile(r"(?:API|ACCESS|AUTH)_(?:KEY|TOKEN)$")


class Size(NamedTuple):
    entries: int
    bytes: int


class Store:
    """Trouble with the disk costs a miss and a call to `warn`, never an error."""

    def __init__(self, project: Path, warn: Callable[[str], None] = lambda text: None) -> None:
        self.folder = project / ".nbcrew"
        self._run_log = self.folder / "runs" / "order.txt"
        self._warn = warn
        root = project.absolute()
        self._project = json.dumps(str(root))[1:-1] if root.name else _PROJECT
        # A short one is a stand-in, such as `ollama`, and is also an ordinary word.
        keys = (os.environ[name].strip() for name in os.environ if _KEY_NAME.search(name))
        self._api_keys = [json.dumps(key)[1:-1] for key in keys if len(key) >= 16]

    def path(self, shelf: Shelf, key: str) -> Path:
        """Where an entry lives. Keys are hex digests and run ids."""
        return self.folder / shelf / key[:2] / f"{key}.json"

    def read(self, shelf: Shelf, key: str) -> dict[str, Any] | None:
        """The value exactly as it was written, or None."""
        path, cause = self.path(shelf, key), "it is damaged or unreadable"
        try:
            entry = json.loads(path.read_bytes())
            if entry["version"] > FORMAT_VERSION:
                cause = "a newer nbcrew wrote it. Upgrade nbcrew"
            elif entry["checksum"] == _checksum(key, entry["value"]):
                if shelf == "replies":
                    with suppress(OSError):
                        os.utime(path)  # pruning spares what is in use
                return dict(entry["value"])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            pass
        self._warn(f"Skipped an entry in .nbcrew/{shelf}: {cause}.")
        return None

    def write(self, shelf: Shelf, key: str, value: dict[str, Any]) -> bool:
        """Whether the entry was stored."""
        value = json.loads(self._without_keys(json.dumps(value)))
        entry = {"version": FORMAT_VERSION, "checksum": _checksum(key, value), "value": value}
        # People read replies before they commit them.
        content = json.dumps(entry, indent=1 if shelf == "replies" else None) + "\n"
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            if not (ignore := self.folder / ".gitignore").exists():
                write_atomically(ignore, _GITIGNORE.encode())
            write_atomically(self.path(shelf, key), content.encode(), mode=0o600)
            if shelf == "runs" and not self._run_log.is_symlink():
                with self._run_log.open("a") as log:
                    log.write(f"\n{key}")
        except OSError as error:
            self._warn(
                f"Can't write to .nbcrew/ ({error.strerror}), so this run may not replay. "
                "Check the folder and its disk."
            )
            return False
        return True

    def digest(self, value: object) -> str:
        """A key for `value` that is the same in each clone of the project."""
        text = self._without_project(json.dumps(value, sort_keys=True, default=str))
        return hashlib.sha256(self._without_keys(text).encode()).hexdigest()

    def portable(self, value: Any) -> Any:
        """With a stand-in for the project's folder, which `localised` fills in."""
        return json.loads(self._without_project(json.dumps(value)))

    def localised(self, value: Any) -> Any:
        return json.loads(json.dumps(value).replace(_PROJECT, self._project))

    def entries(self, shelf: Shelf) -> Iterator[Path]:
        return (path for subfolder in _SUBFOLDERS for path, _ in self._files(shelf, subfolder))

    def newest_runs(self, most: int) -> list[str]:
        """Their ids, newest first. The log spares a large store a scan, and may be lost."""
        logged: list[str] = []
        with suppress(OSError), self._run_log.open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - most * 100, 0))
            logged = re.findall(r"\n([0-9a-f]{1,64})", log.read(most * 100).decode("latin-1"))
        runs = [run for run in dict.fromkeys(logged[::-1]) if self.path("runs", run).exists()]
        if len(runs) < most:
            files = (file for subfolder in _SUBFOLDERS for file in self._files("runs", subfolder))
            by_age = sorted(files, key=lambda file: -file[1].st_mtime)
            runs = list(dict.fromkeys([*runs, *(path.stem for path, _ in by_age)]))
        return runs[:most]

    def sizes(self) -> dict[Shelf, Size]:
        """Keys are spread evenly, so the first subfolders of a large shelf speak for the rest."""
        sizes = {}
        for shelf in get_args(Shelf):
            found: list[int] = []
            seen = 0
            while seen < len(_SUBFOLDERS) and len(found) < _COUNTED:
                found += (stat.st_size for _, stat in self._files(shelf, _SUBFOLDERS[seen]))
                seen += 1
            scale = len(_SUBFOLDERS) / seen
            sizes[shelf] = Size(round(len(found) * scale), round(sum(found) * scale))
        return sizes

    def summary(self) -> str:
        sizes = self.sizes()
        about = "about " if any(size.entries >= _COUNTED for size in sizes.values()) else ""
        megabytes = sum(size.bytes for size in sizes.values()) / 1e6
        return (
            f".nbcrew/ holds {about}{megabytes:,.1f} MB. "
            f"Runs: {about}{sizes['runs'].entries:,}. "
            f"Recordings: {about}{sizes['replies'].entries:,}."
        )

    def prune(self, days: float) -> int:
        """Delete what was last written or replayed over `days` ago, and say how many files went."""
        cutoff, deleted = time.time() - days * 86400, 0
        for shelf in get_args(Shelf):
            for subfolder in _SUBFOLDERS:
                for path, stat in self._files(shelf, subfolder, drafts=True):
                    try:
                        if stat.st_mtime <= cutoff:
                            path.unlink(missing_ok=True)  # another kernel may get there first
                            deleted += 1
                    except OSError as error:
                        self._warn(f"Can't prune .nbcrew/{shelf} ({error.strerror}).")
                        return deleted
        with suppress(OSError):
            if self._run_log.stat().st_mtime <= cutoff:
                self._run_log.unlink()
        return deleted

    def _without_project(self, json_text: str) -> str:
        """Only where it starts a path: /app is no part of example.org/app or of /apple."""
        if self._project not in json_text:
            return json_text
        start = r"(?:(?<![\w.-])|(?<=\\[nt]))"
        return re.sub(rf"{start}{re.escape(self._project)}(?![\w-])", _PROJECT, json_text)

    def _without_keys(self, json_text: str) -> str:
        """Text for a model is masked long before this. A provider can still echo its own key."""
        for key in self._api_keys:
            json_text = json_text.replace(key, "[masked]")
        return json_text

    def _files(
        self, shelf: Shelf, subfolder: str, drafts: bool = False
    ) -> Iterator[tuple[Path, os.stat_result]]:
        """Only what a store writes: a cloned `.nbcrew/` may hold a link to anywhere."""
        with suppress(OSError), os.scandir(self.folder / shelf / subfolder) as files:
            for file in files:
                if _ENTRY.fullmatch(file.name) or (drafts and _DRAFT.fullmatch(file.name)):
                    with suppress(FileNotFoundError):
                        yield Path(file), file.stat()


def _checksum(key: str, value: object) -> str:
    """Of the parsed value, so that git's line ends and a formatter's spacing change nothing."""
    return hashlib.sha256(json.dumps([key, value], sort_keys=True).encode()).hexdigest()[:16]
