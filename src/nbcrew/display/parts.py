"""The live view as keyed parts, and the changes that bring a browser's copy up to date.

The first few runs and steps are drawn whole, so that they open at once even while another cell
holds the kernel. The rest are drawn as a row, and filled in when the reader opens them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from os.path import commonprefix

from nbcrew import events as e
from nbcrew.display.card import MAX_ANSWER, MAX_FIELD, MAX_RUNS, Card, Cutter, ledger, went_wrong
from nbcrew.display.markup import draw
from nbcrew.trace import RunState, Step, Trace

# [key, key of the part that holds it, characters kept at the start, new middle, kept at the end]
Change = tuple[str, str, int, str, int]
Part = tuple[str, str, str]  # key, holder, HTML
_WHOLE_RUNS = 8
_WHOLE_STEPS = 20
_FIGURE_CHARACTERS = 4_000_000  # of one step
_BODY = ("notes", "activity", "answer", "proposals", "crew", "musing", "sources", "brief")


class Parts:
    """Hold the trace's lock to use it."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._rows = MAX_RUNS
        self._sent: dict[str, tuple[str, str]] = {}  # key -> holder, HTML
        self._shown: dict[str, RunState] = {}  # the runs that have a row, by id
        self._opened = {trace.root.id}  # keys of the folds whose content is drawn
        self._questions: set[str] = set()
        self._whole_steps = 0
        self._found = True
        # run -> steps that changed
        self._touched: dict[str, set[int]] = defaultdict(set, {trace.root.id: set()})

    def touch(self, event: e.Event) -> None:
        steps = self._touched[event.run]
        if isinstance(event, e.StepStarted | e.StepEnded):
            steps.add(event.step)
        self._found = self._found or isinstance(event, e.Found | e.Superseded)

    def open(self, key: str) -> None:
        """The reader opened the fold of a run, of a step, or of the timeline."""
        if key in self._sent:
            self._opened.add(key)
            run, _, step = key.partition(".")
            self._touched[run].update([int(step)] if step.isdecimal() else ())

    def more(self) -> None:
        """The reader asked for further rows."""
        self._rows = len(self._shown) + MAX_RUNS
        self._touched.setdefault(self._trace.root.id, set())

    def changes(self) -> list[Change]:
        if not self._touched:
            return []
        touched, self._touched = self._touched, defaultdict(set)
        parts = [*self._run_parts(self._trace.root, None, touched), *self._tree_parts()]
        return [change for part in parts if (change := self._change(*part))]

    def so_far(self) -> list[Change]:
        """All the changes given out until now, for a browser that missed them."""
        return [(key, holder, 0, html, 0) for key, (holder, html) in self._sent.items() if html]

    def _change(self, key: str, holder: str, html: str) -> Change | None:
        _, old = self._sent.get(key, (holder, ""))
        self._sent[key] = holder, html
        if html == old:
            return None
        start = len(commonprefix([old, html]))  # noqa: RUF071 - these are not paths
        end = len(commonprefix([old[start:][::-1], html[start:][::-1]]))  # noqa: RUF071
        return key, holder, start, html[start : len(html) - end], end

    def _run_parts(
        self, run: RunState, parent: RunState | None, touched: dict[str, set[int]]
    ) -> Iterator[Part]:
        key, is_root = run.id, parent is None
        if new := key not in self._shown:
            # Failures get a row even when the rest have to be asked for.
            if len(self._shown) >= self._rows + MAX_RUNS * went_wrong(run):
                return
            self._shown[key] = run
            if len(self._shown) <= _WHOLE_RUNS:
                self._opened.add(key)
            holder = f"{parent.id}.children" if parent else ""
            yield key, holder, draw("live_run", run, is_root, key not in self._opened)
        if new or key in touched or run.children:
            card = Card(run, Cutter(MAX_FIELD, "full").run(run, MAX_ANSWER))
            card.alike = parent is not None and run.task == parent.task
            yield _filling(f"{key}.head", draw("head", card, is_root))
            if key in self._opened:
                yield from self._body_parts(card, is_root, touched.get(key, set()))
        if key in self._opened and run.children:
            for child in run.children:
                yield from self._run_parts(child, run, touched)
            hidden = sum(child.id not in self._shown for child in run.children)
            yield _filling(f"{key}.more", draw("more", hidden))

    def _body_parts(self, card: Card, is_root: bool, changed: set[int]) -> Iterator[Part]:
        run = card.whole
        card.run.steps = run.steps
        if new := f"{run.id}.body" not in self._sent:
            yield _filling(f"{run.id}.body", draw("live_body", run, is_root))
        for name in _BODY:
            yield _filling(f"{run.id}.{name}", draw(name, card, is_root))
        yield _filling(f"{run.id}.count", draw("step_count", run))
        for step in run.steps:
            if new or step.number in changed:
                yield self._step_part(run, step)

    def _step_part(self, run: RunState, step: Step) -> Part:
        key = f"{run.id}.{step.number}"
        if key not in self._opened and self._whole_steps < _WHOLE_STEPS:
            self._whole_steps += 1
            self._opened.add(key)
        if key not in self._opened:
            return key, f"{run.id}.steps", draw("step", run.id, step, False, key)
        shown = Cutter(MAX_FIELD, "full", _FIGURE_CHARACTERS).step(step)
        return key, f"{run.id}.steps", draw("step", run.id, shown, False)

    def _tree_parts(self) -> Iterator[Part]:
        root = self._trace.root
        if self._found:
            self._found = False
            yield _filling("findings", draw("findings", root, ledger(root, "full", None)))
        if root.children:
            yield _filling("timeline", draw("live_timeline"))
            if "timeline" in self._opened or len(self._shown) <= _WHOLE_RUNS:
                shown = [run for run in root.walk() if run.id in self._shown]
                yield _filling("lanes", draw("timeline", shown))
        # Questions go to the top, where no fold hides them.
        asked = {f"q.{q.id}": (run, q) for run in self._trace.runs.values() for q in run.questions}
        for closed in self._questions - asked.keys():
            yield closed, "questions", ""
        for key, (run, question) in asked.items():
            if key not in self._questions:
                yield key, "questions", draw("question", run, question)
        self._questions = set(asked)


def _filling(key: str, html: str) -> Part:
    """A part that is all that its holder holds."""
    return key, key, html
