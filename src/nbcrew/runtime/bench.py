"""A run's worker: when it starts, whether it may be used, and how long it is kept."""

from __future__ import annotations

import asyncio
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from nbcrew.errors import InputError
from nbcrew.events import Question
from nbcrew.runtime import background

if TYPE_CHECKING:
    from nbcrew.runtime.job import Job
    from nbcrew.worker import Worker

KEPT = 4  # workers of ended runs, for `run.get` and `--continue`

_kept: dict[str, Bench] = {}  # by run, oldest first
_busy: set[Bench] = set()


class Bench:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._worker: Worker | None = None
        self._used = False

    @property
    def variables(self) -> Mapping[str, object]:
        return ChainMap(self._job.handed.variables, self._job.tree.variables)

    def start(self) -> Worker:
        from nbcrew.worker import Worker

        if self._worker is None:
            tree = self._job.tree
            # A worker is kept out only of what exists as it starts, and memos will be stored here.
            with suppress(OSError):
                tree.store.folder.mkdir(mode=0o700, exist_ok=True)
            files = [path for path in tree.named_paths if path.is_file()]  # wherever they are
            self._worker = Worker(
                tree.folder,
                tree.catalog.project,
                variables=self.variables,
                parcel=tree.parcel,
                read_paths=[*tree.catalog.settings.read_paths, *files],
                only_paths=tree.only_paths,
            )
            self._worker.start()
            _busy.add(self)
        return self._worker

    async def inherit(self, run: str) -> None:
        """Take over the worker of the run that this one continues, if it is still there."""
        tree, earlier = self._job.tree, _kept.get(run)
        if earlier and earlier._worker and earlier._job.tree.only_paths == tree.only_paths:
            del _kept[run]
            self._worker, earlier._worker, self._used = earlier._worker, None, True
            _busy.add(self)
            await self._worker.refresh(self.variables, tree.parcel)

    async def worker(self) -> Worker:
        job = self._job
        if self._worker is None:
            await self._wait_for_room()
        worker = self.start()
        confinement = await worker.confinement()
        if not confinement.proven:
            await job.tree.desk.approve(job.id, "unconfined", self._risk(confinement.detail), False)
        if not self._used:
            self._used = True
            for code in self._code_to_run_first():
                await worker.run(code, job.limit("code_timeout"))
        return worker

    async def get(self, name: str) -> object:
        if not (self._worker and self._used):
            raise InputError(
                f"This run has no worker to get {name!r} from: it ran no code, was stopped or "
                f"continued, or is not among the last {KEPT}. Run its cell again."
            )
        return await self._worker.get(name)

    def release(self, keep: bool) -> None:
        _busy.discard(self)
        if keep and self._worker and self._used:
            _kept[self._job.id] = self
            if len(_kept) > KEPT:
                _drop_oldest()
        elif self._worker:
            background.detach(self._worker.close())
            self._worker = None

    def _code_to_run_first(self) -> list[str]:
        """Remakes the variables of a reviewed file, and of the run that this one continues."""
        steps = self._job.earlier_steps
        earlier = [given["code"] for tool, given in steps if tool == "run_python" and given]
        return [*self._job.tree.setup.values(), *earlier]

    def _risk(self, why: str) -> Question:
        steps = [step for step in self._job.state.steps if step.output is None]
        asked = [str(value) for step in steps for value in step.arguments.values()]
        first = [] if self._used else self._code_to_run_first()
        code = self._job.tree.mask("\n\n".join([*first, *asked]))
        title = f"Run code that could change your files and reach the network? {why}"
        return Question("", title, code, "python")

    async def _wait_for_room(self) -> None:
        from nbcrew.worker import room_for_worker

        while not room_for_worker():
            if _kept:
                _drop_oldest()
            elif not any(bench._job.state.status == "running" for bench in _busy):
                return  # nothing is going to free any memory
            await asyncio.sleep(0.1)


def _drop_oldest() -> None:
    _kept.pop(next(iter(_kept))).release(keep=False)
