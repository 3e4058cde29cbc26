"""Who may delegate to whom, as an SVG.

Agents stack in one column, and each one that delegates has a lane on the left. No line then
crosses a card, however many agents or cycles there are.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from nbcrew.files import printable

_LANE_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b8860b", "#56b4e9", "#6a3d9a")
_CARD, _LINE, _GAP, _LANE, _MARGIN, _LETTERS = 700, 17, 10, 16, 14, 92


@dataclass(frozen=True)
class Node:
    name: str
    title: str
    description: str
    model: str
    tools: str
    delegates: Sequence[str] = ()
    color: str | None = None
    problem: str = ""


def graph_svg(nodes: Sequence[Node]) -> str:
    nodes = _callers_first(nodes)
    names = {node.name for node in nodes}
    callers = [node for node in nodes if names & set(node.delegates)]
    left = _MARGIN + (_LANE * len(callers) + 18 if callers else 0)
    cards, spans, top = [], {}, _MARGIN
    for node in nodes:
        lines = _lines(node)
        arrivals = sum(node.name in caller.delegates for caller in callers)
        height = max(_LINE * len(lines) + 32, 34 + 9 * arrivals)
        cards.append(_card(node, lines, left, top, height))
        spans[node.name] = top
        top += height + _GAP

    edges, arrived = [], dict.fromkeys(names, 0)
    for lane, caller in enumerate(callers):
        color, x = _LANE_COLORS[lane % len(_LANE_COLORS)], _MARGIN + _LANE * lane + 2
        start = spans[caller.name] + 14
        edges.append(f'<circle cx="{left - 5}" cy="{start}" r="4" fill="{color}"/>')
        for name in (each for each in caller.delegates if each in names):
            end = spans[name] + 32 + 9 * arrived[name]
            arrived[name] += 1
            bend = 6 if end > start else -6
            edges.append(
                f"<g><title>{_safe(caller.name)} may delegate to {_safe(name)}</title>"
                f'<path d="M{left - 5} {start}H{x + 6}q-6 0 -6 {bend}V{end - bend}'
                f'q0 {bend} 6 {bend}H{left - 8}" fill="none" stroke="{color}" stroke-width="1.6"/>'
                f'<path d="M{left - 1} {end}l-9 -4v8z" fill="{color}"/></g>'
            )
    width, height = left + _CARD + _MARGIN, top - _GAP + _MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
        f'viewBox="0 0 {width} {height}" font-family="system-ui, sans-serif" font-size="12.5">'
        '<title>Who may delegate to whom</title><rect width="100%" height="100%" fill="#fff"/>'
        f"{''.join(edges + cards)}</svg>"
    )


def _callers_first(nodes: Sequence[Node]) -> list[Node]:
    called = {name for node in nodes for name in node.delegates}
    return sorted(nodes, key=lambda n: (not n.delegates, n.name in called, bool(n.problem)))


def _lines(node: Node) -> list[tuple[str, str]]:
    """Each line of a card below its name, with its colour."""
    facts = [(f"Model: {node.model}", "#555", 2), (f"Tools: {node.tools}", "#555", 9)]
    parts = [(f"Disabled: {node.problem}", "#b3261e", 3)] if node.problem else facts
    return [
        (line, color)
        for text, color, most in [(node.description, "#111", 3), *parts]
        for line in textwrap.wrap(text, _LETTERS, max_lines=most, placeholder=" …")
    ]


def _card(node: Node, lines: list[tuple[str, str]], x: int, y: int, height: int) -> str:
    is_color = re.fullmatch(r"#[0-9a-fA-F]{3,8}|[a-z]+", node.color or "")
    # A word that isn't a colour makes the stripe's own fill invalid, so it takes the group's.
    stripe = f' fill="{node.color}"' if is_color else ""
    title = textwrap.shorten(node.title, max(10, 80 - len(node.name)), placeholder=" …")
    body = "".join(
        f'<text x="{x + 16}" y="{y + 39 + _LINE * row}" fill="{color}">{_safe(line)}</text>'
        for row, (line, color) in enumerate(lines)
    )
    return (
        f'<g fill="#78909c"><rect x="{x}" y="{y}" width="{_CARD}" height="{height}" rx="4" '
        f'fill="#f7f8fa" stroke="#cfd4da"/><rect x="{x}" y="{y}" width="5" height="{height}"'
        f'{stripe}/><text x="{x + 16}" y="{y + 20}" fill="#555">'
        f'<tspan font-weight="bold" font-size="14" fill="#111">{_safe(node.name)}</tspan>'
        f'<tspan dx="10">{_safe(title)}</tspan></text>{body}</g>'
    )


def _safe(text: str) -> str:
    return escape(printable(text))
