"""The live widget and its controls.

A saved widget view reopens as "model not found", so the view is kept in an output of its own and
emptied at the end. The output before it holds the card: hidden while the widget shows, and whole
in a notebook saved at any moment. The widget's model outlives its view, and while the kernel
answers, its script adds the after-run controls to the card on the page, never to the saved one.
"""

from __future__ import annotations

import json
import secrets
import time
from collections import deque
from typing import Any

import anywidget

from nbcrew.display.markup import asset, stylesheet
from nbcrew.display.parts import Parts
from nbcrew.display.protocols import Controls, Detail
from nbcrew.display.slot import Slot
from nbcrew.display.static import StaticView
from nbcrew.errors import NbcrewError
from nbcrew.events import Answer, Event
from nbcrew.trace import Trace

_KEPT_CARDS = 30  # finished cards whose controls still work
_finished: deque[TraceWidget] = deque()


class TraceWidget(anywidget.AnyWidget):  # type: ignore[misc]
    _esm = asset("live.js")
    _css = stylesheet("card.css") + stylesheet("live.css")


class LiveView(StaticView):
    takes_answers = True

    def __init__(self, trace: Trace, detail: Detail, controls: Controls) -> None:
        super().__init__(trace, detail, classes=f"nbc-{secrets.token_hex(4)}")
        self._controls = controls
        self._parts = Parts(trace)
        self._heard: set[str] = set()
        self._sent_bytes = 0
        self._from_scratch, self._reloaded = True, False
        self._widget = TraceWidget()
        self._widget.on_msg(self._receive)
        view = {"version_major": 2, "version_minor": 0, "model_id": self._widget.model_id}
        self._view = Slot({"application/vnd.jupyter.widget-view+json": view, "text/plain": ""})

    def update(self, event: Event) -> None:
        super().update(event)
        self._parts.touch(event)

    def _refresh(self) -> None:
        self._send_changes()
        super()._refresh()

    def _send_changes(self) -> None:
        if changes := self._parts.changes():
            self._send(changes=changes, reset=self._from_scratch, now=time.time())
            self._from_scratch = False
            # Ten updates a second at first, slowing to one as a run grows long.
            self._sent_bytes += len(json.dumps(changes)) + 600
            self._pause = min(max(self._sent_bytes / 300_000, 0.1), 1.0)

    def _finish(self) -> None:
        super()._finish()
        self._view.show({"text/plain": ""})
        if self._reloaded:  # that page no longer hears of changes to the cell's outputs
            self._send_changes()
        self._parts.reset()  # lets go of all the HTML that was sent
        self._send(ended=True)
        _finished.append(self._widget)
        if len(_finished) > _KEPT_CARDS:
            _finished.popleft().close()

    def _send(self, **message: object) -> None:
        self._widget.send({"card": self._classes, **message})

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        # A click during a cell is delivered again after it.
        if (nonce := str(message.get("nonce"))) in self._heard:
            return
        self._heard.add(nonce)
        try:
            self._obey(message)
        except NbcrewError as error:
            self._send(problem=str(error))

    def _obey(self, message: dict[str, Any]) -> None:
        text, target = str(message.get("text", "")), str(message.get("target", ""))
        ended = self._closed.is_set()
        match message.get("action"):
            case "hello" if ended:
                self._send(ended=True, reloaded=True)
            case "hello":
                with self._trace.lock:
                    self._parts.reset()
                    self._from_scratch = self._reloaded = True
            case "stop" if not ended and target in self._trace.runs:
                self._controls.stop(target)
            case "steer" if not ended and target in self._trace.runs and text.strip():
                self._controls.steer(target, text)
            case "answer":
                self._answer(target, message.get("choice"), text)
            case "insert":
                self._controls.insert(text)
            case "follow_up" if ended and text.strip():
                with self._card.same_cell():
                    self._controls.follow_up(text)
            case "rerun" if ended:
                with self._card.same_cell():
                    self._controls.rerun_fresh()

    def _answer(self, question_id: str, index: object, text: str) -> None:
        """Only an open question is answered, only once, and only with one of its own choices."""
        with self._trace.lock:
            asked = {q.id: q for run in self._trace.runs.values() for q in run.questions}
        if (question := asked.get(question_id)) is None or f"q.{question_id}" in self._heard:
            return
        choice = {str(i): choice for i, choice in enumerate(question.choices)}.get(str(index))
        if choice is not None or not question.choices:
            self._heard.add(f"q.{question_id}")
            self._controls.answer(question_id, Answer(choice, text))
