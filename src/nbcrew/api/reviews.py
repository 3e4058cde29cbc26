"""Reviews of many files, a few at a time. No file's trouble stops another."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nbcrew.api.review import start_review
from nbcrew.api.run import GRACE, TICK
from nbcrew.context import Notebook
from nbcrew.errors import InputError, NbcrewError
from nbcrew.events import Finding
from nbcrew.files import write_atomically
from nbcrew.host import ScriptHost
from nbcrew.runtime.corrections import findings_of, is_reproduced
from nbcrew.runtime.job import Job
from nbcrew.runtime.options import Options
from nbcrew.trace import RunState

INTERRUPTED = "Interrupted before its review ended."


@dataclass(frozen=True)
class Report:
    """One file's review, without the file's content."""

    file: str
    state: RunState
    findings: list[Finding] = field(default_factory=list)

    @property
    def error(self) -> str | None:
        """Why the review is incomplete, if it is."""
        return None if self.state.status == "done" else self.state.reason

    @property
    def reproduced(self) -> list[Finding]:
        return [each for each in self.findings if is_reproduced(each)]

    @property
    def memo(self) -> RunState | None:
        """The fact checker's run, unless it is a small model's, which is too often wrong."""
        checker = self.state.children[2:]
        return checker[0] if checker and not checker[0].small_model else None


def review_files(
    files: Iterable[str],
    execute: bool,
    no_model: bool,
    options: Options,
    at_once: int = 1,
    on_done: Callable[[Report], object] = lambda report: None,
) -> list[Report]:
    """A report for each file, in order. An interrupt stops the rest, and loses none that ended."""
    host, wanted = ScriptHost({}), list(dict.fromkeys(files))
    waiting, going, reports = deque(wanted), dict[str, Job](), dict[str, Report]()

    def begin(file: str) -> None:
        try:
            going[file] = start_review(file, execute, no_model, options, host, shown=False)._job
        except NbcrewError as error:
            end(_unreviewed(file, str(error)))
        except Exception as error:
            end(_unreviewed(file, f"nbcrew itself failed: {error!r}. Please report it."))

    def collect(seconds: float, when: str) -> None:
        futures.wait([job.finished for job in going.values()], seconds, when)
        for file in [file for file, job in going.items() if job.finished.done()]:
            job = going[file]
            job.tree.notebook = Notebook()  # now, and not when the collector finds the cycle
            end(Report(file, job.state, findings_of(job.state)))

    def end(report: Report) -> None:
        reports[report.file] = report
        going.pop(report.file, None)
        on_done(report)

    try:
        while waiting or going:
            while waiting and len(going) < at_once:
                begin(waiting.popleft())
            for job in going.values():
                job.tree.desk.serve(0)  # questions for the user are put on this thread
            collect(TICK, futures.FIRST_COMPLETED)
    except KeyboardInterrupt:
        for job in going.values():
            job.stop(INTERRUPTED)
        with suppress(KeyboardInterrupt):
            collect(GRACE, futures.ALL_COMPLETED)
    return [reports.get(file) or _unreviewed(file, INTERRUPTED) for file in wanted]


def write_page(path: Path, reports: Iterable[Report]) -> None:
    from nbcrew.display import html_page

    page = html_page([report.state for report in reports], "Review")
    try:
        write_atomically(path, page.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}. Choose another path.") from None


def _unreviewed(file: str, reason: str) -> Report:
    title, now = f"Review: {file}", time.time()
    state = RunState("", "review", title, "", now, status="failed", reason=reason, ended=now)
    return Report(file, state)
