"""The page's copy of a trace: a widget that is sent changes, and sends back clicks.

A saved widget view reopens as "model not found". So where the host's page can be reached, the
widget is never displayed: its script draws over the card's output, and only the card is saved.
Elsewhere it is displayed in an output of its own, which is emptied at the end.
"""

from __future__ import annotations

import json
import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import anywidget
import traitlets

from nbcrew.display.markup import asset, stylesheet
from nbcrew.display.parts import Change, Parts
from nbcrew.display.slot import Bundle, Slot
from nbcrew.errors import NbcrewError
from nbcrew.events import Event
from nbcrew.host import Host
from nbcrew.trace import Trace

_KEPT_CARDS = 30  # finished cards whose controls still work
_ENVELOPE_BYTES = 600  # of one message
_LOADING_SECONDS = 2.0  # ample for a page to load the widget's script
_finished: deque[TraceWidget] = deque()


class Click(NamedTuple):
    target: str
    text: str
    choice: str


Actions = dict[str, Callable[[Click], object]]


class TraceWidget(anywidget.AnyWidget):  # type: ignore[misc]
    _esm = asset("copy.js") + asset("place.js") + asset("live.js")
    _css = stylesheet("card.css") + stylesheet("live.css")
    place = traitlets.Dict().tag(sync=True)


class Mirror:
    """`actions` are what the page's controls may do at present, by name."""

    def __init__(self, trace: Trace, host: Host, card: Slot, actions: Actions) -> None:
        self.sent_bytes = 0
        self._trace, self._card, self._actions = trace, card, actions
        self._parts = Parts(trace)
        self._heard: set[str] = set()
        self._ended = self._stays = False
        self._repeat_at = time.monotonic() + _LOADING_SECONDS
        place = {"card": card.name, "cell": host.cell_id, "reached": host.reaches_page}
        self._widget = TraceWidget(place=place | {"ranBy": card.ran_by, "askedBy": card.asked_by})
        self._widget.on_msg(self._receive)
        view = {"version_major": 2, "version_minor": 0, "model_id": self._widget.model_id}
        bundle: Bundle = {"application/vnd.jupyter.widget-view+json": view, "text/plain": ""}
        self._view = None if host.reaches_page else Slot(lambda _: bundle)

    def touch(self, event: Event) -> None:
        with self._trace.lock:
            self._parts.touch(event)

    def send_changes(self) -> None:
        with self._trace.lock:
            if changes := self._parts.changes():
                self._send_parts(changes, whole=not self.sent_bytes)
            # The script may have loaded too late for the start, and a busy kernel can't be asked.
            if not self._heard and time.monotonic() > self._repeat_at:
                self._repeat_at = math.inf
                self._send_parts(self._parts.so_far(), whole=True)

    def end(self, actions: Actions, stays: bool = False) -> None:
        """Give way to the finished card, or with `stays` go on showing all of the trace."""
        with self._trace.lock:
            self._actions, self._ended, self._stays = actions, True, stays and not self._view
            if self._view:
                self._view.show({"text/plain": ""})
            if not self._stays:
                self._parts = Parts(self._trace)  # lets go of all the HTML that was sent
            self._greet()
        _finished.append(self._widget)
        if len(_finished) > _KEPT_CARDS:
            oldest = _finished.popleft()
            oldest.layout.close()
            oldest.close()

    def _send_parts(self, changes: list[Change], whole: bool) -> None:
        about = {"whole": whole, "now": time.time(), "running": not self._ended}
        self._widget.send({"changes": changes, **about})
        self.sent_bytes += len(json.dumps(changes)) + _ENVELOPE_BYTES

    def _greet(self) -> None:
        """Tell a page that holds nothing how things stand."""
        if self._stays or not self._ended:
            if self.sent_bytes:
                self._send_parts(self._parts.so_far(), whole=True)
            self.send_changes()
        if self._ended:
            self._widget.send({"ended": True, "offers": list(self._actions), "stays": self._stays})

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        # A click during a cell can be delivered again after it.
        if (nonce := str(message.get("nonce"))) in self._heard:
            return
        self._heard.add(nonce)
        name = str(message.get("action"))
        click = Click(*(str(message.get(field, "")) for field in Click._fields))
        if name not in self._actions:
            with self._trace.lock:
                self._serve(name, click.target)
            return
        try:
            self._actions[name](click)
        except NbcrewError as error:
            self._widget.send({"problem": str(error)})

    def _serve(self, request: str, key: str) -> None:
        """What the page asks for in order to draw itself."""
        match request:
            case "hello":
                self._greet()
            case "card":
                # A reloaded page hears nothing more of the cell's outputs, so it keeps them itself.
                self._card.copy_to(lambda bundle: self._widget.send({"bundle": bundle}))
            case "open" if self._stays or not self._ended:
                self._parts.open(key)
                self.send_changes()
            case "more" if self._stays or not self._ended:
                self._parts.more()
                self.send_changes()
