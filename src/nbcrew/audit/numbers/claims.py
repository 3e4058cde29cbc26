"""What each number in a piece of prose claims, and how exactly, by the words around it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from nbcrew.audit.numbers.exempt import only_claims
from nbcrew.audit.numbers.figures import Figure, figures
from nbcrew.audit.numbers.labels import kinds_named


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_GAP = r"[ *_$€£\\]*\Z"
_BELOW = r"<=?|≤|&lt;|\\leq?|\\lt|\b(?:below|under|(?:less|fewer|smaller|lower) than|at most|up to)"
_ABOVE = r"(?<![-=\n])>=?|≥|&gt;|\\geq?|\\gt|\b(?:above|over|(?:more|greater|higher) than|at least"
_BOUND = _words(rf"(?:(?P<below>{_BELOW})|{_ABOVE}|exceed(?:s|ed|ing)?)){_GAP}")
_HEDGE = _words(
    r"(?:~|≈|\\approx|\b(?:about|around|roughly|approx\w*\.?|nearly|almost|some|close to|near))"
    rf"(?: [\d.,]+%? ?(?:[-–]|to))?{_GAP}"
)
_P_VALUE = _words(r"(?<![a-z])p(?:s|[- _]?val\w*)?(?![a-z])[^\d.;]*\Z")
_P_EQUALS = _words(r"(?<![a-z])p(?:[- _]?value)?[*_$]* ?= ?\Z")
_BEFORE_COUNT = re.compile(r"(?:\b[nN] ?= ?|\bdf ?= ?|(?:\b[Ft]|χ[²2])\((?:\d+, ?)?)\Z")
_AFTER_COUNT = _words(r"\** (?:rows|columns|observations|records|features|missing|duplicate)")
_THINGS = _words(r"\** (?:of|[a-z]{2,}[^\Wsu]s)\b")
_UNIT = _words(
    r"\**(?:[x×°]|-\w|[ -]?(?:[kmcµ]?[gml]|s|ms|h|lbs?|pp)\b| (?:times|fold|points?|units?|years?"
    r"|months?|weeks?|days?|hours?|minutes?|seconds?|degrees?|dollars?|cents?|standard|SD|SE)\w?\b)"
)
_MEASURED = _words(r"[$€£]|mean|averag|median|\bper\b|[=±]|\bby\b|\bVIF|factor|ratio")
_DIRECTION = _words(
    r"[a-z]{2}er\b(?<!\bper)(?<!other)|\b(?:less|more|by|gap|differ|f[ae]ll|drop|decl|decr|reduc"
    r"|cut|los[set]|negativ|minus|below|down|worse|short|magnitude|size|absolut|shr[ia]nk|cost"
    r"|penalt|deficit|sav[ei]|effect|advantage|apart|within|too |[tzd] ?[=(])|\|[a-z]\||±"
)
# "95.6 to 100%" and "97.9% ± 1.6" are percentages throughout.
_PERCENT_AFTER = _words(
    r"\**(?: ?(?:[-–±,]|to|and|vs\.?|versus) ?[-−+]?[\d.]+)?\** ?"
    r"(?:%|per ?cent|(?:points?|pp|cents|centimes|pence)\b)"
)
_PERCENT_BEFORE = _words(r"(?:%|cent|points|pp)\W*(?:±|\+/-|\b(?:SD|SE|CI)\b|\0)[^%;\n]{0,20}\Z")
_PERCENT_COLUMN = _words(r"\(%\)|\| ?%|[a-z,] % ?\||percent")
_YEAR = re.compile(r"(?:1[89]|20)\d\d")
_KILO = _words(r"\** ?(?:kg|km|kilo)")
_GRAMS = _words(r" ?k?g\b")
_BEFORE_YEAR = _words(r"(?:\b(?:in|since|until|before|after|during|the|from|by|at|an?|of) |\()\Z")
_STATED = _words(r"(?:\b(?:is|was|are|were|to|has|had)|[:|])[ *]*\Z")
_MEASURE_WORD = re.compile(rf"(?!-\d){_UNIT.pattern}", re.IGNORECASE)  # not a range of years
_FOUND_YEAR = _words(r"peak|highest|lowest|largest|smallest|\bm(?:ax|in)|worst|best")
_ADVICE = _words(
    r"(?:\bsay,? |e\.g\.,? |for (?:example|instance),? |such as |\bdefault (?:of )?|\btry "
    r"|\bconventional |\busual |\bhold(?:ing)? out |\brepeated )\Z"
    r"|\bI(?:['’]d| would| suggest| recommend)\b(?! (?:report|say))"
    r"|rule of thumb|cut-?off"
    r"|\b(?:usually|typically|commonly|often|generally) (?:\w+ed|taken|needs?|wants?)\b"
)
_A_RULE = _words(
    r"\A[^,;]*?\b(?:(?:would (?:be|mean|\w+ate)|means|(?:is|by) chance|is the (?:bar|usual|norm))\b"
    r"|convention|rule of thumb|is (?:usually|often|generally)|cut-?off|threshold)"
)
_HAS_A_YARDSTICK = _words(r"\bVIFs?\b|Cook|Δ[AB]IC|expected (?:count|freq)|\|[zt]\||z-score")
_PARAMETER = re.compile(r"\b(?:[kKCB]|λ|lambda|alpha|depth) ?= ?\Z")
_HYPHENATED = _words(r"-(?!fold|point)[a-z]+ [a-z]")
_CODING = _words(r" ?= ?[a-z]")
_SETTING = _words(
    r"\**[ -](?:[\w-]+ )?(?:trees|folds?|draws|resamples|replicat|permutations|shuffles|iterations"
    r"|simulations|bins|lags?|knots|neighbou?rs|components|clusters|splits|repeats|epochs)"
)
_CLAUSE_START = re.compile(r".*(?:[.!?;] |\n)", re.DOTALL)
_IN_A_BLOCK = re.compile(r" *(?:[-*+] |\d+[.)] |[^|]*\|(?![a-z]\|))")
_BODY = re.compile(r"--|(?:^|\n) *(?:[-*+]|\d+[.)]) ")
_NEAR, _CLAUSE, _BLOCK = 40, 200, 4000  # characters


@dataclass
class Claim:
    """A number in a text, with the words around it."""

    figure: Figure
    text: str
    prose: str  # the text, with what claims nothing blanked out
    lenient: bool  # a short number may be any statistic, of either sign

    @cached_property
    def bound(self) -> Literal["below", "above"] | None:
        bound = _BOUND.search(self._before) if self._before.strip(" >") else None
        return ("below" if bound["below"] else "above") if bound else None

    @cached_property
    def hedged(self) -> bool:
        return bool(_HEDGE.search(self._before))

    @cached_property
    def p_value(self) -> bool:
        return 0 < self.figure.value < 1 and bool(_P_VALUE.search(self._before))

    @property
    def is_short(self) -> bool:
        """With two digits at most, which many outputs hold by chance."""
        return not self.lenient and abs(self.figure.value) < 99.5 * self.figure.unit

    @cached_property
    def is_count(self) -> bool:
        """Such as "344 rows" and "6 birds": 343.7 and 5.8 don't bear those out."""
        if not self.figure.whole or self.bound or self.hedged:
            return False
        if _BEFORE_COUNT.search(self._before) or self._followed_by(_AFTER_COUNT):
            return True
        is_measure = self._followed_by(_UNIT) or _MEASURED.search(self._before)
        return 0 <= self.figure.value < 10 and self._followed_by(_THINGS) and not is_measure

    @cached_property
    def may_be_negative(self) -> bool:
        """As in "falls by 0.085", which reports -0.085."""
        if self.figure.signed or (self.p_value and self.bound):
            return False
        around = f"{self._heading}{self._clause} {self._after}"
        return not self.is_short or bool(_DIRECTION.search(around))

    @cached_property
    def is_percentage(self) -> bool:
        """Whether it has a % sign, or may share its neighbour's or its column's."""
        return bool(
            self.figure.percent
            or self._followed_by(_PERCENT_AFTER)
            or _PERCENT_BEFORE.search(self._before)
            or ("|" in self._before and _PERCENT_COLUMN.search(self._heading))
        )

    @property
    def kinds(self) -> frozenset[str | None] | None:
        """The kinds of statistic that it may be, or None for any."""
        if not self.is_short:
            return None
        if _P_EQUALS.search(self._before):
            return frozenset([None, "p"])
        written = self.prose[self.figure.start : self.figure.end]
        before = self._heading + self._clause if self._heading else self._back(_CLAUSE)
        return kinds_named(before + written + self._after)

    @property
    def is_background(self) -> bool:
        """A date, the 1 of `1 - p`, or a round number given as advice or as a rule: no result."""
        figure = self.figure
        if _YEAR.fullmatch(self.prose, figure.start, figure.end):
            is_amount = self._followed_by(_AFTER_COUNT) or self._followed_by(_GRAMS)
            is_measure = self._followed_by(_THINGS) or self._followed_by(_MEASURE_WORD)
            is_date = _BEFORE_YEAR.search(self._before) or not (
                is_measure or _MEASURED.search(self._before) or _STATED.search(self._before)
            )
            is_date = is_date and not _FOUND_YEAR.search(self._clause)
            return bool(is_date and not is_amount)
        is_notation = (
            figure.whole and figure.value in (0, 1) and not (figure.signed or self.is_count)
        )
        if is_notation and (self._followed_by(_CODING) or not _MEASURED.search(self._before)):
            return True
        if abs(figure.value) > 9.5 * figure.round_unit and not self.names_a_setting:
            return False
        is_yardstick = self.bound and _HAS_A_YARDSTICK.search(self._clause)
        return bool(is_yardstick or _ADVICE.search(self._clause) or self.states_a_rule)

    @property
    def states_a_rule(self) -> bool:
        """As in "p < 0.05 is the usual cut-off"."""
        return bool(_A_RULE.search(self._after))

    @property
    def in_thousands(self) -> bool:
        """As "4.2 kg" is, when the data is in grams."""
        return not self.figure.whole and self._followed_by(_KILO)

    @property
    def names_a_setting(self) -> bool:
        return self._followed_by(_SETTING) or bool(_PARAMETER.search(self._before))

    @property
    def is_a_modifier(self) -> bool:
        """As in "30-day survival"."""
        return self.figure.whole and self._followed_by(_HYPHENATED)

    def _followed_by(self, words: re.Pattern[str]) -> bool:
        return bool(words.match(self.prose, self.figure.end, self.figure.end + 2 * _NEAR))

    @cached_property
    def _before(self) -> str:
        return self.prose[max(0, self.figure.start - _NEAR) : self.figure.start]

    @cached_property
    def _after(self) -> str:
        return re.split(r"[.!?] |\n\n", self.text[self.figure.end : self.figure.end + _NEAR])[0]

    @cached_property
    def _clause(self) -> str:
        """Its sentence, up to it."""
        text = re.sub(r"(?<!\n)\n(?=[^\W\d])", " ", self._back(_CLAUSE))  # a wrapped line
        start = _CLAUSE_START.match(text.replace("e.g. ", "e.g.,"))
        return text[start.end() :] if start else text

    @cached_property
    def _heading(self) -> str:
        """In a table or a list, its heading and the paragraph above."""
        above = self._back(_BLOCK)
        if not _IN_A_BLOCK.match(above.rpartition("\n")[2]):
            return ""
        *paragraphs, block = above.split("\n\n")
        return "\n".join([*paragraphs[-1:], _BODY.split(block, maxsplit=1)[0], ""])

    def _back(self, characters: int) -> str:
        return self.text[max(0, self.figure.start - characters) : self.figure.start]


def claims(text: str, lenient: bool) -> Iterator[Claim]:
    prose = only_claims(text)
    return (Claim(figure, text, prose, lenient) for figure in figures(prose))
