"""The live widget as keyed parts, and the changes that bring a browser's copy up to date."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from os.path import commonprefix

from nbcrew import events as e
from nbcrew.display.card import MAX_ANSWER, MAX_FIELD, MAX_RUNS, Card, Cutter, ledger, went_wrong
from nbcrew.display.markup import draw
from nbcrew.trace import RunState, Trace

# [key, key of the part that holds it, characters kept at the start, new middle, kept at the end]
Change = tuple[str, str, int, str, int]
Part = tuple[str, str, str]  # key, holder, HTML
_ROOMY_STEPS = 30  # later steps show less, so that a long run stays light


class Parts:
    """Hold the trace's lock for `changes`."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._sent: dict[str, str] = {}
        self._keys: dict[str, int] = {}  # the runs that are shown, by id
        self._touched: dict[str, set[int]] = defaultdict(set)  # run -> steps that changed
        self._questions: dict[str, str] = {}  # those on show: id -> key
        self._cutter = Cutter(MAX_FIELD, "full", figure_room=8_000_000)
        self._steps_sent = 0
        self._found = False
        self.reset()

    def reset(self) -> None:
        """Start again, for a browser that holds nothing."""
        with self._trace.lock:
            self._sent, self._keys, self._questions, self._found = {}, {}, {}, True
            for run in self._trace.runs.values():
                self._touched[run.id].update(step.number for step in run.steps)

    def touch(self, event: e.Event) -> None:
        with self._trace.lock:
            steps = self._touched[event.run]
            if isinstance(event, e.StepStarted | e.StepEnded):
                steps.add(event.step)
            self._found = self._found or isinstance(event, e.Found)

    def changes(self) -> list[Change]:
        if not self._touched:
            return []
        touched, self._touched = self._touched, defaultdict(set)
        parts = [*self._run_parts(self._trace.root, "", touched), *self._tree_parts()]
        return [change for part in parts if (change := self._change(*part))]

    def _change(self, key: str, holder: str, html: str) -> Change | None:
        old = self._sent.get(key, "")
        if html == old:
            return None
        self._sent[key] = html
        start = len(commonprefix([old, html]))  # noqa: RUF071 - these are not paths
        end = len(commonprefix([old[start:][::-1], html[start:][::-1]]))  # noqa: RUF071
        return key, holder, start, html[start : len(html) - end], end

    def _run_parts(
        self, run: RunState, holder: str, touched: dict[str, set[int]]
    ) -> Iterator[Part]:
        is_root = not holder
        if new := run.id not in self._keys:
            # Past the limit only failures are added: the progress bar counts the rest.
            if len(self._keys) >= MAX_RUNS * (2 if went_wrong(run) else 1):
                return
            self._keys[run.id] = len(self._keys)
        key = f"r{self._keys[run.id]}"
        if new:
            yield key, holder, draw("live_run", run, key, is_root)
        if new or run.id in touched or run.children:
            card = Card(run, Cutter(MAX_FIELD, "full").run(run, MAX_ANSWER))
            card.alike = run.task == self._trace.root.task
            card.run.steps = run.steps
            for name in ("head", "notes", "activity", "answer", "proposals", "crew", "brief"):
                yield f"{key}.{name}", f"{key}.{name}", draw(name, card, is_root)
            yield f"{key}.count", f"{key}.count", draw("step_count", run)
            yield f"{key}.thinking", f"{key}.thinking", draw("thinking", card.run.thinking)
        for step in run.steps if new or touched.get(run.id) else ():
            if new or step.number in touched[run.id]:
                self._steps_sent += step.output is not None
                self._cutter.limit = MAX_FIELD if self._steps_sent <= _ROOMY_STEPS else 300
                html = draw("step", run.id, self._cutter.step(step), False)
                yield f"{key}.{step.number}", f"{key}.steps", html
        for child in run.children:
            yield from self._run_parts(child, f"{key}.children", touched)

    def _tree_parts(self) -> Iterator[Part]:
        root = self._trace.root
        if self._found:
            self._found = False
            yield "findings", "findings", draw("findings", ledger(root, "full"))
        if root.children:
            yield "timeline", "timeline", draw("timeline", root)
        # Questions go to the top, where no fold hides them.
        asked = {q.id: (run, q) for run in self._trace.runs.values() for q in run.questions}
        for closed in self._questions.keys() - asked.keys():
            yield self._questions.pop(closed), "questions", ""
        for name, (run, question) in asked.items():
            if name not in self._questions:
                self._questions[name] = f"q.{name}"
                yield f"q.{name}", "questions", draw("question", run, question)
