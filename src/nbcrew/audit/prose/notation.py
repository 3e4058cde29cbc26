"""Statistics as people type them, in Markdown, HTML, LaTeX or Unicode, reduced to one spelling."""

from __future__ import annotations

import html
import re
from unicodedata import normalize

_RAISED = re.compile(r"[⁰¹²³⁴-⁹⁺⁻]+")
_LOWERED = re.compile(r"[₀-₉]+(?:[,.] ?[₀-₉]+)*")
_DECIMAL_COMMAS = re.compile(r"\bp ?[=<>] ?0?,\d", re.IGNORECASE)
_SPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in [
        # Markup.
        (r"\\(?:text\w*|math\w*|emph|operatorname)\{([^{}]*)\}", r"\1"),
        (r"<sup>([^<>]*)</sup>|\^(-?\d+)\^", r"^{\1\2}"),
        (r"<sub>([^<>]*)</sub>|(?<=[a-z^}])~(\d[\d.,]*)~", r"_{\1\2}"),
        (r"\*(?= ?10\^)", "×"),
        (r"</?(?:i|b|em|strong)>|[*$`]|\\(?:[()\[\]!]|left|right)|(?<![\w}])_|_(?![\w{])", ""),
        (r"(?:\\[,;: ]|\\q?quad|[\s~])+", " "),
        # Signs.
        (r"<=|[≤⩽]|\\leq?\b|\\lt\b|\\<", "<"),
        (r">=|[≥⩾]|\\geq?\b|\\gt\b|\\>", ">"),
        (r"≈|\\approx", "="),
        (r"[−–‐]", "-"),
        (r"(?<== )- (?=[\d.])", "-"),
        # Names, and degrees of freedom written as a subscript.
        (r"(?:\\?chi|χ|\bX)(_\{[^{}]*\}|_\d)\^\{?2\}?", r"chi2\1"),
        (r"Δ?(?:\\?chi|χ|\bX)(?: ?\^\{2\}| ?\^?2|[- ]?sq(?:uared?)?\b)", "chi2"),
        (r"(\b[tFr]|chi2)_(?:\{\(?((?:df ?= ?)?[\d., ]+)\)?\}|(\d+))", r"\1(\2\3)"),
        # Words for what others write as `name = value`.
        (r"(statistic|value|score)(?: of| is| was|:) (?=-?\.?\d)", r"\1 = "),
        (r"\b(?:on|with) ([\d.]+) and ([\d.]+) (?:degrees of freedom|df)\b", r"df = \1, \2"),
        (r"\b(?:on|with) ([\d.]+) (?:degrees? of freedom|df)\b", r"df = \1"),
        (r"(?<=\d, )n\.?s\b\.?", "p > .05"),
    ]
]


def plain_notation(text: str) -> str:
    """`$\\chi^2_{3} \\approx 4$` becomes `chi2(3) = 4`."""
    text = _RAISED.sub(r"^{\g<0>}", html.unescape(text))
    text = normalize("NFKC", _LOWERED.sub(r"_{\g<0>}", text))
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)
    if _DECIMAL_COMMAS.search(text):
        text = re.sub(r"([=<>] ?-?\d*),(?=\d)", r"\1.", text)
    return text
