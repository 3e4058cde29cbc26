"""The numbers that a run has seen, and the search for a claim among them."""

from __future__ import annotations

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from nbcrew.audit.numbers.claims import Claim, claims
from nbcrew.audit.numbers.figures import Figure, figures, reach
from nbcrew.audit.numbers.labels import labelled
from nbcrew.audit.numbers.typed import typed_in
from nbcrew.events import Number

_A_TEST = re.compile(
    r"\bp\b|p[-_ ]?val|\bp_|_p\b|\bpr\(|prob|signif|test|pearson|spearman|kendall|anova"
    r"|f_oneway|chi2|linregress|stats\.|tukey|shapiro|levene|kruskal|whitney|wilcoxon|\bhet_",
    re.IGNORECASE,
)
_PERCENTAGES = re.compile(r"%(?![-+.\d]*[dfegs])|\b100\b|percent|pct|rate\b", re.IGNORECASE)
_BOUND_SLACK = 0.25  # "over 300" describes 344, and not 3,000


@dataclass
class _Source:
    name: str
    step: int | None
    is_test: bool
    has_percentages: bool
    # Sorted, by their kind of statistic and by whether they were bare integers.
    values: dict[tuple[str | None, bool], list[float]] = field(default_factory=dict)


class Evidence:
    """What a run was shown or computed. Adding is free: each text is read once, when needed."""

    def __init__(self, lenient: bool = False) -> None:
        """`lenient` takes a short number wherever it appears, for when a false alarm is worse."""
        self._lenient = lenient
        self._unread: list[tuple[str, str, int | None, str, tuple[str, ...]]] = []
        self._sources: list[_Source] = []
        self._stored: set[float] = set()
        self._thresholds: set[float] = set()
        self._settings: set[float] = set()
        self._echoed: set[float] = set()  # typed in, and then printed as if it were a result
        self._doubted: set[float] = set()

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
        for claim in claims(answer, self._lenient):
            start, end = claim.figure.start, claim.figure.end
            if found := self._find(claim):
                numbers.append(Number(answer[start:end], start, end, found.name, found.step))
            elif not self._is_no_result(claim):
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
            self._settings |= typed.settings
            spelled = sorted(typed.printable | self._stored)
        doubted = {abs(figure.value) for written in untraced for figure in figures(written)}
        self._doubted |= doubted
        both = f"{code}\n{text}"
        has_percentages = not code or bool(_PERCENTAGES.search(both))
        source = _Source(name, step, bool(_A_TEST.search(both)), has_percentages)
        for figure, kind in labelled(text):
            values = [figure.value, figure.value / 100] if figure.percent else [figure.value]
            if _echoes(figure, spelled):
                self._echoed.update(map(abs, values))
            elif abs(figure.value) not in doubted:
                source.values.setdefault((kind, figure.whole), []).extend(values)
        for values in source.values.values():
            values.sort()
        self._sources.append(source)

    def _find(self, claim: Claim) -> _Source | None:
        """The latest source of the closest kind of match, a step before any other."""
        sources = sorted(self._sources, key=lambda source: source.step is not None)[::-1]
        figure, kinds = claim.figure, claim.kinds
        p_bound = claim.p_value and claim.bound is not None
        # "9%" is not a rounded 8.76, unless that output has percentages.
        is_bare_percent = figure.percent and claim.is_short and figure.unit >= 1
        # A bare integer is a count or a label, so never a share or a p-value.
        whole_will_do = not (p_bound or (figure.percent and figure.value))
        for low, high in _ranges(claim):
            spans = [(low, high), (-high, -low)] if claim.may_be_negative else [(low, high)]
            spans += [(low * 1000, high * 1000) for low, high in spans if claim.in_thousands]
            shares = [(low / 100, high / 100) for low, high in spans if claim.is_percentage]
            for source in sources:
                if p_bound and not source.is_test:
                    continue
                as_written = [] if is_bare_percent and not source.has_percentages else spans
                for (kind, whole), values in source.values.items():
                    if kinds is not None and kind not in kinds:
                        continue
                    wanted = spans * whole_will_do if whole else as_written + shares
                    if any(_holds(values, *span) for span in wanted):
                        return source
        return None

    def _is_no_result(self, claim: Claim) -> bool:
        """Whether it tells what the code did, as "over 5,000 g" and "100 trees" do."""
        size = abs(claim.figure.value)
        if size in self._doubted:
            return False
        if claim.p_value:
            return size == 0.05 and claim.states_a_rule
        if size in self._thresholds and (claim.bound or size > 10):
            return True
        sizes = {size, size / 100} if claim.figure.percent else {size}
        if claim.names_a_setting and (size in self._settings or size in self._stored):
            return True
        if not self._echoed.isdisjoint(sizes):
            return claim.is_a_modifier
        is_telling = claim.figure.percent or size > 10 or not size.is_integer()
        return bool(is_telling and sizes & self._settings) or claim.is_background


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
    if claim.is_count:
        return
    yield value - reach(figure.unit), value + reach(figure.unit)
    if claim.bound:
        slack = min(figure.round_unit, abs(value) * _BOUND_SLACK)
        yield (value - slack, value) if claim.bound == "below" else (value, value + slack)
    elif claim.hedged:
        slack = min(reach(figure.round_unit), abs(value) * _BOUND_SLACK / 2)
        yield value - slack, value + slack
    elif abs(value) >= 1000 * figure.unit and abs(value) > 10 * figure.round_unit:
        yield value - reach(figure.round_unit), value + reach(figure.round_unit)  # 4,200 for 4,202


def _holds(values: Sequence[float], low: float, high: float) -> bool:
    return bisect_left(values, low) < bisect_right(values, high)
