"""The kernel's handle on a worker: it copies what code mentions, and replaces a lost process."""

from __future__ import annotations

import asyncio
import contextlib
import re
import sys
from collections import ChainMap
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from nbcrew.errors import ToolError
from nbcrew.events import Image, Output, Table
from nbcrew.worker import process, values
from nbcrew.worker.parcel import Copy, Parcel, pack, uncopied
from nbcrew.worker.process import Confinement, Lost, Process

_COPY_SECONDS = 600
# Strings count too: formulas, queries and SQL name variables inside them.
_DOTTED_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.\w+)*")
_UNDEFINED = re.compile(r"name '(\w+)' is not defined|`(\w+)` is not present")
_AFRESH = "What your code made is gone; the user's variables are copied again when you use them."


@dataclass(frozen=True)
class Execution:
    output: Output
    changed: tuple[str, ...] = ()  # The user's variables whose copies were rebound or mutated.


class Worker:
    def __init__(
        self,
        folder: Path,
        project: Path,
        *,
        variables: Mapping[str, object],
        parcel: Parcel | None = None,
        read_paths: Sequence[Path] = (),
        only_paths: Sequence[Path] | None = None,
    ) -> None:
        granted = tuple(folder / path for path in only_paths or ())
        if only_paths is None:
            granted = tuple(project / path for path in read_paths)
        self._site = process.Site(folder.resolve(), project, granted, only_paths is not None)
        self._variables, self._parcel = _by_root(variables), parcel
        self._starting: asyncio.Future[Process] | None = None
        self._warming: asyncio.Future[None] | None = None
        self._confinement: Confinement | None = None
        self._turn = asyncio.Lock()
        self._copied: set[str] = set()
        self._due: set[str] = set()  # To be copied before the next request, mentioned or not.
        self._skipped: dict[str, str] = {}
        self._closed = False

    def start(self) -> None:
        """Spawn the process and load the named context, in the background."""
        if self._warming is None:
            self._warming = asyncio.ensure_future(self._warm())

    async def confinement(self) -> Confinement:
        return self._confinement or (await self._process()).confinement

    async def run(self, code: str, timeout: float) -> Execution:
        """Run a cell. A failure of the code or of the process is a failed output."""
        dotted = set(_DOTTED_NAME.findall(code))
        worker = None
        try:
            async with self._ready(name.partition(".")[0] for name in dotted) as worker:
                request = {
                    "do": "run",
                    "code": code,
                    "modules": self._submodules(dotted),
                    "known": sorted(self._variables),
                    "named": list(self._parcel.copies if self._parcel else ()),
                    "skipped": self._skipped,
                }
                reply, _ = await worker.ask(request, timeout)
                output = _output(worker, reply)
                if output.failed and reply.get("denied") and worker.outdated():
                    await worker.close()
                    raise Lost(
                        f"{output.text}\nFiles have changed since the worker started, so it was "
                        "restarted to let it read them. Try again."
                    )
                changed = [name for name in sorted(self._copied) if name in reply["changed"]]
                return Execution(output, tuple(changed))
        except Lost as error:
            printed = worker.take_output().rstrip() if worker else ""
            return Execution(Output(f"{printed}\n{error} {_AFRESH}".lstrip(), failed=True))

    async def call(
        self, function: str, timeout: float, names: Sequence[str] = (), **arguments: Any
    ) -> Any:
        """The JSON that `module:function(namespace, **arguments)` returns in the worker."""
        async with self._ready(name.partition(".")[0] for name in names) as worker:
            request = {"do": "call", "function": function, "arguments": arguments}
            reply, _ = await worker.ask(request, timeout)
            return _checked(reply)["value"]

    async def get(self, name: str) -> object:
        """A table, array or JSON value from the worker. Nothing is unpickled."""
        async with self._ready([name]) as worker:
            reply, payload = await worker.ask({"do": "get", "name": name}, _COPY_SECONDS)
        return await asyncio.to_thread(values.decode, _checked(reply)["kind"], payload)

    async def refresh(self, variables: Mapping[str, object], parcel: Parcel | None = None) -> None:
        """Keep what the agent made, and take the kernel's current values from now on."""
        async with self._turn:
            self._variables, self._parcel = _by_root(variables), parcel
            if self._copied and (worker := self._running()):
                with contextlib.suppress(Lost):
                    await worker.ask({"do": "forget"}, _COPY_SECONDS)
                # The agent's own functions may use them without new code naming them.
                self._due |= self._copied
            self._copied, self._skipped = set(), {}

    async def close(self) -> None:
        self._closed = True
        tasks = [task for task in (self._warming, self._starting) if task]
        for task in tasks:
            task.cancel()
        for result in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(result, Process):
                await result.close()

    def _running(self) -> Process | None:
        task = self._starting
        if task and task.done() and not task.cancelled() and not task.exception():
            return task.result() if task.result().alive else None
        return None

    async def _process(self) -> Process:
        if self._closed:
            raise ToolError("This run's worker has been closed. Run the agent again.")
        if self._starting is None or (self._starting.done() and not self._running()):
            self._starting = asyncio.ensure_future(process.start(self._site, self._confinement))
            self._copied, self._due, self._skipped = set(), set(), {}
        worker = await asyncio.shield(self._starting)
        self._confinement = worker.confinement
        return worker

    async def _warm(self) -> None:
        # Whatever goes wrong here goes wrong again, and is reported, when code is run.
        with contextlib.suppress(ToolError, OSError):
            async with self._ready(self._parcel.copies if self._parcel else ()):
                pass

    @contextlib.asynccontextmanager
    async def _ready(self, names: Iterable[str]) -> AsyncIterator[Process]:
        """The process, to ourselves, holding those of `names` that are the user's variables."""
        async with self._turn:
            worker = await self._process()
            # Waited for here, so that starting up isn't charged to the code's time limit.
            await worker.ask({"do": "ready"}, _COPY_SECONDS)
            for name in sorted({*names, *self._due}):
                await self._copy(worker, name, self._variables)
            self._due = set()
            worker.take_output()  # Whatever loading printed depends on timing.
            yield worker

    async def _copy(self, worker: Process, name: str, source: Mapping[str, object]) -> None:
        shared = self._parcel.copies.get(name) if self._parcel else None
        if shared and name in self._variables and id(self._variables[name]) != shared.original:
            shared = None  # This run was handed something else under the same name.
        if name in self._copied or not (shared or name in source):
            return
        self._copied.add(name)
        try:
            copy = shared or await asyncio.to_thread(pack, name, source[name])
        except ToolError as error:
            self._skipped[name] = str(error)
            return
        except BaseException:
            self._copied.remove(name)
            raise
        with contextlib.nullcontext() if shared else copy.file:
            tried = set()
            # A model's formula is evaluated as it loads, and may name other variables.
            while error_text := await _load(worker, name, copy):
                match = _UNDEFINED.search(error_text)
                if not match or (missing := match[1] or match[2]) in tried:
                    self._skipped[name] = uncopied(name, source.get(name), error_text)
                    break
                tried.add(missing)
                await self._copy(worker, missing, self._variables)
        needs = {
            key: value
            for key, value in copy.needs.items()
            if not self._site.only or isinstance(value, ModuleType)
        }
        for key in sorted(copy.needs):
            await self._copy(worker, key, self._variables if key in self._variables else needs)

    def _submodules(self, dotted: set[str]) -> list[str]:
        """After `import a.b` the variable is `a`, and copying that doesn't import `a.b`."""
        paths = [name.split(".") for name in dotted]
        found = {
            ".".join(path[:length])
            for path in paths
            if isinstance(self._variables.get(path[0]), ModuleType)
            for length in range(2, len(path) + 1)
        }
        return sorted(name for name in found if name in sys.modules)


async def _load(worker: Process, name: str, copy: Copy) -> str | None:
    """Put a copy into the worker; the error if it can't be rebuilt there."""
    if copy.file.closed:
        return "its run has ended"
    reply, _ = await worker.ask({"do": "load", "name": name}, _COPY_SECONDS, copy.file)
    return str(reply["error"]) if reply.get("error") else None


def _by_root(variables: Mapping[str, object]) -> Mapping[str, object]:
    """Make `a.b` usable as written when it was named as context and `a` itself is withheld."""
    holders = SimpleNamespace()
    for name in sorted(name for name in variables if "." in name):
        *parents, last = name.split(".")
        if not any(".".join(parents[: end + 1]) in variables for end in range(len(parents))):
            holder = holders
            for parent in parents:
                holder = vars(holder).setdefault(parent, SimpleNamespace())
            setattr(holder, last, variables[name])
    # A view, not a copy: a worker that is kept must not keep the user's objects alive.
    return ChainMap(vars(holders), variables)  # type: ignore[arg-type]


def _checked(reply: dict[str, Any]) -> dict[str, Any]:
    if reply.get("error"):
        raise ToolError(str(reply["error"]))
    return reply


def _output(worker: Process, reply: dict[str, Any]) -> Output:
    """Rebuilt field by field, since the code that ran could have written the reply."""
    error = worker.anonymous(str(reply.get("error") or ""))
    text = f"{worker.take_output().rstrip()}\n{error}".strip("\n") or str(reply.get("quiet", ""))
    try:
        images = tuple(
            Image("image/png" if data.startswith("iVBOR") else "image/jpeg", data)
            for data in reply["images"]
            if re.fullmatch(r"[A-Za-z0-9+/]+=*", data)
        )
        table = None
        if corner := reply["table"]:
            (columns, *rows), (height, width) = corner["cells"], corner["shape"]
            cells = tuple(tuple(map(str, row)) for row in rows)
            table = Table(tuple(map(str, columns)), cells, (int(height), int(width)))
    except (KeyError, TypeError, ValueError):
        raise ToolError(f"The worker's reply can't be used. {error}".strip()) from None
    return Output(text, images, table, failed=bool(error))
