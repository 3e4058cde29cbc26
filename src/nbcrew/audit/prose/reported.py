"""Find reported tests, such as `t(28) = 2.20, p = .036`, in Markdown or LaTeX."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nbcrew.audit.numbers.claims import without_code
from nbcrew.audit.numbers.figures import Figure, figures

_SPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in [
        (r"\\(?:text\w*|math\w*|emph)\{([^{}]*)\}", r"\1"),
        (r"</?(?:i|b|em|strong|sup)>|[*$`]|(?<![a-z0-9])_|_(?![a-z0-9{])", ""),
        (r"&lt;=?|<=|≤|\\leq?\b|\\lt\b|\\<", "<"),
        (r"&gt;=?|>=|≥|\\geq?\b|\\gt\b|\\>", ">"),
        (r"&nbsp;|\\[,; ]|\s", " "),
        (r"(?:\\?chi|χ|\bX)(?: ?\^? ?\{?[2²]\}?|[- ]?squared?)", "chi2"),
        (r"(?<=[tF2])_\{([\d., ]+)\}", r"(\1)"),
    ]
]
_DF = r"\d+(?:,\d{3})*(?:\.\d+)?"
_TEST = re.compile(
    r"(?<![\w^Δ])(?P<name>[tTFrzZ]|chi2)(?:[- ](?:stat(?:istic)?|value|score))?"
    r" ?(?:[(\[](?P<brackets>[^()\[\]]{1,40})[)\]])? *= *(?=[-−–]?\.?\d)"
)
_P = re.compile(r"(?<![\w-])p(?:[- ]?val(?:ue)?)? *(?P<relation>[=<>]) *(?=\.?\d)", re.IGNORECASE)
_LATER_DF = re.compile(rf"\bd\.?f\.? *= *({_DF})", re.IGNORECASE)
_LATER_N = re.compile(rf"\bn *= *({_DF})", re.IGNORECASE)
# Between a statistic and its own p there is only punctuation and other `name = value` pairs.
_BETWEEN = re.compile(
    r"(?:[ ,;(]|\b(?:and|with)\b|(?:one|two)[- ](?:sided|tailed)"
    r"|[\w.²^']+ *= *[-−]?[\d.]+(?![\d.]))*"
)
_DF_COUNT = {"t": 1, "f": 2, "chi2": 1, "r": 1, "z": 0}
_LONGEST_GAP = 60


@dataclass(frozen=True)
class Reported:
    text: str
    name: str  # t, f, chi2, r or z
    df: tuple[Figure, ...]
    statistic: Figure
    relation: str  # =, < or >
    p: Figure


def reported_tests(paragraph: str) -> Iterator[Reported]:
    text = without_code(paragraph)
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)
    for test in _TEST.finditer(text):
        rest = text[test.end() : test.end() + 2 * _LONGEST_GAP]
        statistic = next(figures(rest), None)
        if not statistic or not (p_sign := _P.search(rest, statistic.end)):
            continue
        between = rest[statistic.end : p_sign.start()]
        if len(between) > _LONGEST_GAP or _TEST.search(between) or not _BETWEEN.fullmatch(between):
            continue
        name = test["name"].lower()
        df = _degrees_of_freedom(name, test["brackets"], between)
        p = next(figures(rest[p_sign.end() :]), None)
        if p and not p.percent and len(df) == _DF_COUNT[name] and all(d.value > 0 for d in df):
            written = test[0] + rest[: p_sign.end() + p.end]
            yield Reported(written, name, df, statistic, p_sign["relation"], p)


def _degrees_of_freedom(name: str, brackets: str | None, between: str) -> tuple[Figure, ...]:
    if brackets:
        if name == "f" and brackets.count(",") == 1:
            brackets = brackets.replace(",", " ")  # F(2,339) has no thousands in it
        return tuple(figures(re.sub(r"\bdf\d", "", _LATER_N.sub("", brackets))))
    if df := _LATER_DF.search(between):
        return tuple(figures(df[1]))
    if name == "r" and (n := _LATER_N.search(between)):
        return tuple(size._replace(value=size.value - 2) for size in figures(n[1]))
    return ()
