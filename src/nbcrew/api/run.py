"""The public `Run`, and waiting for one on the user's thread."""

from __future__ import annotations

import asyncio
import sys
import time
from collections.abc import Iterator
from concurrent import futures
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nbcrew.errors import InputError, RunError
from nbcrew.events import Finding, Status, Usage
from nbcrew.runtime import background
from nbcrew.runtime.corrections import findings_of
from nbcrew.runtime.job import Job
from nbcrew.trace import Step

if TYPE_CHECKING:
    from nbcrew.runtime.reproduce import Reproduction

TICK = 0.02  # seconds between looks at the front end's messages
GRACE = 2.0  # the longest that an interrupted cell waits for its run to wind up


class Run:
    """One delegation: its answer, its steps, and the runs that it started."""

    _nbcrew_private = True  # agents see a memo only when it is handed to them

    def __init__(self, job: Job) -> None:
        self._job, self._state = job, job.state
        self._shown_in = _execution_count() if job.parent is None else None

    @property
    def id(self) -> str:
        return self._state.id

    @property
    def agent(self) -> str:
        return self._state.agent

    @property
    def text(self) -> str:
        return self._state.text

    @property
    def status(self) -> Status:
        return self._state.status

    @property
    def reason(self) -> str:
        """Why the run ended."""
        return self._state.reason

    @property
    def steps(self) -> list[Step]:
        return list(self._state.steps)

    @property
    def children(self) -> list[Run]:
        return [Run(child) for child in list(self._job.children.values())]

    @property
    def usage(self) -> Usage:
        """Children included. Replayed requests count for nothing."""
        return self._state.usage

    @property
    def replayed(self) -> bool:
        return self._state.replayed

    @property
    def untraced(self) -> list[str]:
        """The answer's numbers that appear in nothing that the run was shown or computed."""
        return [number.written for number in self._state.numbers if number.source is None]

    @property
    def findings(self) -> list[Finding]:
        """Children included, worst first."""
        return findings_of(self._state)

    @property
    def data(self) -> Any:
        """The validated answer, when a schema was given."""
        return self._job.data

    def wait(self, timeout: float | None = None) -> Run:
        """Wait for the end, or for `timeout` seconds. RunError unless it ended with an answer."""
        self._join(timeout)
        return self._checked()

    def steer(self, text: str) -> None:
        """Send a note that the agent reads before its next turn."""
        if self._job.finished.done():
            raise InputError("This run has ended. Go on from it with --continue.")
        self._job.steer(text)

    def stop(self) -> None:
        """Stop this run, those below it and their processes."""
        self._job.stop()
        futures.wait([self._job.finished], GRACE)

    def get(self, name: str) -> Any:
        """A table, array or JSON value that the agent's code made."""
        return background.result_of(self._job.bench.get(name))

    def reproduce(self) -> list[Reproduction]:
        """Rerun the steps that findings cite (with none, all code) on the current variables."""
        from nbcrew.runtime.reproduce import reproduce

        *_, root = self._job.lineage()
        tree = root.tree
        Run(root)._join()  # the runs of one call share their variables, which this replaces
        current = tree.host.variables()
        tree.look_at(current)
        only_cited = any(finding.step for finding in self.findings)
        jobs = [tree.jobs[run.id] for run in self._state.walk() if run.steps]
        for named in (job.handed.variables for job in jobs):
            named |= {k: current[k] for k in tree.named_globals & named.keys() & current.keys()}
        tree.desk.has_buttons = False  # the card has closed, so a question must be typed
        again = background.submit(reproduce(jobs, only_cited))
        try:
            while not again.done():
                tree.desk.serve(TICK)
            return again.result()
        finally:
            again.cancel()
            tree.variables.clear()

    def to_notebook(self, path: str | Path) -> None:
        """Write the run's code and outputs as a notebook."""
        from nbcrew.display import to_notebook

        to_notebook(self._state, Path(path))

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.agent}, {self.status}>"

    def __str__(self) -> str:
        return self.text

    def _ipython_display_(self) -> None:
        from IPython.display import display

        from nbcrew.display import card_bundle

        if self._shown_in != _execution_count():  # the cell that made it has its card already
            with self._job.tree.trace.lock:
                display(card_bundle(self._state), raw=True)

    def _settle(self) -> Run:
        """Wait, unless the run was sent to the background."""
        return self if self._job.tree.in_background else self.wait()

    async def _settle_async(self) -> Run:
        if not self._job.tree.in_background:
            with self._attending():
                while not self._job.finished.done():
                    self._job.tree.desk.serve(0)
                    await asyncio.sleep(TICK)
        return self._checked()

    def _join(self, timeout: float | None = None) -> None:
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        with self._attending():
            while not self._job.finished.done() and time.monotonic() < deadline:
                self._job.tree.desk.serve(TICK)

    @contextmanager
    def _attending(self) -> Iterator[None]:
        """The user's waiting thread takes answers and errands. An interrupt stops the run."""
        desk = self._job.tree.desk
        had_buttons, desk.main_thread_waits = desk.has_buttons, True
        try:
            with self._job.tree.host.listening() as clicks_arrive:
                desk.has_buttons = had_buttons and clicks_arrive
                yield
        except (KeyboardInterrupt, asyncio.CancelledError) as error:
            self._job.stop("Interrupted. Go on from here with --continue.")
            futures.wait([self._job.finished], GRACE)
            if isinstance(error, asyncio.CancelledError):
                raise
            raise RunError(f"{self.agent} was interrupted.", self) from None
        finally:
            desk.has_buttons, desk.main_thread_waits = had_buttons, False

    def _checked(self) -> Run:
        if self.status in ("stopped", "limit", "failed"):
            raise RunError(f"{self.agent}: {self.reason}", self)
        return self


def _execution_count() -> int | None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell.execution_count if shell else None
