"""Events folded into the state of a tree of runs, and that state as versioned JSON."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from nbcrew import events as e
from nbcrew.errors import InputError

if TYPE_CHECKING:
    from pydantic import TypeAdapter

FORMAT_VERSION = 1
CODE_TOOLS = frozenset({"run_python", "run_cells", "run_in_kernel", "run_shell", "audit"})


@dataclass
class Step:
    """One tool call. `said` and `thinking` are what the model wrote just before it."""

    number: int
    tool: str
    arguments: dict[str, Any]
    started: float
    said: str = ""
    thinking: str = ""
    output: e.Output | None = None
    ended: float | None = None


@dataclass
class RunState:
    """One run. While it goes on, `text` and `thinking` hold the reply so far."""

    id: str
    agent: str
    title: str
    task: str
    started: float
    color: str | None = None
    icon: str | None = None
    model: str = ""
    small_model: bool = False
    tools: tuple[str, ...] = ()
    tools_origin: str = ""
    given: tuple[e.Given, ...] = ()
    status: e.Status = "running"
    activity: str = ""
    reason: str = ""
    text: str = ""
    thinking: str = ""
    numbers: tuple[e.Number, ...] = ()
    steps: list[Step] = field(default_factory=list)
    notices: list[e.Notice] = field(default_factory=list)
    findings: list[e.Finding] = field(default_factory=list)
    questions: list[e.Question] = field(default_factory=list)  # those still open
    waits: list[tuple[float, float | None]] = field(default_factory=list)
    children: list[RunState] = field(default_factory=list)
    spent: e.Usage = field(default_factory=e.Usage)  # by this run alone, on fresh requests
    saved: e.Usage = field(default_factory=e.Usage)  # by this run alone, through replay
    turns: int = 0
    replayed_turns: int = 0
    recorded_at: float | None = None
    ended: float | None = None

    def walk(self) -> Iterator[RunState]:
        """This run, then all below it."""
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def usage(self) -> e.Usage:
        return sum((run.spent for run in self.walk()), e.Usage())

    @property
    def replayed(self) -> bool:
        runs = list(self.walk())
        return 0 < sum(run.turns for run in runs) == sum(run.replayed_turns for run in runs)

    @property
    def ran_code(self) -> bool:
        return any(
            step.tool in CODE_TOOLS and step.output and not step.output.failed
            for run in self.walk()
            for step in run.steps
        )

    def to_json(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, "run": _adapter().dump_python(self, mode="json")}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> RunState:
        if stored.get("version") != FORMAT_VERSION:
            raise InputError(
                f"This trace has format version {stored.get('version')}, and this nbcrew reads "
                f"version {FORMAT_VERSION}. Upgrade nbcrew."
            )
        return _adapter().validate_python(stored["run"])


@cache
def _adapter() -> TypeAdapter[RunState]:
    from pydantic import TypeAdapter

    return TypeAdapter(RunState)


class Trace:
    """A tree of runs, kept current by `apply`. Hold `lock` to read it from another thread."""

    def __init__(self, root: RunState | None = None) -> None:
        self.runs: dict[str, RunState] = {run.id: run for run in root.walk()} if root else {}
        self.lock = threading.RLock()
        self._between_turns: set[str] = set()

    @property
    def root(self) -> RunState:
        return next(iter(self.runs.values()))

    def apply(self, event: e.Event) -> None:
        with self.lock:
            if isinstance(event, e.RunStarted):
                self._start(event)
            else:
                self._update(self.runs[event.run], event)

    def _start(self, event: e.RunStarted) -> None:
        run = RunState(
            event.run, event.agent, event.title, event.task, event.at, event.color, event.icon
        )
        self.runs[run.id] = run
        if event.parent:
            self.runs[event.parent].children.append(run)

    def _update(self, run: RunState, event: e.Event) -> None:
        match event:
            case e.Streamed():
                if run.id in self._between_turns:
                    self._between_turns.remove(run.id)
                    run.text = run.thinking = ""
                run.text += event.text
                run.thinking += event.thinking
            case e.DraftDropped():
                run.text = run.thinking = ""
            case e.TurnEnded():
                self._between_turns.add(run.id)
                run.text, run.thinking = event.text, event.thinking
                run.turns += 1
                if event.recorded_at is None:
                    run.spent += event.usage
                else:
                    run.saved += event.usage
                    run.replayed_turns += 1
                    run.recorded_at = event.recorded_at
            case e.StepStarted():
                run.steps.append(
                    Step(event.step, event.tool, event.arguments, event.at, run.text, run.thinking)
                )
                run.text = run.thinking = ""
            case e.StepEnded():
                step = next(step for step in reversed(run.steps) if step.number == event.step)
                step.output, step.ended = event.output, event.at
            case e.Briefed():
                run.model, run.small_model, run.given = event.model, event.small_model, event.given
                run.tools, run.tools_origin = event.tools, event.tools_origin
            case e.Activity():
                _set_status(run, event.status, event.at)
                run.activity = event.text
            case e.Notice():
                if all(notice.text != event.text for notice in run.notices):
                    run.notices.append(event)
            case e.Found():
                run.findings.append(event.finding)
            case e.Superseded():
                run.findings = []
            case e.Asked():
                run.questions.append(event.question)
            case e.Answered():
                run.questions = [q for q in run.questions if q.id != event.question_id]
            case e.RunEnded():
                self._between_turns.discard(run.id)
                _set_status(run, event.status, event.at)
                run.reason, run.text, run.numbers = event.reason, event.text, event.numbers
                run.activity, run.ended = "", event.at


def _set_status(run: RunState, status: e.Status, at: float) -> None:
    if status == "waiting" and run.status != "waiting":
        run.waits.append((at, None))
    elif status != "waiting" and run.status == "waiting":
        run.waits[-1] = (run.waits[-1][0], at)
    run.status = status
