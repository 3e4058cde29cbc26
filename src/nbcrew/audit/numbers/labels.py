"""Which statistic a number is, by the words near it: in an output, and in prose.

A regression table holds most two-digit numbers somewhere. Its standard errors, p-values and
diagnostics therefore bear out a short number only where the prose speaks of them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from nbcrew.audit.numbers.figures import Figure, figures

# Each kind, as an output labels it, and as prose names it.
_KINDS = {
    "p": (
        r"P>\|[tz]\||PR\(>F\)|Prob ?\([\w-]+\)|p[-_]?val(?:ue)?s?|p-adj|p",
        r"(?<![a-z])p(?:s|[- _]?val\w*|[-_]?adj)?(?![a-z])|\bsig|probab|proportion|share|chance",
    ),
    "error": (
        r"std err|Std\.Err\.|stderr|b?se",
        r"\bs\.?e\.?s?\b|std|error|±|\+/-|\\pm|\d \(\.?\d|uncertain|precis",
    ),
    "statistic": (r"(?-i:t|z|F)", r"(?<![a-z'’])[tzF](?![a-z])|statistic|standard errors|sigma"),
    "limit": (
        r"\[0\.025|0\.975\]",
        r"\bCIs?\b|interval|bound|limit|between|lower|upper|as \w+ as|rule"
        r"|\d%? ?(?:[-–]|to) ?[-−+$]?\.?\d|[\[(][-−+]?[\d.]+[,;]",
    ),
    "spread": (r"std|sd", r"\bs\.?d\.?s?\b|std|deviation|±|\+/-|\\pm|\d \(\.?\d|spread|var[iy]|σ"),
    "residuals": (
        r"Omnibus|Skew|Kurtosis|Durbin-Watson|\(JB\)|Cond\. No\.",
        r"omnibus|skew|kurt|durbin|\bDW\b|jarque|\bJB\b|condition|residual|autocorr",
    ),
    "estimate": (r"coef\.?|mean", ""),
}
_LABELS = "|".join(f"(?P<{kind}>{label})" for kind, (label, _) in _KINDS.items())
_HEADING = re.compile(rf"(?<!\S)(?:{_LABELS})(?=  |$| [A-Za-z\[])", re.IGNORECASE)
_INLINE = re.compile(
    rf"(?<![\w.])(?:{_LABELS})['\"]? ?[:=] *(?:np\.float64\()?(?=-?\.?\d)", re.IGNORECASE
)
_NAMED = {kind: re.compile(words, re.IGNORECASE) for kind, (_, words) in _KINDS.items()}
# Cell positions, the quartile labels of `describe()` and the heading of statsmodels' interval.
_NO_VALUE = re.compile(r"#\d+|^(?:25|50|75)%(?=  )|25% +50% +75%|\[0\.025 +0\.975\]")
_COMMA_LIST = re.compile(r"[\[(,]-?[\d.]+(?:,-?[\d.]+)+|(?<![\d.])[\d.]+(?:,-?[\d.]+)+(?=,\D)")


def labelled(output: str) -> Iterator[tuple[Figure, str | None]]:
    """Each number in an output, with its kind if a heading above or a word before gives one."""
    columns: dict[int, str | None] = {}  # by where they end: tables are aligned to the right
    for line in output.split("\n"):
        shown = list(figures(_NO_VALUE.sub(lambda match: " " * len(match[0]), line)))
        if not shown:
            headings = {match.end(): match.lastgroup for match in _HEADING.finditer(line)}
            is_rule_or_index = line.strip() and len(line.split()) == 1
            columns = headings or (columns if is_rule_or_index else {})
            continue
        inline = {match.end(): match.lastgroup for match in _INLINE.finditer(line)}
        for figure in shown:
            yield figure, inline.get(figure.start) or columns.get(figure.end)
        # In a row of CSV or a tight list, "181,375" is two numbers.
        for row in _COMMA_LIST.findall(line):
            yield from ((figure, None) for figure in figures(row.replace(",", " ")))


def kinds_named(prose: str) -> frozenset[str | None]:
    """The kinds of value that this prose may be reporting."""
    return frozenset([None, *(kind for kind, words in _NAMED.items() if words.search(prose))])
