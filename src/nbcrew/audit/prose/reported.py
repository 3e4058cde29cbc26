"""Find reported tests, such as `t(28) = 2.20, p = .036`, in a paragraph."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from nbcrew.audit.numbers.figures import Figure, figure_at, figures
from nbcrew.audit.prose.notation import plain_notation

_FIELD = re.compile(
    r"""
    (?<![\w^\\'-])
    (?: (?P<statistic>(?-i:[tTFrzZ])|chi2|(?-i:H)(?=\()) (?:[- ](?:stat(?:istic)?|value|score))?
        [ ]? (?:[(\[] (?P<brackets>[^()\[\]]{1,40}) [)\]])?
      | (?P<p>p) (?:[-_ ]?val(?:ue)?)? (?:[ ]?\((?:one|two|[12])[- ](?:sided|tailed)\))?
      | (?P<df>d\.?o?f\.?[12]?) | (?P<n>n) | [\w\\][\w^{}\\/]{0,15}
    )
    [ ]? (?P<relation>[=<>]) [ ]? (?=[-+]?\.?\d)
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Only punctuation, an interval and a few words come between the fields of one report.
_BETWEEN = re.compile(
    r"(?:[ ,;()\[\]]|\b(?:and|with|an?|partial|adjusted|num|denom|(?:cohen|hedges|cram[eé]r)'?s?)"
    r"(?= )|(?:one|two|[12])[- ](?:sided|tailed)"
    r"|9\d ?\\?% CI[ =:\[(]{1,4}-?[\d.]+(?:[,;]| to) ?-?[\d.]+(?![\d.]))*",
    re.IGNORECASE,
)
_SECOND_DF = re.compile(r", ?(\d+(?:\.\d+)?)(?![\d.]| ?\\?%)")
_SIZE = re.compile(r"\bn ?= ?([\d,]*\d)", re.IGNORECASE)
_DF_COUNT = {"t": 1, "f": 2, "chi2": 1, "r": 1, "z": 0}
_LONGEST_GAP, _MOST_FIELDS = 60, 8


@dataclass(frozen=True)
class Reported:
    text: str
    name: str  # t, f, chi2, r or z
    df: tuple[Figure, ...]
    statistic: Figure
    relation: str  # =, < or >
    p: Figure


class _Field(NamedTuple):
    """One `name = value`."""

    label: re.Match[str]
    values: tuple[Figure, ...]


def reported_tests(paragraph: str) -> Iterator[Reported]:
    text = plain_notation(paragraph)
    for fields in _reports(text):
        tests = [n for n in range(len(fields)) if _is_statistic(fields, n)]
        for at, until in zip(tests, [*tests[1:], len(fields)], strict=False):
            own = fields[at : min(until, at + _MOST_FIELDS)]
            if (p := next((field for field in own if field.label["p"]), None)) is None:
                continue
            # Beside another test, what comes after this one's p may be the other's.
            around = fields if len(tests) == 1 else own[: own.index(p)]
            label, (statistic,) = fields[at]
            name = "chi2" if label["statistic"] == "H" else label["statistic"].lower()  # Kruskal's
            df = _degrees_of_freedom(name, label["brackets"], around)
            is_whole = len(df) == _DF_COUNT[name] and all(each.value > 0 for each in df)
            if is_whole and label["relation"] == "=" and not p.values[0].percent:
                written = text[label.start() : p.values[0].end]
                yield Reported(written, name, df, statistic, p.label["relation"], p.values[0])


def _reports(text: str) -> Iterator[list[_Field]]:
    """Each run of fields that belong together."""
    fields: list[_Field] = []
    for label in _FIELD.finditer(text):
        if (value := figure_at(text, label.end())) is None:
            continue
        values: tuple[Figure, ...] = (value,)
        if label["df"] and (second := _SECOND_DF.match(text, value.end)):
            values += tuple(filter(None, [figure_at(text, second.start(1))]))
        between = text[fields[-1].values[-1].end : label.start()] if fields else ""
        if len(between) > _LONGEST_GAP or not _BETWEEN.fullmatch(between):
            yield fields
            fields = []
        fields.append(_Field(label, values))
    yield fields


def _is_statistic(fields: list[_Field], at: int) -> bool:
    label = fields[at].label
    # Straight after another statistic, a bare r is its effect size.
    is_effect = label["statistic"] == "r" and not label["brackets"]
    return bool(label["statistic"]) and not (is_effect and at and fields[at - 1].label["statistic"])


def _degrees_of_freedom(
    name: str, brackets: str | None, around: list[_Field]
) -> tuple[Figure, ...]:
    if name == "z":
        return ()
    if brackets:
        sizes = [size for written in _SIZE.findall(brackets) for size in figures(written)]
        if name == "f" and brackets.count(",") == 1:
            brackets = brackets.replace(",", " ")  # F(2,339) has no thousands in it
        df = list(figures(re.sub(r"\bdf\d", "", _SIZE.sub("", brackets))))
    else:
        sizes = [field.values[0] for field in around if field.label["n"]]
        df = [value for field in around if field.label["df"] for value in field.values]
    if name == "r" and not df:
        df = [size._replace(value=size.value - 2) for size in sizes]
    return tuple(df)
