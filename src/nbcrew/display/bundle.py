"""The saved card: one output that holds a run as HTML, Markdown, text and JSON."""

from __future__ import annotations

import json
from dataclasses import replace

from nbcrew.context import CARD_MIME
from nbcrew.display.card import card_of
from nbcrew.display.markup import card_html
from nbcrew.display.outline import as_markdown, as_text, headline
from nbcrew.display.protocols import Detail
from nbcrew.files import printable
from nbcrew.trace import RunState

_SNAPSHOT_CHARACTERS = 12_000


def card_bundle(run: RunState, detail: Detail = "full", *, classes: str = "") -> dict[str, object]:
    """Hold the trace's lock if the run may still change. `classes` go on the card's element."""
    card = card_of(run, detail)
    bundle: dict[str, object] = {
        "text/html": card_html(card, classes=classes),
        "text/markdown": as_markdown(card),
        "text/plain": as_text(card),
    }
    # The HTML holds the figures; a second copy would double the notebook.
    for step in (step for part in card.run.walk() for step in part.steps):
        step.output = step.output and replace(step.output, images=())
    return {**bundle, CARD_MIME: _stored(card.run)}


def snapshot_bundle(
    run: RunState, detail: Detail, name: str, first: bool = False
) -> dict[str, object]:
    """A light card of the steps so far, for a notebook that is saved before the run ends.

    The `first` is seen for a moment as each run starts, so it doesn't call the run unfinished.
    """
    card = card_of(run, "steps" if detail == "full" else detail, _SNAPSHOT_CHARACTERS)
    for each in card.walk():
        each.frozen = not first
    heading = replace(card.run, text="", steps=[], children=[], given=(), notices=[], findings=[])
    return {
        "text/html": card_html(card, classes=f"{name}-so-far"),
        "text/plain": printable(headline(run)),
        CARD_MIME: _stored(heading),
    }


def _stored(run: RunState) -> object:
    # Half a surrogate pair, which a model can send, would keep the kernel from sending the card.
    return json.loads(json.dumps(run.to_json(), ensure_ascii=False).encode(errors="replace"))
