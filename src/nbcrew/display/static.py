"""A card that is kept up to date in place, with no widget."""

from __future__ import annotations

import logging
import threading
import time

from nbcrew.display.bundle import card_bundle, snapshot_bundle
from nbcrew.display.prose import prose
from nbcrew.display.protocols import Detail
from nbcrew.display.safe_markdown import rewritten
from nbcrew.display.slot import Slot
from nbcrew.events import Activity, Event, StepEnded, Streamed
from nbcrew.trace import Trace

# A snapshot resends the whole card, so each is paid for from an allowance that grows with the work
# done and the time gone. Traffic then grows with the length of a run, not with its square.
_FIRST_BYTES = 150_000
_BYTES_A_STEP = 400
_BYTES_A_SECOND = 500
_SNAPSHOT_SECONDS = 0.5
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 1.0
_REST = 60  # times as long as the last refresh took: drawing gets a small share of the processor


class StaticView:
    takes_answers = False

    def __init__(self, trace: Trace, detail: Detail) -> None:
        self._trace, self._detail = trace, detail
        self._closed = threading.Event()
        self._stale = False
        self._allowance = _FIRST_BYTES
        self._opened = self._snapshot_at = time.monotonic()
        self._drawing_seconds = 0.0
        with trace.lock:
            self._card = Slot(lambda name: snapshot_bundle(trace.root, detail, name, first=True))

    def start(self) -> StaticView:
        threading.Thread(target=self._keep_current, name="nbcrew-display", daemon=True).start()
        return self

    def update(self, event: Event) -> None:
        self._stale = self._stale or not isinstance(event, Streamed | Activity)
        if isinstance(event, StepEnded):
            self._allowance += _BYTES_A_STEP

    def close(self) -> None:
        with self._trace.lock:
            if not self._closed.is_set():
                self._closed.set()
                self._finish()

    def _finish(self) -> None:
        self._card.show(card_bundle(self._trace.root, self._detail, classes=self._card.name))

    def _refresh(self) -> None:
        now = time.monotonic()
        affordable = self._allowance + (now - self._opened) * _BYTES_A_SECOND > 0
        if self._stale and affordable and now - self._snapshot_at >= _SNAPSHOT_SECONDS:
            self._stale, self._snapshot_at = False, now
            bundle = snapshot_bundle(self._trace.root, self._detail, self._card.name)
            self._allowance -= len(str(bundle))
            self._card.show(bundle)

    def _pause(self) -> float:
        return min(max(_REST * self._drawing_seconds, _SHORTEST_PAUSE), _LONGEST_PAUSE)

    def _keep_current(self) -> None:
        # Load the renderers now, so that closing after an interrupt doesn't wait for them.
        for render in (prose, rewritten):
            render("```python\n1\n```")
        while not self._closed.wait(self._pause()):
            began = time.thread_time()
            try:
                with self._trace.lock:
                    if not self._closed.is_set():
                        self._refresh()
            except Exception:  # the run goes on, and a traceback here would land in some other cell
                logging.getLogger(__name__).debug("Could not refresh the card", exc_info=True)
            self._drawing_seconds = time.thread_time() - began
