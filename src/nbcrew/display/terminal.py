"""A run in a terminal: steps on stderr as they happen, and only the answer on stdout."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator

from nbcrew import events as e
from nbcrew.context import clip
from nbcrew.display import wording
from nbcrew.display.card import MAX_RUNS, Card, Cutter, ledger, went_wrong
from nbcrew.display.outline import (
    Block,
    as_text,
    call_blocks,
    finding_blocks,
    headline,
    remark_blocks,
)
from nbcrew.display.protocols import Detail
from nbcrew.display.safe_markdown import rewritten
from nbcrew.files import print_text, printable
from nbcrew.trace import RunState, Step, Trace

_FIELD = 1_500
_PROGRESS_SECONDS = 2.0


class TerminalView:
    takes_answers = False

    def __init__(self, trace: Trace, detail: Detail) -> None:
        self._trace, self._detail = trace, detail
        self._live = trace.root.ended is None
        self._closing = threading.Lock()
        self._last_step: Step | None = None
        self._reported = 0.0

    def update(self, event: e.Event) -> None:
        if self._live and not self._closing.locked() and not isinstance(event, e.Streamed):
            with self._trace.lock:
                _tell(as_text(self._news(event, self._trace.runs[event.run])))

    def close(self) -> None:
        if not self._closing.acquire(blocking=False):
            return
        with self._trace.lock:
            root = self._trace.root
            if not self._live:
                _tell(as_text(self._history(root)))
            _print_answer(root)
            if findings := ledger(root, "answer", None):
                print_text(f"\n{as_text(finding_blocks(Card(root, root, [], findings)))}")
            _tell(as_text(remark_blocks(root)))
            _tell(printable(headline(root)))

    def _news(self, event: e.Event, run: RunState) -> Iterator[Block]:
        crowded = len(self._trace.runs) > MAX_RUNS
        match event:
            case e.Notice() if any(notice is event for notice in run.notices):
                if not crowded or run is self._trace.root or event.level == "warning":
                    yield "item", self._owner(run) + event.text
            case e.Activity() if event.text and not crowded and self._due():
                yield "line", self._owner(run) + wording.one_line(event.text)
            case e.RunEnded() if run is not self._trace.root:
                if went_wrong(run):
                    yield "line", f"{headline(run)}: {run.reason}"
                elif not crowded:
                    yield "line", headline(run)
                elif self._due():
                    yield "line", wording.progress(self._trace.root)
            case _ if crowded or self._detail == "answer":
                return
            case e.Briefed():
                yield "line", headline(run)
            case e.StepStarted():
                self._last_step = _step(run, event.step)
                yield from self._call(run, self._last_step)
            case e.StepEnded():
                if _step(run, event.step) is not self._last_step:
                    yield "line", f"{self._owner(run)}Step {event.step} gave:"
                self._last_step = None
                yield "output", clip(event.output.text, _FIELD)

    def _history(self, root: RunState) -> Iterator[Block]:
        for run in root.walk():
            for step in run.steps if self._detail != "answer" else ():
                yield from self._call(run, step)
                yield "output", clip(step.output.text, _FIELD) if step.output else ""
            for notice in run.notices:
                yield "item", self._owner(run) + notice.text
            if run.reason and run.status != "done":
                yield "line", self._owner(run) + run.reason

    def _call(self, run: RunState, step: Step) -> Iterator[Block]:
        return call_blocks(Cutter(_FIELD, "steps").step(step), self._owner(run))

    def _owner(self, run: RunState) -> str:
        return "" if run is self._trace.root else f"[{run.title}] "

    def _due(self) -> bool:
        if due := time.monotonic() - self._reported >= _PROGRESS_SECONDS:
            self._reported = time.monotonic()
        return due


def _step(run: RunState, number: int) -> Step:
    return next(step for step in reversed(run.steps) if step.number == number)


def _tell(text: str) -> None:
    if text:
        print(text, file=sys.stderr, flush=True)


def _print_answer(root: RunState) -> None:
    """A group with no words of its own answers with its children's."""
    memos = [] if root.model else root.children[:MAX_RUNS]
    text = root.text or "\n\n".join(f"## {run.title}\n\n{run.text}" for run in memos if run.text)
    if not (text := text.strip()):
        return
    if sys.stdout.isatty():
        from rich.console import Console
        from rich.markdown import Markdown

        # Rewritten, since rich drops whatever looks like HTML, such as pandas' <NA>.
        Console().print(Markdown(rewritten(text), hyperlinks=False))
    else:
        print_text(text)
