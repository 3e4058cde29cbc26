"""Read the numbers in a text, each with the precision that it was written to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_PLAIN = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺−–", "0123456789-+--", ",{}\\\u00a0\u2009\u202f")
_POWERS = {"k": 3, "thousand": 3, "m": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}
_LARGEST_POWER = 300  # a float holds no more

_FIGURE = re.compile(
    r"""
    # After a letter, digit or bracket, a dash joins a range or a name and is no sign.
    (?: (?<![\w%)\]\-–]) (?P<sign>[-+−–]) (?:\\?[$€£])? )?
    (?<![A-Za-z0-9]) (?<![A-Za-z0-9]_) (?<![0-9]\.)
    (?P<digits>
        (?=10(?:\^\{?[-−]|⁻))  # a bare power of ten
      | [1-9][0-9]{0,2} (?:(?:,|\{,\}|[\u00a0\u2009\u202f])[0-9]{3})+ (?![0-9]) (?:\.[0-9]+)?
      | [0-9]+ (?:\.[0-9]+)?
      | (?<![.)\]]) \.[0-9]+
    )
    (?: \.?[eE] (?P<e>[-+−]?[0-9]{1,3}) (?![0-9])
      | (?:[ ]?(?:[x×*·]|\\times|\\cdot)[ ]?|(?<![0-9]))10
        (?: (?:\^|\*\*) (?P<caret>\{[-+−]?[0-9]{1,3}\}|[-+−]?[0-9]{1,3})
          | (?P<raised>[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3}) )
    )?
    (?: (?P<percent>[ \u00a0\u202f]?\\?%|(?=[ ](?:per[ ]?cent|pp\b)))
      | (?P<scale>(?:[kKMB]|bn|[ ](?:thousand|million|billion))\b)
    )?
    """,
    re.VERBOSE,
)


class Figure(NamedTuple):
    """A number at `text[start:end]`."""

    start: int
    end: int
    value: float
    unit: float  # of the last digit: 0.01 for 3.14
    round_unit: float  # of the last digit that isn't a trailing zero: 100 for 4,200
    signed: bool
    percent: bool
    whole: bool  # written as a bare integer

    def covers(self, value: float) -> bool:
        """Whether `value` rounds to this figure."""
        return abs(value - self.value) <= reach(self.unit)


def reach(unit: float) -> float:
    """Half a unit, and a hair more: a tie may be rounded either way."""
    return unit * 0.500001


def figures(text: str) -> Iterator[Figure]:
    return filter(None, map(_figure, _FIGURE.finditer(text)))


def figure_at(text: str, start: int) -> Figure | None:
    match = _FIGURE.match(text, start)
    return _figure(match) if match else None


def _figure(match: re.Match[str]) -> Figure | None:
    digits = match["digits"].translate(_PLAIN) or "1"
    exponent = match["e"] or match["caret"] or match["raised"]
    if not (match["digits"] or exponent):
        return None
    power = int(exponent.translate(_PLAIN)) if exponent else 0
    if match["scale"]:
        power += _POWERS[match["scale"].strip().lower()]
    integer, _, decimals = digits.partition(".")
    if len(digits) > _LARGEST_POWER or power + len(integer) > _LARGEST_POWER:
        return None
    size = float(f"{digits}e{power}")
    unit = 10.0 ** (power - len(decimals))
    zeros = 0 if decimals or not size else len(integer) - len(integer.rstrip("0"))
    percent = match["percent"] is not None
    return Figure(
        match.start(),
        match.end(),
        -size if match["sign"] not in (None, "+") else size,
        unit,
        unit * 10.0**zeros,
        signed=bool(match["sign"]),
        percent=percent,
        whole=not (decimals or exponent or percent or match["scale"]),
    )
