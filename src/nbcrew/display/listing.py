"""Tables and notes about agents, as HTML for a notebook and as text for a terminal."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import zip_longest

from nbcrew.files import print_text, printable

_CELL = "text-align:left;vertical-align:top;overflow-wrap:break-word;padding:4px 10px"
_WARNING = "border-left:3px solid #e69f00;padding-left:8px;margin:4px 0;overflow-wrap:anywhere"


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    notes: Sequence[str] = ()  # warnings, shown across the table under the row


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Row]


@dataclass(frozen=True)
class Verbatim:
    title: str
    text: str


Block = str | Table | Verbatim


def show(blocks: Sequence[Block], rich: bool) -> None:
    text = "\n\n".join(map(_text, blocks))
    if not rich:
        print_text(text)
        return
    from IPython.display import display

    # The classes stop MathJax from reading two dollar signs as a formula.
    html = f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_html, blocks))}</div>'
    display({"text/html": html, "text/plain": text}, raw=True)


def _html(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{_safe(block)}</p>"
    if isinstance(block, Verbatim):
        return (
            f"<details open><summary>{_safe(block.title)}</summary>"
            f'<pre style="white-space:pre-wrap;padding:8px">{_safe(block.text)}</pre></details>'
        )
    rows = ["".join(f'<th style="{_CELL}">{_safe(each)}</th>' for each in block.headings)]
    for row in block.rows:
        first, *others = map(_safe, row.cells)
        cells = (f"<b>{first}</b>", *others)
        rows.append("".join(f'<td style="{_CELL}">{cell}</td>' for cell in cells))
        if notes := "".join(f'<div style="{_WARNING}">{_safe(n)}</div>' for n in row.notes):
            rows.append(f'<td></td><td colspan="{len(others)}" style="{_CELL}">{notes}</td>')
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table style="margin-left:0;table-layout:auto"><tbody>{body}</tbody></table>'


def _safe(text: str) -> str:
    return escape(printable(text))


def _text(block: Block) -> str:
    if isinstance(block, str):
        return printable(block)
    if isinstance(block, Verbatim):
        return printable(f"{block.title}:\n{textwrap.indent(block.text, '  ')}")
    rows = [Row([each.upper() for each in block.headings]), *block.rows]
    widths = _widths(rows, max(shutil.get_terminal_size((120, 24)).columns, 80))
    lines = []
    for row in rows:
        cells = [_wrap(printable(c), width) for c, width in zip(row.cells, widths, strict=True)]
        for parts in zip_longest(*cells, fillvalue=""):
            lines.append("  ".join(map(str.ljust, parts, widths)).rstrip())
        lines += [f"  ! {printable(note)}" for note in row.notes]
    return "\n".join(lines)


def _widths(rows: Sequence[Row], room: int) -> list[int]:
    """Each column's width: the widest give way first, and none breaks a word."""
    columns = list(zip(*(row.cells for row in rows), strict=True))
    widths = [max(map(len, column)) for column in columns]
    least = [min(40, max(map(len, " ".join(column).split()))) for column in columns]
    cap = room
    while (
        cap > 16 and sum(max(min(w, cap), n) + 2 for w, n in zip(widths, least, strict=True)) > room
    ):
        cap -= 1
    return [max(min(width, cap), word) for width, word in zip(widths, least, strict=True)]


def _wrap(text: str, width: int) -> list[str]:
    if len(text) <= width:
        return [text]
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
