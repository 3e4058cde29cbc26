"""What a card shows of a run: its totals, and as much of the rest as fits a bounded size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from nbcrew.context import clip
from nbcrew.display import wording
from nbcrew.display.protocols import Detail
from nbcrew.events import Finding, Given, Output, Table, severity_rank
from nbcrew.trace import RunState, Step

MAX_RUNS = 60
MAX_STEPS = 100
MAX_FINDINGS = 100
MAX_NOTICES = 20  # of one run
MAX_GIVEN = 12
MAX_FIELD = 8_000  # characters of one piece of code, output or context
MAX_ANSWER = 60_000
CARD_CHARACTERS = 120_000  # shared by all the fields of a card
FIGURE_CHARACTERS = 1_000_000  # of base64
CUT = "characters left out …]"  # how `clip` ends its note


@dataclass
class Entry:
    """A finding, with the step that is its evidence."""

    finding: Finding
    by: str = ""
    evidence: Step | None = None


@dataclass
class Card:
    """`whole` gives the totals; `run` is the part that is shown, with `children` beside it."""

    whole: RunState
    run: RunState
    children: list[Card] = field(default_factory=list)
    findings: list[Entry] = field(default_factory=list)  # of the whole tree, on the root only
    stored_as: str = ""  # the id of the run at the top
    alike: bool = False  # it has its parent's task
    frozen: bool = False  # it may be read long after it was drawn, with the run cut off

    def walk(self) -> Iterator[Card]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def state(self) -> str:
        if not self.whole.ended:
            return "Unfinished" if self.frozen else wording.STATES[self.whole.status]
        replayed = self.whole.replayed and self.whole.status != "failed"  # no failure is recorded
        return wording.STATES[self.whole.status] + (", replayed" if replayed else "")

    @property
    def proposals(self) -> list[str]:
        steps = (step for step in self.run.steps if _is_proposal(step))
        return [wording.code_of(step)[0] for step in steps]

    @property
    def repeats_children(self) -> bool:
        """Whether this is a group whose text only strings its children's answers together."""
        memos = (f"{child.title} {child.text}" for child in self.whole.children[:MAX_RUNS])
        return not self.run.model and _letters(self.whole.text) == _letters(" ".join(memos))

    @property
    def cautions(self) -> list[str]:
        return [] if self.repeats_children else wording.cautions(self.whole)

    @property
    def gist(self) -> str:
        """What tells this run's row from the next: its task, unless they all have the same."""
        return wording.one_line(self.run.text or self.run.reason if self.alike else self.run.task)

    @property
    def answer(self) -> str:
        return "" if self.repeats_children else self.run.text.strip() and self.run.text

    @property
    def left_out(self) -> str:
        missing = {
            "step": len(self.whole.steps) - len(self.run.steps),
            "run": len(self.whole.children) - len(self.children),
        }
        what = " and ".join(wording.count(n, noun) for noun, n in missing.items() if n)
        return what and f"{what} left out of this card. %agents trace {self.stored_as} shows them."


def card_of(run: RunState, detail: Detail, characters: int = CARD_CHARACTERS) -> Card:
    runs = _choose_runs(run, detail)
    steps = _choose_steps(runs, detail)
    fields = 2 * len(steps) + sum(1 + len(kept.given[:MAX_GIVEN]) for kept in runs)
    cutter = Cutter(min(max(characters // fields, 160), MAX_FIELD), detail)
    if characters < CARD_CHARACTERS:
        cutter.figure_room = 0
    # Latest first: where not every figure fits, the last are the ones that the answer is about.
    shown = {id(step): cutter.step(step) for step in reversed(steps)}
    run_ids = {kept.id for kept in runs}

    def build(whole: RunState, alike: bool) -> Card:
        children = [build(c, c.task == whole.task) for c in whole.children if c.id in run_ids]
        part = cutter.run(whole, MAX_ANSWER if whole is run else 3 * cutter.limit)
        part.steps = [shown[id(step)] for step in whole.steps if id(step) in shown]
        part.children = [child.run for child in children]
        for dropped in (r for c in whole.children if c.id not in run_ids for r in c.walk()):
            _absorb(part, dropped)
        return Card(whole, part, children, stored_as=run.id, alike=alike)

    card = build(run, False)
    card.findings = ledger(run, detail)
    return card


def ledger(root: RunState, detail: Detail, most: int | None = MAX_FINDINGS) -> list[Entry]:
    """The findings of a whole tree, worst first."""
    runs = {run.id: run for run in root.walk()}
    found = dict.fromkeys(finding for run in runs.values() for finding in run.findings)
    worst = sorted(found, key=severity_rank)[:most]
    cutter = Cutter(min(max(20_000 // (len(worst) or 1), 160), 2_000), "steps", figure_room=0)
    entries = []
    for finding in worst:
        entry = Entry(_cut_finding(finding))
        if author := runs.get(finding.run or ""):
            entry.by = author.title
            cited = next((step for step in author.steps if step.number == finding.step), None)
            entry.evidence = cutter.step(cited) if cited and detail != "answer" else None
        entries.append(entry)
    return entries


@dataclass
class Cutter:
    """Makes copies in which no text is much longer than `limit`."""

    limit: int
    detail: Detail
    figure_room: int = FIGURE_CHARACTERS

    def run(self, run: RunState, answer_limit: int) -> RunState:
        """A copy without steps or children."""
        text = run.text
        if len(text) > answer_limit:  # only the head, so that the numbers keep their places
            text = f"{text[:answer_limit]}\n\n[… {len(text) - answer_limit:,} {CUT}"
        given = [
            Given(wording.one_line(g.label), self._extra(g.text)) for g in run.given[:MAX_GIVEN]
        ]
        notices = run.notices
        if len(notices) > MAX_NOTICES:
            notices = sorted(notices, key=lambda notice: notice.level != "warning")[:MAX_NOTICES]
        return replace(
            run,
            task=clip(run.task, self.limit),
            reason=clip(run.reason, 1_000),
            text=text,
            thinking=self._extra(run.thinking),
            numbers=tuple(n for n in run.numbers[:500] if n.end <= answer_limit),
            given=tuple(given),
            notices=[replace(n, text=clip(n.text, 1_000)) for n in notices],
            findings=[_cut_finding(finding) for finding in run.findings[:MAX_FINDINGS]],
            questions=[],
            waits=run.waits[:30],
            steps=[],
            children=[],
        )

    def step(self, step: Step) -> Step:
        limit = MAX_FIELD if _is_proposal(step) else self.limit
        arguments = {}
        for name, value in list(step.arguments.items())[:12]:
            text = wording.as_text(value)
            arguments[wording.one_line(name)] = value if len(text) <= limit else clip(text, limit)
        return replace(
            step,
            tool=wording.one_line(step.tool, 60),
            arguments=arguments,
            said=clip(step.said, self.limit),
            thinking=self._extra(step.thinking),
            output=step.output and self._output(step.output),
        )

    def _extra(self, text: str) -> str:
        return clip(text, self.limit) if self.detail == "full" else ""

    def _output(self, output: Output) -> Output:
        images = []
        for image in output.images:
            if len(image.base64) <= self.figure_room:
                self.figure_room -= len(image.base64)
                images.append(image)
        text = clip(output.text, self.limit)
        if missing := len(output.images) - len(images):
            text += f"\n[{wording.count(missing, 'figure')} left out]"
        table = output.table if output.table and _size(output.table) <= self.limit else None
        return Output(text, tuple(images), table, output.failed)


def _letters(text: str) -> str:
    return "".join(text.replace("#", "").split())


def _size(table: Table) -> int:
    return sum(len(cell) + 9 for row in (table.columns, *table.rows) for cell in row)


def _is_proposal(step: Step) -> bool:
    return step.tool == "propose_cell" and step.output is not None and not step.output.failed


def _cut_finding(finding: Finding) -> Finding:
    message, test = clip(finding.message, 1_000), clip(finding.test, 1_000)
    return replace(finding, message=message, test=test, fix=clip(finding.fix, 3_000))


def went_wrong(run: RunState) -> bool:
    return run.status in ("failed", "limit")


def _choose_runs(root: RunState, detail: Detail) -> list[RunState]:
    """Level by level, failures first. A group's answers are those of its children."""
    runs = [root]
    for run in runs:
        if detail != "answer" or not run.model:
            children = sorted(run.children, key=lambda child: not went_wrong(child))
            runs.extend(children[: MAX_RUNS - len(runs)])
    return runs


def _choose_steps(runs: Sequence[RunState], detail: Detail) -> list[Step]:
    """Steps that an answer leans on, then those nearest to the start or the end of their run."""
    ranked = []
    for run in runs:
        cited = {number.step for number in run.numbers}
        for index, step in enumerate(run.steps):
            if detail != "answer" or _is_proposal(step):
                needed = step.number in cited or _is_proposal(step)
                ranked.append((-1 if needed else min(4 * index, len(run.steps) - index), step))
    ranked.sort(key=lambda pair: pair[0])
    return sorted((step for _, step in ranked[:MAX_STEPS]), key=lambda step: step.started)


def _absorb(part: RunState, dropped: RunState) -> None:
    """Count a run that is left out with its parent, so that the saved totals stay true."""
    if dropped.turns:
        part.spent += dropped.spent
        part.saved += dropped.saved
        part.turns += dropped.turns
        part.replayed_turns += dropped.replayed_turns
