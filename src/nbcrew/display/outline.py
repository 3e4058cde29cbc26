"""The card as Markdown and as plain text: one outline, written in two ways."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from textwrap import indent
from typing import Literal

from nbcrew.display import wording
from nbcrew.display.card import Card
from nbcrew.display.safe_markdown import fenced, literal, rewritten
from nbcrew.files import printable
from nbcrew.trace import RunState, Step

Block = tuple[Literal["title", "label", "line", "item", "prose", "code", "output"], str]


def as_markdown(card: Card) -> str:
    writers: dict[str, Callable[[str], str]] = {
        "title": lambda text: f"#### {literal(text)}",
        "label": lambda text: f"**{literal(text)}**",
        "line": literal,
        "item": lambda text: f"- {literal(text)}",
        "prose": rewritten,
        "code": lambda text: fenced(text, "python"),
        "output": fenced,
    }
    return "\n\n".join(writers[kind](text) for kind, text in _blocks(card) if text.strip())


def as_text(blocks: Card | Iterator[Block]) -> str:
    lines = []
    for kind, text in _blocks(blocks) if isinstance(blocks, Card) else blocks:
        if not (text := printable(text).strip("\n")):
            continue
        if kind in ("code", "output"):
            text = indent(text, "    " if kind == "code" else "  | ", lambda _: True)
        elif kind == "item":
            text = f"- {text}"
        lines.append(f"\n{text}" if kind in ("title", "label", "prose") else text)
    return "\n".join(lines).strip("\n")


def headline(run: RunState) -> str:
    facts = [
        run.title,
        wording.STATES[run.status],
        run.model + (" (a small model)" if run.small_model else ""),
        wording.duration(run.ended - run.started) if run.ended else "",
        wording.spending(run.usage),
    ]
    return " · ".join(filter(None, facts))


def call_blocks(step: Step, owner: str = "") -> Iterator[Block]:
    code, language = wording.code_of(step)
    yield "label", f"{owner}Step {step.number}: {step.tool}"
    yield "output", wording.other_arguments(step)
    yield ("code" if language == "python" else "output"), code


def finding_blocks(card: Card) -> Iterator[Block]:
    if card.findings:
        yield "label", wording.findings_label(card.whole, len(card.findings))
    for entry in card.findings:
        finding = entry.finding
        text = f"{finding.severity} ({wording.finding_facts(finding)}): {finding.message}"
        if finding.test:
            text += f" Test: {finding.test}"
        if finding.step:
            text += f" Evidence: {entry.by} step {finding.step}."
        yield "item", text
        yield "code", finding.fix


def remark_blocks(run: RunState) -> Iterator[Block]:
    for note in (*wording.cautions(run), wording.replay_note(run)):
        yield "item", note


def _blocks(card: Card) -> Iterator[Block]:
    run = card.run
    yield "title", headline(card.whole)
    yield "line", run.task and f"Task: {wording.one_line(run.task, 300)}"
    yield "prose", card.answer
    yield "label", run.reason if run.status != "done" else ""
    yield from remark_blocks(card.whole)
    for notice in run.notices:
        yield "item", notice.text
    yield from finding_blocks(card)
    for step in run.steps:
        yield from call_blocks(step)
        yield "output", step.output.text if step.output else ""
    yield "label", wording.progress(card.whole) if card.whole.children else ""
    yield "line", card.left_out
    for child in card.children:
        yield from _blocks(child)
