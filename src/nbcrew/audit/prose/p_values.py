"""`p-value`: a reported statistic that doesn't give the reported p."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nbcrew.audit.numbers.exempt import without_code
from nbcrew.audit.numbers.figures import reach
from nbcrew.audit.prose.reported import Reported, reported_tests
from nbcrew.events import Finding, Severity

if TYPE_CHECKING:
    from nbcrew.context import Notebook

KIND = "p-value"
_ALPHA = 0.05
_ONE_SIDED = re.compile(
    r"\b(?:one|1|single|left|right)[- ](?:sided|tail)|\bdirectional"
    r"|alternative *= *.(?:less|greater|larger|smaller)",
    re.IGNORECASE,
)
# These p-values don't come from the statistic's own distribution.
_ADJUSTED = re.compile(
    r"\b(?:adjusted|corrected)\W+p\b|multiple (?:comparison|test)|\((?:adjusted|corrected)\)"
    r"|bonferroni|holm|tukey|[sš]id[aá]k|dunnett|\bfdr\b|benjamini|greenhouse|huynh"
    r"|permutation|bootstrap|monte carlo|exact test|dickey|partial correlation",
    re.IGNORECASE,
)


def check_p_values(notebook: Notebook) -> Iterator[Finding]:
    one_sided = any(_ONE_SIDED.search(cell.source) for cell in notebook.cells)
    tests = [
        (cell.position, test)
        for cell in notebook.cells
        if cell.kind == "markdown"
        for paragraph in re.split(r"\n\s*\n", without_code(cell.source))
        if not _ADJUSTED.search(paragraph)
        for test in reported_tests(paragraph)
    ]
    try:
        for position, test in tests:
            if fault := _fault(test, one_sided):
                yield Finding(KIND, *fault, cell=position)
    except ImportError:
        message = "Reported p-values weren't checked: scipy is missing. Install nbcrew[audit]."
        yield Finding(KIND, "note", message, cell=tests[0][0])


def _fault(test: Reported, one_sided: bool) -> tuple[Severity, str] | None:
    size, slack = abs(test.statistic.value), reach(test.statistic.unit)
    if test.name == "r" and size > 1:
        return None  # some other r
    # Degrees of freedom may be rounded too, as Welch's are.
    shifts = (-0.5, 0.5) if test.name == "t" else (0.0,)
    possible = [_p(test, max(size + d, 0), shift) for d in (-slack, slack) for shift in shifts]
    low, high = min(possible), max(possible)
    if _agrees(test, low, high):
        return None
    p = _p(test, size)
    message = f"“{test.text}” doesn't add up: that statistic gives p = {p:.3g}"
    if test.relation == ">":
        reported_significant = test.p.value < _ALPHA
    else:
        reported_significant = test.p.value < _ALPHA + (test.relation == "<") * 1e-9
    flips = low > _ALPHA if reported_significant else high < _ALPHA < test.p.value + 1e-9
    has_a_sign = test.name in ("t", "r", "z")
    halved = _agrees(test, low / 2, high / 2)
    # With one degree of freedom, F and chi-square are the square of a statistic that has one.
    may_be_one_sided = one_sided and (has_a_sign or test.df[0].value == 1)
    if may_be_one_sided and (halved or _agrees(test, 1 - high / 2, 1 - low / 2)):
        return None
    if has_a_sign and halved:
        return "warning" if flips else "note", f"{message}. If the test is one-sided, say so."
    if flips:
        return "error", f"{message}, on the other side of {_ALPHA}."
    return "warning", f"{message}."


def _agrees(test: Reported, low: float, high: float) -> bool:
    if test.relation == "<":
        return low <= test.p.value
    if test.relation == ">":
        return high >= test.p.value
    return low - reach(test.p.unit) <= test.p.value <= high + reach(test.p.unit)


def _p(test: Reported, size: float, df_shift: float = 0.0) -> float:
    """The two-sided p of a statistic of this size."""
    if test.name == "z":
        return math.erfc(size / math.sqrt(2))
    from scipy import special  # imports several times faster than scipy.stats

    df = [figure.value + df_shift * figure.unit for figure in test.df]
    if test.name == "f":
        return float(special.fdtrc(*df, size))
    if test.name == "chi2":
        return float(special.chdtrc(*df, size))
    if test.name == "r":
        size = size * math.sqrt(df[0] / (1 - size**2)) if size < 1 else math.inf
    return 2 * float(special.stdtr(*df, -size))
