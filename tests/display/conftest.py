import itertools

import pytest

from nbcrew import events as e
from nbcrew.trace import Trace


class Story:
    """Tells a trace, and any view of it, what a run does."""

    def __init__(self):
        self.trace, self.listeners = Trace(), []
        self._ids = itertools.count()

    @property
    def root(self):
        return self.trace.root

    def emit(self, event):
        self.trace.apply(event)
        for listener in self.listeners:
            listener(event)

    def start(self, title="Analyst", task="How heavy?", parent=None, model="m/x", **briefing):
        run = f"run{next(self._ids)}"
        self.emit(e.RunStarted(run, title.lower(), title, task, parent))
        if model:
            self.emit(e.Briefed(run, model, **briefing))
        return run

    def step(self, run, output="4207.1", tool="run_python", thinking="", **arguments):
        number = len(self.trace.runs[run].steps) + 1
        self.emit(e.TurnEnded(run, "", thinking, e.Usage(100, 20, priced_cost=0.01)))
        self.emit(e.StepStarted(run, number, tool, arguments or {"code": "df.mass.mean()"}))
        self.emit(e.StepEnded(run, number, e.Output(output) if isinstance(output, str) else output))

    def end(self, run, text="", status="done", reason="It answered.", sources=None):
        """`sources` maps each number, as written, to the step that it appears in, or to None."""
        numbers = tuple(
            e.Number(n, text.index(n), text.index(n) + len(n), step and f"step {step}", step)
            for n, step in (sources or {}).items()
        )
        self.emit(e.RunEnded(run, status, reason, text, numbers))


@pytest.fixture(scope="session")
def new_story():
    return Story


@pytest.fixture
def story():
    return Story()
