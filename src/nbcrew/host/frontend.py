"""Asking JupyterLab or Notebook 7 about the open notebook.

Each request is a widget that is never displayed and is closed at once, so a saved notebook keeps
no trace of it and a page reload loses nothing.
"""

import json
import time
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from nbcrew.files import read_text
from nbcrew.host.clicks import clicks_of

# Seconds to wait: long for a busy browser, and short once a request has gone unanswered.
PATIENCE = 8.0
SHORT_PATIENCE = 1.0


@cache
def _probe_class() -> Any:
    import anywidget
    import traitlets

    class Probe(anywidget.AnyWidget):  # type: ignore[misc]
        _esm = read_text(Path(__file__).with_suffix(".js"))
        request = traitlets.Dict().tag(sync=True)

    return Probe


class FrontEnd:
    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._patience = PATIENCE
        self.answers = True  # until a request gets no reply

    def request(self, **request: object) -> dict[str, Any] | None:
        """The front end's reply, or None if it has none or gives none in time."""
        # Every open tab replies, each in pieces.
        pieces: defaultdict[str, bytearray] = defaultdict(bytearray)
        replies: list[dict[str, Any] | None] = []

        def receive(_: object, content: dict[str, Any], buffers: list[memoryview]) -> None:
            pieces[content["sender"]] += buffers[0]
            if content["last"]:
                replies.append(json.loads(pieces[content["sender"]]))

        clicks = clicks_of(self._kernel)
        with clicks.listening() as heard:
            if not heard:
                return None
            probe = _probe_class()(request=request)
            try:
                probe.on_msg(receive)
                deadline = time.monotonic() + self._patience
                while not replies and time.monotonic() < deadline:
                    time.sleep(0.003)
                    clicks.pump()
            finally:
                probe.layout.close()
                probe.close()
        self._patience = PATIENCE if replies else SHORT_PATIENCE
        self.answers = bool(replies and replies[0])
        return replies[0] if replies else None


@cache
def front_end_of(kernel: Any) -> FrontEnd:
    return FrontEnd(kernel)
