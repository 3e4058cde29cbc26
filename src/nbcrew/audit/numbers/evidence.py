"""The numbers that a run has seen, and the search for a claim among them."""

from __future__ import annotations

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from nbcrew.audit.numbers.claims import Claim, claims
from nbcrew.audit.numbers.figures import Figure, figures, reach
from nbcrew.audit.numbers.typed import typed_in
from nbcrew.events import Number

# Cell positions, the quartile labels of `describe()` and the heading of statsmodels' interval.
_LABEL = re.compile(r"#\d+|^(?:25|50|75)%(?=  )|\[0\.025 +0\.975\]", re.MULTILINE)
_COMMA_LIST = re.compile(r"[\[(,]-?[\d.]+(?:,-?[\d.]+)+|(?<![\d.])[\d.]+(?:,-?[\d.]+)+(?=,\D)")
_A_TEST = re.compile(
    r"\bp\b|p[-_ ]?val|\bp_|_p\b|\bpr\(|prob|signif|test|pearson|spearman|kendall|anova"
    r"|f_oneway|chi2|linregress|stats\.|tukey|shapiro|levene|kruskal|whitney|wilcoxon|\bhet_",
    re.IGNORECASE,
)
_BOUND_SLACK = 0.25  # "over 300" describes 344, and not 3,000


@dataclass
class _Source:
    name: str
    step: int | None
    is_test: bool
    # All sorted. A bare integer is a count or a label, so never a share or a p-value.
    values: list[float] = field(default_factory=list)
    fractional: list[float] = field(default_factory=list)


class Evidence:
    """What a run was shown or computed. Adding is free: each text is read once, when needed."""

    def __init__(self) -> None:
        self._unread: list[tuple[str, str, int | None, str, tuple[str, ...]]] = []
        self._sources: list[_Source] = []
        self._stored: set[float] = set()
        self._thresholds: set[float] = set()

    def add(
        self,
        text: str,
        source: str,
        step: int | None = None,
        typed: str = "",
        untraced: Collection[str] = (),
    ) -> None:
        """Count the numbers in `text`, but for those in the code `typed` and those `untraced`."""
        self._unread.append((text, source, step, typed, tuple(untraced)))

    def trace(self, answer: str) -> tuple[Number, ...]:
        """Each number that `answer` claims, in order, with where it appears, if anywhere."""
        unread, self._unread = self._unread, []
        for entry in unread:
            self._read(*entry)
        numbers = []
        for claim in claims(answer):
            start, end = claim.figure.start, claim.figure.end
            if found := self._find(claim):
                numbers.append(Number(answer[start:end], start, end, found.name, found.step))
            elif not self._is_threshold(claim):
                numbers.append(Number(answer[start:end], start, end))
        return tuple(numbers)

    def _read(
        self, text: str, name: str, step: int | None, code: str, untraced: tuple[str, ...]
    ) -> None:
        spelled: list[float] = []
        if code:
            typed = typed_in(code)
            self._stored |= typed.stored
            self._thresholds |= typed.thresholds
            spelled = sorted(typed.printable | self._stored)
        doubted = {abs(figure.value) for written in untraced for figure in figures(written)}
        source = _Source(name, step, is_test=bool(_A_TEST.search(text) or _A_TEST.search(code)))
        for figure in _shown(text):
            if abs(figure.value) in doubted or _echoes(figure, spelled):
                continue
            values = [figure.value, figure.value / 100] if figure.percent else [figure.value]
            source.values += values
            if not figure.whole:
                source.fractional += values
        source.values.sort()
        source.fractional.sort()
        self._sources.append(source)

    def _find(self, claim: Claim) -> _Source | None:
        """The latest source of the closest kind of match, a step before any other."""
        sources = sorted(self._sources, key=lambda source: source.step is not None)[::-1]
        figure = claim.figure
        p_bound = claim.p_value and claim.bound is not None
        for low, high in _ranges(claim):
            spans = [(low, high)]
            if not (figure.signed or p_bound):  # "falls by 0.085" reports -0.085
                spans.append((-high, -low))
            if figure.percent:
                spans += [(low / 100, high / 100) for low, high in spans]
            for source in sources:
                if p_bound and not source.is_test:
                    continue
                values = source.fractional if figure.percent or p_bound else source.values
                if any(_holds(values, *span) for span in spans):
                    return source
        return None

    def _is_threshold(self, claim: Claim) -> bool:
        """Whether this names a filter that the code applied, as "birds over 5,000 g" does."""
        is_limit = claim.bound is not None and not claim.p_value
        return is_limit and abs(claim.figure.value) in self._thresholds


def _shown(text: str) -> Iterator[Figure]:
    yield from figures(_LABEL.sub(" ", text))
    # In a row of CSV or a tight list, "181,375" is two numbers.
    for row in _COMMA_LIST.findall(text):
        yield from figures(row.replace(",", " "))


def _echoes(figure: Figure, spelled: Sequence[float]) -> bool:
    """Whether `figure` is one of the `spelled` values, as it is, rounded or as a percentage."""
    size = abs(figure.value)
    # Much rounds to a figure of one digit by chance.
    slack = reach(figure.unit) if size >= 10 * figure.unit else 0.0
    return _holds(spelled, size - slack, size + slack) or (
        figure.percent and _holds(spelled, (size - slack) / 100, (size + slack) / 100)
    )


def _ranges(claim: Claim) -> Iterator[tuple[float, float]]:
    """The values that would bear a claim out, from the strictest reading to the loosest."""
    figure = claim.figure
    value = figure.value
    if claim.p_value and claim.bound:
        yield (0.0, value) if claim.bound == "below" else (value, math.nextafter(1.0, 2.0))
        return
    yield value, value
    if claim.is_count and not (claim.bound or claim.hedged):
        return
    yield value - reach(figure.unit), value + reach(figure.unit)
    if claim.bound:
        slack = min(figure.round_unit, abs(value) * _BOUND_SLACK)
        yield (value - slack, value) if claim.bound == "below" else (value, value + slack)
    elif claim.hedged:
        slack = min(reach(figure.round_unit), abs(value) * _BOUND_SLACK / 2)
        yield value - slack, value + slack
    elif figure.round_unit >= 100 * figure.unit and abs(value) > 10 * figure.round_unit:
        yield value - reach(figure.round_unit), value + reach(figure.round_unit)  # 4,200 for 4,202


def _holds(values: Sequence[float], low: float, high: float) -> bool:
    return bisect_left(values, low) < bisect_right(values, high)
