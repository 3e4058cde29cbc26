"""Run each live check on each object that it suits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from nbcrew.audit.live import data, groups, leaks, regression
from nbcrew.audit.live.fits import read_fit
from nbcrew.audit.live.kinds import is_estimator, is_frame, is_results
from nbcrew.audit.live.tables import read_table
from nbcrew.events import Finding

Check = Callable[[], Iterator[Finding]]

_FIT_CHECKS = (
    leaks.leak_in_fit,
    groups.slope_reversal,
    groups.repeated_measures,
    regression.collinearity,
    regression.unequal_variance,
    regression.influential_points,
)


def survey(objects: Mapping[str, Any], names: Sequence[str]) -> list[Finding]:
    # With a model to judge, what the analyst might have fitted is beside the point.
    modelled = any(is_results(objects[name]) or is_estimator(objects[name]) for name in names)
    first_names = set({id(objects[name]): name for name in reversed(names)}.values())
    findings: list[Finding] = []
    for name in (name for name in names if name in first_names):
        findings += _guarded(name, partial(_check, name, objects, modelled))
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.severity == "note")


def _check(name: str, objects: Mapping[str, Any], modelled: bool) -> Iterator[Finding]:
    value = objects[name]
    checks: list[Check] = []
    if is_frame(value):
        table = read_table(name, value)
        checks = [partial(data.duplicate_rows, table), partial(data.sentinel_values, table)]
        if not modelled:
            checks.append(partial(groups.reversed_correlations, table))
    elif is_results(value):
        yield from regression.dropped_rows(name, value)
        if fit := read_fit(name, value, objects.values()):
            checks = [partial(check, fit) for check in _FIT_CHECKS]
    elif is_estimator(value):
        checks = [partial(leaks.leak_in_estimator, name, value, objects)]
    for check in checks:
        yield from _guarded(name, check)


def _guarded(name: str, check: Check) -> Iterator[Finding]:
    """The user's objects can be anything. One that defeats a check stops no other."""
    try:
        yield from check()
    except Exception as error:
        cause = str(error).partition("\n")[0][:120] or type(error).__name__
        yield Finding("not-checked", "note", f"`{name}` wasn't fully checked: {cause}.")
