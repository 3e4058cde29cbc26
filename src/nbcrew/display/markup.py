"""The card as HTML. The macros of card.html.j2 draw the saved card and the live widget alike."""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from nbcrew.display import wording
from nbcrew.display.card import Card, card_of
from nbcrew.display.highlight import code_block
from nbcrew.display.prose import prose, step_anchor
from nbcrew.files import printable
from nbcrew.trace import RunState

_PALETTE = ("#1976d2", "#00897b", "#8e44ad", "#d9660b", "#c2185b", "#558b2f")


@dataclass(frozen=True)
class Lane:
    """One run on the timeline, in seconds from the start of the tree. None is "until now"."""

    run: RunState
    start: float
    end: float | None
    waits: list[tuple[float, float | None]]

    @property
    def caption(self) -> str:
        waited = sum(end - start for start, end in self.waits if end is not None)
        span = f"from {wording.duration(self.start)}"
        if self.end is not None:
            span += f" to {wording.duration(self.end)}"
        return span + (f", waited {wording.duration(waited)}" if waited >= 0.1 else "")


def draw(macro: str, *arguments: object) -> str:
    """One macro's HTML, on one line.

    nbconvert pastes this HTML into its Markdown, where a blank line would end the block and let a
    renderer read the rest, a model's text included, as Markdown.
    """
    html = printable(str(getattr(_macros(), macro)(*arguments)))
    return html.replace("\n", "&#10;").replace("![", "!&#91;")


def card_html(card: Card, classes: str = "") -> str:
    return draw("saved", card, stylesheet("card.css"), classes)


def html_page(runs: Sequence[RunState], title: str) -> str:
    """A page that holds these runs' cards and needs nothing else."""
    cards = [card_of(run, "full") for run in runs]
    return draw("page", title, cards, stylesheet("card.css") + stylesheet("page.css"))


def asset(name: str) -> str:
    return files("nbcrew.display").joinpath("assets").joinpath(name).read_text(encoding="utf-8")


@cache
def stylesheet(name: str) -> str:
    css = re.sub(r"/\*.*?\*/", "", asset(name), flags=re.DOTALL)
    return re.sub(r"(?<=[{};:,]) | (?=[{}])", "", " ".join(css.split()))


def color_of(run: RunState) -> str:
    if run.color and re.fullmatch(r"#[0-9a-fA-F]{3,8}|[a-zA-Z]{3,20}", run.color):
        return run.color
    return _PALETTE[zlib.crc32(run.agent.encode(errors="replace")) % len(_PALETTE)]


def icon_of(run: RunState) -> str:
    """An emoji as it is; the name of some icon set's picture gives way to an initial."""
    if run.icon and len(run.icon) <= 8 and (len(run.icon) <= 2 or not run.icon.isascii()):
        return run.icon
    return run.title[:1].upper()


def lanes(runs: Sequence[RunState]) -> list[Lane]:
    """The first of `runs` is the root."""

    def since(moment: float) -> float:
        return round(moment - runs[0].started, 2)

    return [
        Lane(
            run,
            since(run.started),
            run.ended and since(run.ended),
            [(since(start), end and since(end)) for start, end in run.waits[:30]],
        )
        for run in runs
    ]


@cache
def _macros() -> Any:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined)
    helpers = (code_block, color_of, icon_of, lanes, prose, step_anchor)
    environment.globals.update({helper.__name__: helper for helper in helpers}, say=wording)
    # The template's own line breaks and indents are only for its reader.
    return environment.from_string(re.sub(r"\n\s*", "", asset("card.html.j2"))).module
