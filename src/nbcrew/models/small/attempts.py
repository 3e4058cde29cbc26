"""A small model's attempts at one question, and which of them to believe."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import combinations, pairwise

from nbcrew.models.types import Message

MOST_ATTEMPTS = 5
MOST_RESULTS = 3
REPORT = 400  # characters: a longer output is a report, which no other would agree with

_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_AFTER_THE_ERROR = re.compile(r"^(?:Key|Type|Value|Column\w+)Error\b.*\n([A-Z].*[.?])\Z", re.M)
_COLUMN = re.compile(r"""\[('[^'\n]+'|"[^"\n]+")\]""")
_NO_RESULT = re.compile(r"\bnan\b|printed nothing|^Empty DataFrame|^Series\(\[\]", re.I | re.M)


@dataclass(frozen=True)
class Attempt:
    call: Message
    result: Message

    @property
    def code(self) -> str:
        return self.call.calls[0].raw

    @property
    def has_result(self) -> bool:
        """A lone NaN or an empty table more often means a slip than an answer."""
        text = self.result.text
        return not self.result.failed and (len(text) > REPORT or not _NO_RESULT.search(text))

    @property
    def has_values(self) -> bool:
        """A result, or at least some numbers beside the NaN."""
        return self.has_result or (
            not self.result.failed and bool(_NUMBER.search(self.result.text))
        )

    @property
    def hint(self) -> str:
        """What the worker advised about the columns, after the error's own line."""
        advice = _AFTER_THE_ERROR.search(self.result.text) if self.result.failed else None
        return advice[1] if advice else ""

    @property
    def text_column(self) -> str:
        """The column, in quotes, that it failed on by taking text for numbers or dates."""
        columns = _COLUMN.findall(self.result.text) if "pd.to_numeric" in self.hint else []
        return columns[-1] if columns else ""

    def agrees_with(self, other: Attempt) -> bool:
        """What one found is among what the other did: its numbers, and words from the data."""
        pair = (self, other)
        found = [_words(each.result.text) - _words(each.code) for each in pair]
        if not (found[0] <= found[1] or found[1] <= found[0]):
            return False
        fewer, more = sorted((_NUMBER.findall(each.result.text) for each in pair), key=len)
        if fewer:
            return all(any(_same(one, another) for another in more) for one in fewer)
        shorter, longer = sorted((_words(each.result.text) for each in pair), key=len)
        return shorter <= longer and not (longer - shorter) & {"not", "non", "no"}


def split(messages: tuple[Message, ...]) -> tuple[tuple[Message, ...], list[Attempt]]:
    """The messages up to where the user last spoke, and the attempts since."""
    spoke = max((at for at, each in enumerate(messages) if each.role == "user"), default=-1)
    pairs = pairwise(messages[spoke + 1 :])
    return messages[: spoke + 1], [Attempt(call, result) for call, result in pairs if call.calls]


def settled(attempts: list[Attempt]) -> Attempt | None:
    """The attempt to answer from, or None while another is worth making."""
    results = [each for each in attempts if each.has_result]
    if results and len(results[0].result.text) > REPORT:
        return results[0]
    if agreed := confirmed(attempts):
        return agreed
    return (
        best(attempts) if len(results) >= MOST_RESULTS or len(attempts) >= MOST_ATTEMPTS else None
    )


def confirmed(attempts: list[Attempt]) -> Attempt | None:
    """The first whose result a second attempt gave too."""
    pairs = combinations((each for each in attempts if each.has_result), 2)
    return next((first for first, second in pairs if first.agrees_with(second)), None)


def disagree(attempts: list[Attempt]) -> bool:
    return sum(each.has_result for each in attempts) > 1 and not confirmed(attempts)


def best(attempts: list[Attempt]) -> Attempt:
    """The first has the likeliest code, so it wins a tie."""
    return confirmed(attempts) or min(
        attempts, key=lambda each: (not each.has_result, each.result.failed)
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"\b[^\W\d_]+\b", text.lower()))


def _same(one: str, other: str) -> bool:
    """To the digits of the shorter, if it has enough of them to tell."""
    gap, size = abs(float(one) - float(other)), abs(float(one))
    decimals = min(len(each.partition(".")[2]) for each in (one, other))
    if "e" in one + other or not decimals:
        return gap <= min(0.01 * size, 0.5)
    return gap <= 0.5 * 0.1**decimals
