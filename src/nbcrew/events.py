"""What a run says about itself. The widget, the card, the terminal and the store all read these."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

Status = Literal["running", "waiting", "done", "stopped", "limit", "failed"]
Severity = Literal["error", "warning", "note"]
Verdict = Literal["supported", "refuted", "inconclusive", "suspicion"]
Share = Literal["values", "schema"]


@dataclass(frozen=True)
class Usage:
    """Tokens and dollars. `cost` is None when any request had no known price."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    priced_cost: float = 0.0
    unpriced_requests: int = 0

    @property
    def cost(self) -> float | None:
        return None if self.unpriced_requests else self.priced_cost

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.priced_cost + other.priced_cost,
            self.unpriced_requests + other.unpriced_requests,
        )


@dataclass(frozen=True)
class Image:
    mime: Literal["image/png", "image/jpeg"]
    base64: str


@dataclass(frozen=True)
class Table:
    """The corner of a table, as text, for the card. `shape` is that of the whole."""

    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    shape: tuple[int, int]


@dataclass(frozen=True)
class Output:
    """What a tool or a piece of context gives. The model is shown `text` and `images`."""

    text: str = ""
    images: tuple[Image, ...] = ()
    table: Table | None = None
    failed: bool = False


@dataclass(frozen=True)
class Given:
    """One piece of context, as the model is shown it."""

    label: str
    text: str


@dataclass(frozen=True)
class Finding:
    """One point of a review, from the audit (with its check's `kind`) or from an agent."""

    kind: str
    severity: Severity
    message: str
    cell: int | None = None  # position in the notebook, from 1
    test: str = ""
    verdict: Verdict | None = None  # on the analysis's claim; None for the audit's findings
    run: str | None = None  # the run and the step that are its evidence
    step: int | None = None
    fix: str = ""  # code to insert as a cell


def severity_rank(finding: Finding) -> int:
    """A sort key that puts the worst first."""
    return get_args(Severity).index(finding.severity)


@dataclass(frozen=True)
class Number:
    """A number in an answer, at `text[start:end]`, and where it appears."""

    written: str
    start: int
    end: int
    source: str | None = None  # "step 3", a `Given` label, or None when it appears nowhere
    step: int | None = None


@dataclass(frozen=True)
class Question:
    """Something that only the user can settle. With no `choices`, the answer is free text."""

    id: str
    title: str
    detail: str = ""
    language: str = "text"  # of `detail`: "python", "diff", "bash", "json" or "text"
    choices: tuple[str, ...] = ()  # the last one is the refusal


@dataclass(frozen=True)
class Answer:
    choice: str | None = None
    text: str = ""  # the free answer, or the reason for a refusal


@dataclass(frozen=True)
class Event:
    run: str
    at: float = field(default_factory=time.time, kw_only=True)


@dataclass(frozen=True)
class RunStarted(Event):
    agent: str
    title: str
    task: str
    parent: str | None = None
    color: str | None = None
    icon: str | None = None


@dataclass(frozen=True)
class Briefed(Event):
    """The run's model, tools and context are settled."""

    model: str
    tools: tuple[str, ...] = ()
    tools_origin: str = ""
    given: tuple[Given, ...] = ()
    small_model: bool = False


@dataclass(frozen=True)
class Activity(Event):
    """The run began to wait (for a slot, a child or the user), went back to work, or reported."""

    status: Literal["running", "waiting"]
    text: str = ""


@dataclass(frozen=True)
class Streamed(Event):
    text: str = ""
    thinking: str = ""


@dataclass(frozen=True)
class DraftDropped(Event):
    """What has streamed since the last turn no longer counts: the request is being retried."""


@dataclass(frozen=True)
class TurnEnded(Event):
    text: str
    thinking: str
    usage: Usage  # when replayed, what the recording cost, and so what was saved
    recorded_at: float | None = None  # set when the reply was replayed


@dataclass(frozen=True)
class StepStarted(Event):
    step: int  # from 1 within the run
    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class StepEnded(Event):
    step: int
    output: Output


@dataclass(frozen=True)
class Notice(Event):
    text: str
    level: Literal["info", "warning"] = "info"


@dataclass(frozen=True)
class Asked(Event):
    question: Question


@dataclass(frozen=True)
class Answered(Event):
    """The question is closed: answered, timed out or withdrawn."""

    question_id: str


@dataclass(frozen=True)
class Found(Event):
    finding: Finding


@dataclass(frozen=True)
class Superseded(Event):
    """The run's findings have been checked by another run, whose own take their place."""


@dataclass(frozen=True)
class RunEnded(Event):
    status: Status
    reason: str  # why it ended, and what to do about it unless it is `done`
    text: str = ""
    numbers: tuple[Number, ...] = ()
