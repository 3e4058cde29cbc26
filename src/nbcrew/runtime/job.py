"""One run's life: it starts, takes a slot, waits, is stopped or limited, and always ends."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from nbcrew.definitions import Agent, ModelChoice
from nbcrew.errors import NbcrewError
from nbcrew.events import Activity, Notice, Number, Output, RunEnded, RunStarted, Status
from nbcrew.files import read_prompt
from nbcrew.runtime import background
from nbcrew.runtime.bench import Bench
from nbcrew.runtime.options import LIMITS
from nbcrew.runtime.tree import Tree

NEAR = 0.8  # of a limit on cost or time: the agent is told to wrap up


class Ended(Exception):
    """Ends a run early, with the reason that the user is given."""

    def __init__(self, status: Status, reason: str, text: str = "") -> None:
        self.status, self.reason, self.text = status, reason, text


@dataclass
class Handed:
    """A run's context: by label, what its model is shown; by name, what its code may use."""

    pieces: dict[str, Output] = field(default_factory=dict)
    variables: dict[str, object] = field(default_factory=dict)
    memos: dict[str, Job] = field(default_factory=dict)
    doubted: dict[str, list[str]] = field(default_factory=dict)  # a piece's untraced numbers


class EarlierChild(NamedTuple):
    """A child of a run that is being continued."""

    id: str
    tools: list[str]
    memo: str
    untraced: list[str]


class Job:
    """`delegated` is true when a model, and not the user, handed out the task."""

    def __init__(
        self,
        tree: Tree,
        agent: Agent,
        task: str,
        handed: Handed,
        parent: Job | None = None,
        delegated: bool = False,
        label: str | None = None,
    ) -> None:
        self.tree, self.agent, self.handed, self.parent = tree, agent, handed, parent
        self.task = tree.mask(task)
        self.delegated = delegated
        self.id = secrets.token_hex(5)
        # Models know a child by a handle: an id would differ between identical runs.
        before = len(parent.earlier_children) + len(parent.children) if parent else 0
        self.handle = f"{agent.name}-{before + 1}" if parent else agent.name
        self.earlier_children: dict[str, EarlierChild] = {}
        self.children: dict[str, Job] = {}
        self.finished: Future[None] = Future()
        self.finished.set_running_or_notify_cancel()  # so that no waiter can cancel it
        self.bench = Bench(self)
        self.choice: ModelChoice | None = None
        self.notes: list[str] = []  # steering that the model hasn't seen yet
        self.doubted: list[str] = []  # numbers in the task that its author never saw
        self.numbers: tuple[Number, ...] = ()
        self.unfounded: list[str] = []  # numbers in its findings that appear in no output
        self.earlier_steps: list[tuple[str, dict[str, Any]]] = []  # of the runs that it continues
        self.data: Any = None
        self.cost = 0.0  # children included
        self._began = float("inf")
        self._timer: asyncio.TimerHandle | None = None
        self._ending: Ended | None = None
        self._working: asyncio.Future[str] | None = None
        self._has_slot = False
        self._waits: list[str] = []  # what each is for

        tree.jobs[self.id] = self
        if parent:
            parent.children[self.handle] = self
        title, above = agent.title or agent.name, parent.id if parent else None
        title = tree.mask(f"{title}: {label}") if label else title
        shown = self.task
        if self.runs_a_task_file and agent.description:
            shown = tree.mask(agent.description)
        tree.emit(RunStarted(self.id, agent.name, title, shown, above, agent.color, agent.icon))
        self.state = tree.trace.runs[self.id]

    @property
    def runs_a_task_file(self) -> bool:
        """Its task is then in its agent's instructions."""
        return self.task == read_prompt("nbcrew.runtime", "task")

    def start(self, work: Callable[[Job], Awaitable[str]]) -> Job:
        """From any thread. `work` returns the answer."""
        background.loop().call_soon_threadsafe(background.detach, self._live(work))
        return self

    def stop(self, reason: str = "Stopped by the user.", status: Status = "stopped") -> None:
        """From any thread."""
        self._ending = self._ending or Ended(status, reason)
        background.loop().call_soon_threadsafe(lambda: self._working and self._working.cancel())

    def steer(self, text: str) -> None:
        """From any thread. A run with no model of its own passes the note to its children."""
        if self.children and not self.state.model:
            for child in list(self.children.values()):
                child.steer(text)
        else:
            self.notes.append(text)

    def notice(self, text: str, level: Literal["info", "warning"] = "info") -> None:
        shown = self.tree.catalog.without_folders(self.tree.mask(text))
        self.tree.emit(Notice(self.id, shown, level))

    def report(self, text: str) -> None:
        status: Literal["running", "waiting"] = "waiting" if self._waits else "running"
        self.tree.emit(Activity(self.id, status, self.tree.mask(text)))

    def lineage(self) -> Iterator[Job]:
        """This run, then all above it."""
        yield self
        if self.parent:
            yield from self.parent.lineage()

    def limit(self, name: str) -> Any:
        sources = (self.tree.options, self.agent, self.tree.catalog.settings)
        return next(filter(None, (getattr(each, name) for each in sources)), LIMITS[name])

    def near_a_limit(self) -> bool:
        """Raises when a cost limit has been reached. Time limits end a run by themselves."""
        near = False
        for job in self.lineage():
            cap = job.limit("max_cost")
            if cap and job.cost >= cap:
                raise Ended("limit", f"Reached the cost limit of ${cap:g}. Raise --max-cost.")
            near |= bool(cap and job.cost >= NEAR * cap)
            near |= time.monotonic() - job._began >= NEAR * job.limit("max_time")
        return near

    async def take_slot(self) -> None:
        if self._has_slot:
            return
        if self.tree.slots.locked():
            with self.waiting("Queued"):
                await self.tree.slots.acquire()
        else:
            await self.tree.slots.acquire()
        self._has_slot = True
        self._start_clock()  # only now, so that a child isn't charged for the queue

    @contextmanager
    def waiting(self, text: str) -> Iterator[None]:
        """A waiting run gives up its slot, so that its children can't deadlock behind it."""
        self._free_slot()
        self._waits.append(text)
        self.report(text)
        try:
            yield
        finally:
            self._waits.remove(text)
            self.report(self._waits[-1] if self._waits else "")

    async def wait_for(self, jobs: list[Job]) -> None:
        if pending := [job for job in jobs if not job.finished.done()]:
            names = ", ".join(dict.fromkeys(job.agent.name for job in pending))
            with self.waiting(f"Waiting for {names}"):
                await _all_finished(pending)

    @property
    def memo(self) -> str:
        """Its whole answer, under a line that says who wrote it and how it ended."""
        state = self.state
        ending = "" if state.status == "done" else f" {state.reason}"
        lines = [f"Memo from {state.agent} ({state.status}).{ending}", state.text]
        for finding in state.findings:
            cell = f", cell #{finding.cell}" if finding.cell else ""
            standing = finding.verdict or finding.kind
            # The audit reads the data, so its messages may quote values.
            hidden = self.tree.share == "schema" and finding.verdict is None
            message = "" if hidden else f": {finding.message}"
            lines.append(f"- Finding ({finding.severity}, {standing}{cell}){message}")
        if self.untraced:
            lines.append(f"These numbers appear in no output: {', '.join(self.untraced)}")
        return "\n".join(lines)

    @property
    def untraced(self) -> list[str]:
        in_answer = [number.written for number in self.numbers if number.source is None]
        return list(dict.fromkeys(in_answer + self.unfounded))

    def numbers_quoted(self, at: int) -> tuple[Number, ...]:
        """Its numbers, for a text that quotes its answer from character `at`."""
        return tuple(
            Number(n.written, n.start + at, n.end + at, n.source and f"{n.source} of {self.handle}")
            for n in self.numbers
        )

    def gather_memos(self, jobs: list[Job]) -> str:
        """Their answers as one, with the places of their numbers carried over."""
        text = ""
        for job in jobs:
            text += f"### {job.state.title}\n\n"
            self.numbers += job.numbers_quoted(at=len(text))
            text += f"{job.state.text}\n\n"
        return text.rstrip()

    def _start_clock(self) -> None:
        if self._timer is None:
            self._began, seconds = time.monotonic(), self.limit("max_time")
            reason = f"Reached the time limit of {seconds:g} s. Raise --max-time, or --continue."
            self._timer = background.loop().call_later(seconds, self.stop, reason, "limit")

    def _free_slot(self) -> None:
        if self._has_slot:
            self._has_slot = False
            self.tree.slots.release()

    async def _live(self, work: Callable[[Job], Awaitable[str]]) -> None:
        try:
            ending, text = await self._outcome(work)
            self._free_slot()
            for child in self.children.values():
                if not child.finished.done():
                    child.stop("Stopped, since the run above it ended.")
            await _all_finished(list(self.children.values()))
            self.bench.release(keep=ending.status != "stopped")
            reason, text = self.tree.mask(ending.reason), self.tree.mask(text)
            self.tree.emit(RunEnded(self.id, ending.status, reason, text, self.numbers))
            if self.parent is None:
                self.tree.close()
        finally:
            self.finished.set_result(None)
            self.tree.desk.wake()

    async def _outcome(self, work: Callable[[Job], Awaitable[str]]) -> tuple[Ended, str]:
        if self._ending:
            return self._ending, ""
        if self.parent is None:
            self._start_clock()
        self._working = asyncio.ensure_future(work(self))
        try:
            return Ended("done", "Answered."), await self._working
        except asyncio.CancelledError:
            ending = self._ending or Ended("stopped", "Stopped.")
        except Ended as ended:
            ending = Ended(ended.status, ended.reason, ended.text)  # a new one holds no traceback
        except NbcrewError as error:
            ending = Ended("failed", str(error))
        except Exception as error:
            ending = Ended("failed", f"nbcrew itself failed: {error!r}. Please report it.")
        finally:
            if self._timer:
                self._timer.cancel()
            self._working = None
        return ending, ending.text or self.state.text


async def _all_finished(jobs: list[Job]) -> None:
    for job in jobs:
        if not job.finished.done():
            await asyncio.shield(asyncio.wrap_future(job.finished))
