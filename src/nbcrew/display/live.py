"""The live view: a card with the page's mirror over it, and what each control may do, and when."""

from __future__ import annotations

from collections.abc import Callable

from nbcrew.display.bundle import card_bundle
from nbcrew.display.mirror import Actions, Click, Mirror
from nbcrew.display.protocols import Controls, Detail
from nbcrew.display.slot import Slot
from nbcrew.display.static import StaticView
from nbcrew.events import Answer, Event
from nbcrew.host import Host
from nbcrew.trace import Trace

_SLOWEST_BYTES = 300_000  # updates slow to one a second as a run's traffic nears this


class LiveView(StaticView):
    takes_answers = True

    def __init__(self, trace: Trace, detail: Detail, host: Host, controls: Controls) -> None:
        super().__init__(trace, detail)
        self._controls = controls
        self._answered: set[str] = set()
        actions: Actions = {
            "stop": lambda click: controls.stop(click.target),
            "steer": lambda click: controls.steer(click.target, click.text),
            "answer": self._answer,
            "insert": lambda click: controls.insert(click.text),
        }
        self._mirror = Mirror(trace, host, self._card, actions)

    def update(self, event: Event) -> None:
        super().update(event)
        self._mirror.touch(event)

    def _refresh(self) -> None:
        self._mirror.send_changes()
        super()._refresh()

    def _pause(self) -> float:
        return max(super()._pause(), min(self._mirror.sent_bytes / _SLOWEST_BYTES, 1.0))

    def _finish(self) -> None:
        super()._finish()
        controls = self._controls
        self._mirror.end(
            {
                "insert": lambda click: controls.insert(click.text),
                "follow_up": _below(self._card, controls.follow_up),
                "rerun": _below(self._card, lambda _: controls.rerun_fresh()),
            }
        )

    def _answer(self, click: Click) -> None:
        """Only an open question is answered, only once, and only with one of its own choices."""
        with self._trace.lock:
            asked = {q.id: q for run in self._trace.runs.values() for q in run.questions}
        if (question := asked.get(click.target)) is None or question.id in self._answered:
            return
        choice = {str(i): choice for i, choice in enumerate(question.choices)}.get(click.choice)
        if choice is not None or not question.choices:
            self._answered.add(question.id)
            self._controls.answer(question.id, Answer(choice, click.text))


def show_ended(trace: Trace, host: Host, follow_up: Callable[[str], object] | None) -> None:
    """All of a run that has ended, over its bounded card."""
    card = Slot(lambda name: card_bundle(trace.root, classes=name))
    actions: Actions = {"insert": lambda click: host.insert_cells([click.text])}
    if follow_up:
        actions["follow_up"] = _below(card, follow_up)
    Mirror(trace, host, card, actions).end(actions, stays=True)


def _below(card: Slot, start: Callable[[str], object]) -> Callable[[Click], None]:
    """An action that starts a run, whose card goes below this one."""

    def action(click: Click) -> None:
        with card.same_cell():
            start(click.text)

    return action
