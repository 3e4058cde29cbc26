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
_FIRST_BYTES = 50_000
_BYTES_A_STEP = 400
_BYTES_A_SECOND = 150
_SNAPSHOT_SECONDS = 0.5


class StaticView:
    takes_answers = False

    def __init__(self, trace: Trace, detail: Detail, classes: str = "nbc-card") -> None:
        self._trace, self._detail, self._classes = trace, detail, classes
        self._closed = threading.Event()
        self._sending = threading.Lock()
        self._stale = False
        self._allowance = _FIRST_BYTES
        self._opened = self._snapshot_at = time.monotonic()
        self._pause = 0.1
        self._card = Slot(self._snapshot())

    def start(self) -> StaticView:
        threading.Thread(target=self._keep_current, name="nbcrew-display", daemon=True).start()
        return self

    def update(self, event: Event) -> None:
        self._stale = self._stale or not isinstance(event, Streamed | Activity)
        if isinstance(event, StepEnded):
            self._allowance += _BYTES_A_STEP

    def close(self) -> None:
        # Always the trace's lock first: a caller may already hold it.
        with self._trace.lock, self._sending:
            if not self._closed.is_set():
                self._closed.set()
                self._finish()

    def _finish(self) -> None:
        self._card.show(card_bundle(self._trace.root, self._detail, classes=self._classes))

    def _refresh(self) -> None:
        now = time.monotonic()
        affordable = self._allowance + (now - self._opened) * _BYTES_A_SECOND > 0
        if self._stale and affordable and now - self._snapshot_at >= _SNAPSHOT_SECONDS:
            self._stale, self._snapshot_at = False, now
            bundle = self._snapshot()
            self._allowance -= len(str(bundle))
            self._card.show(bundle)

    def _snapshot(self) -> dict[str, object]:
        with self._trace.lock:
            return snapshot_bundle(self._trace.root, self._detail, f"{self._classes}-so-far")

    def _keep_current(self) -> None:
        # Load the renderers now, so that closing after an interrupt doesn't wait for them.
        for render in (prose, rewritten):
            render("```python\n1\n```")
        while not self._closed.wait(self._pause):
            try:
                with self._trace.lock, self._sending:
                    if not self._closed.is_set():
                        self._refresh()
            except Exception:  # the run goes on, and a traceback here would land in some other cell
                logging.getLogger(__name__).debug("Could not refresh the card", exc_info=True)
