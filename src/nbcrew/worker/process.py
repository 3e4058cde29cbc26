"""One worker process: started at the strongest confinement that it can prove."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from nbcrew.errors import ToolError
from nbcrew.worker import access, landlock, proof, sandboxes, wire
from nbcrew.worker.guarded import Guarded, ending
from nbcrew.worker.sandboxes import Level

_START_SECONDS = 60
# The working folder is taken off the path first: it may hold a `json.py`.
_BOOT = (
    "import sys; del sys.path[0]; import json; sys.path[:] = json.loads(sys.argv.pop());"
    "from nbcrew.worker.serve import main; main()"
)


@dataclass(frozen=True)
class Confinement:
    level: Level
    proven: bool
    detail: str


@dataclass(frozen=True)
class Site:
    """Where a worker runs, and the paths that the user has opened to it."""

    folder: Path
    project: Path
    granted: tuple[Path, ...]
    only: bool


class Lost(ToolError):
    """The process has ended, and its variables with it."""


class Process:
    confinement = Confinement("none", False, "Code can change files and reach the network.")

    def __init__(self, guarded: Guarded, line: wire.Line, scratch: Path) -> None:
        self._guarded, self._line, self._scratch = guarded, line, scratch
        self.granted = _contents(())  # The folders that Landlock grants piecemeal, as they were.
        self.alive = True

    async def ask(
        self, message: wire.Message, timeout: float, file: IO[bytes] | None = None
    ) -> tuple[wire.Message, bytes]:
        """One request and its reply. Any other outcome ends the process."""
        try:
            return await asyncio.wait_for(self._line.exchange(message, file), timeout)
        except asyncio.TimeoutError:
            cause = f"was stopped at its time limit of {timeout:g} s"
        except (EOFError, OSError):
            cause = "closed its connection"
            with contextlib.suppress(asyncio.TimeoutError):
                cause = ending(await asyncio.wait_for(self._guarded.wait(), 5))
        except (ValueError, RecursionError) as error:
            cause = f"sent a reply that can't be used ({error})"
        except BaseException:
            self.kill()
            raise
        await self.close()
        raise Lost(f"The worker {cause}.")

    def take_output(self) -> str:
        return self.anonymous(self._guarded.take_output())

    def anonymous(self, text: str) -> str:
        """`text` without the scratch folder's random name, which would defeat replay."""
        return text.replace(str(self._scratch), "$TMPDIR")

    def outdated(self) -> bool:
        """Whether files have appeared that Landlock's fixed list of grants can't include."""
        return _contents(self.granted) != self.granted

    def kill(self) -> None:
        self.alive = False
        self._guarded.kill()
        self._line.close()

    async def close(self) -> None:
        self.kill()
        # Only a process that has escaped an unconfined worker could hold this up.
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._guarded.wait(), 15)


async def start(site: Site, like: Confinement | None = None) -> Process:
    """A process that has run nothing yet. A replacement is never less confined than `like`."""
    if not site.folder.is_dir():
        raise ToolError(f"The working folder {site.folder} is gone. Change to another with %cd.")
    if like:
        process = await _spawn(site, like.level)
        if like.proven and not process.confinement.proven:
            await process.close()
            raise ToolError(f"The worker is no longer confined. {process.confinement.detail}")
        return process
    levels = [level for level in sandboxes.levels() if level != "none"]
    failures = []
    for level in levels:
        try:
            process = await _spawn(site, level)
        except Lost as error:
            failures.append(str(error))
            continue
        if process.confinement.proven or level == levels[-1]:
            return process
        failures.append(process.confinement.detail)
        await process.close()
    process = await _spawn(site, "none")
    detail = " ".join([*failures, process.confinement.detail])
    process.confinement = Confinement("none", False, detail)
    return process


async def _spawn(site: Site, level: Level) -> Process:
    with contextlib.ExitStack() as stack, contextlib.ExitStack() as on_failure:
        base = Path(tempfile.mkdtemp(prefix="nbcrew-")).resolve()
        on_failure.callback(shutil.rmtree, base, ignore_errors=True)
        scratch = base / "scratch"
        scratch.mkdir()
        access.lend_font_list(scratch)
        command = [sys.executable, "-c", _BOOT, json.dumps(access.import_path(site.folder))]
        hello: wire.Message = {"proof": None}
        if level != "none":
            targets = proof.Targets(base, stack)
            hello["proof"] = targets.plan
            allowed = await asyncio.to_thread(
                access.plan_access,
                site.folder,
                site.project,
                site.granted,
                site.only,
                targets.shown,
            )
            command[:0] = sandboxes.wrapper(level, allowed, site.folder, scratch)
        line = wire.Line()
        on_failure.callback(line.close)
        environment = access.environment(scratch) | {wire.ADDRESS: line.address}
        guarded = Guarded(
            command, site.folder, environment, scratch=base, descriptors=line.descriptors
        )
        line.handed_over()
        process = Process(guarded, line, scratch)
        on_failure.callback(process.kill)
        if level == "landlock":
            grants = await asyncio.to_thread(landlock.grants, allowed)
            process.granted = _contents(p for p in grants["listed"] if str(base) not in p)
            hello["landlock"] = {**grants, "scratch": str(scratch)}
        try:
            reply, _ = await process.ask(hello, _START_SECONDS)
        except Lost as error:
            said = process.take_output().strip().rpartition("\n")[2].rstrip(".")
            raise Lost(f"No start with confinement {level!r}: {said or error}.") from None
        if level != "none":
            process.confinement = _verdict(level, targets.breaches(reply["worked"]))
        on_failure.pop_all()
        return process


def _verdict(level: Level, breaches: list[str]) -> Confinement:
    if breaches:
        return Confinement(level, False, f"Under {level} the worker could {', '.join(breaches)}.")
    return Confinement(level, True, "Writes, dot files, sockets and signals were tried and denied.")


def _contents(folders: Iterable[str]) -> dict[str, set[tuple[str, int]]]:
    """What each folder holds, dot files aside. A file that was replaced has a new inode."""
    found = {}
    for folder in folders:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            found[folder] = {(each.name, each.inode()) for each in entries if each.name[0] != "."}
    return found
