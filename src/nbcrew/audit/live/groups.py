"""Groups that a model ignores: `slope-reversal` and `repeated-measures`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats
from statsmodels.regression.linear_model import OLS

from nbcrew.audit.live.fits import Fit
from nbcrew.audit.live.tables import (
    Table,
    codes,
    floats,
    group_means,
    is_numeric,
    serial_correlation,
)
from nbcrew.events import Finding

_MOST_GROUPS = 12
_MOST_GROUPINGS = 10
_MOST_MEASUREMENTS = 12
_FEWEST_IN_GROUP = 5
_FEWEST_SUBJECTS = 8
_CLEAR_T = 2.6
_CLEAR_R = 0.2
_LEAST_R = 0.05
_HIGH_ICC = 0.3


def slope_reversal(fit: Fit) -> Iterator[Finding]:
    if not fit.assumes_independence or not fit.measurements:
        return
    pooled, design = fit.linear, fit.design.to_numpy()
    found: dict[str, tuple[Any, ...]] = {}
    for column, groups in _groupings(fit.rows):
        if fit.uses(column):
            continue
        known = groups >= 0
        x, y = design[known], fit.y[known]
        x, y = x - group_means(x, groups[known]), y - group_means(y, groups[known])
        if y.std() < 1e-9 * fit.y.std():
            continue  # the grouping is the outcome, under another name
        within = OLS(y, x).fit()
        for term in fit.measurements:
            at = fit.design.columns.get_loc(term)
            before, after = pooled.tvalues[at], within.tvalues[at]
            varies = x[:, at].std() > 0.01 * design[:, at].std()
            # With many rows any slope is significant, so it must be of some size as well.
            clear = abs(after) > max(_CLEAR_T, _LEAST_R * np.sqrt(len(y)))
            if varies and clear and before * after < 0 and abs(before) > 2:
                found[term] = max(found.get(term, ()), (abs(after), within.params[at], column))
    for term, (_, slope, column) in found.items():
        overall = pooled.params[fit.design.columns.get_loc(term)]
        yield Finding(
            "slope-reversal",
            "warning",
            f"In `{fit.name}`, the least-squares slope of `{fit.target}` on `{term}` is "
            f"{overall:.3g} over all rows but {slope:.3g} within each `{column}` "
            f"(Simpson's paradox). See whether `{column}` belongs in the model.",
            fix=fit.with_terms(f"+ C(Q({column!r}))") if fit.has_column(column) else "",
        )


def reversed_correlations(table: Table) -> Iterator[Finding]:
    """The same fault waiting in a table that no model has been fitted to."""
    frame = table.frame.iloc[:: max(1, len(table.frame) // 5000)]
    names = [n for n, c in frame.items() if is_numeric(c) and c.nunique() > _MOST_GROUPS]
    if len(names) < 2:
        return
    numbers = frame[names[:_MOST_MEASUREMENTS]].apply(floats)
    pooled = numbers.corr()
    found: dict[str, list[str]] = {}
    for column, groups in _groupings(frame):
        parts = [numbers[groups == group] for group in range(groups.max() + 1)]
        parts = [part for part in parts if len(part) >= _FEWEST_IN_GROUP]
        within = np.array([part.corr().to_numpy() for part in parts])
        clear = max(_CLEAR_R, 4 / np.sqrt(len(frame)))
        for a, b in combinations(range(numbers.shape[1]), 2):
            r = pooled.iloc[a, b]
            against = -np.sign(r) * within[:, a, b]
            if abs(r) > clear and against.min() > 0 and against.mean() > clear:
                found.setdefault(column, []).append(f"`{names[a]}` and `{names[b]}`")
    if found:
        column = max(found, key=lambda name: len(found[name]))
        yield Finding(
            "slope-reversal",
            "note",
            f"In `{table.name}`, some correlations have one sign over all rows and the other "
            f"within every `{column}`: {'; '.join(found[column][:4])}. Allow for `{column}`.",
        )


def _groupings(frame: Any) -> list[tuple[str, Any]]:
    """The columns that split the rows into a few groups of some size, with each row's group."""
    found = []
    for name, column in frame.items():
        groups = codes(column)
        sizes = np.bincount(groups[groups >= 0])
        large = sizes[sizes >= _FEWEST_IN_GROUP]
        if len(large) >= 2 and len(sizes) <= _MOST_GROUPS and large.sum() >= 0.9 * len(groups):
            found.append((name, groups))
    return found[:_MOST_GROUPINGS]


def repeated_measures(fit: Fit) -> Iterator[Finding]:
    if not fit.assumes_independence or fit.rows.empty:
        return
    residuals = fit.y - np.asarray(fit.results.fittedvalues)[fit.positions]
    if hasattr(fit.results, "resid_response"):  # a logit's fitted values are log-odds
        residuals = np.asarray(fit.results.resid_response)[fit.positions]
    found = [
        (*likeness, name)
        for name, column in fit.rows.items()
        if not fit.uses(name) and (likeness := _likeness(column, residuals))
    ]
    if found:
        icc, subjects, name = max(found)
        yield Finding(
            "repeated-measures",
            "warning",
            f"`{fit.name}` treats its rows as independent, but they come from {subjects:,} values "
            f"of `{name}`, and the residuals of each are alike (intraclass correlation {icc:.2f}). "
            f"Its standard errors are wrong: use a mixed model, or cluster them by `{name}`.",
            fix=_clustered(fit, name),
        )


def _clustered(fit: Fit, column: str) -> str:
    if not fit.has_column(column) or fit.family == "RLM":
        return ""
    model = f"{fit.name}.model"
    return (
        f"subjects = {model}.data.frame.loc[{model}.data.row_labels, {column!r}].astype(str)\n"
        f"{model}.fit(cov_type='cluster', cov_kwds={{'groups': subjects.factorize()[0]}}).summary()"
    )


def _likeness(column: Any, residuals: Any) -> tuple[float, int] | None:
    """The intraclass correlation and the number of subjects, if `column` names alike subjects."""
    groups = codes(column)
    known = groups >= 0
    groups, residuals = groups[known], residuals[known]
    sizes = np.bincount(groups)
    rows, subjects = len(groups), len(sizes)
    if subjects < _FEWEST_SUBJECTS or np.median(sizes) < 2:
        return None
    means = np.bincount(groups, residuals) / sizes
    if is_numeric(column) and not _is_label(floats(column)[known], groups, sizes, means):
        return None
    between = (sizes * (means - residuals.mean()) ** 2).sum() / (subjects - 1)
    within = ((residuals - means[groups]) ** 2).sum() / (rows - subjects)
    icc = (between - within) / (between + (rows / subjects - 1) * within)
    p = stats.f.sf(between / within, subjects - 1, rows - subjects)
    return (float(icc), subjects) if icc >= _HIGH_ICC and p < 1e-4 else None


def _is_label(values: Any, groups: Any, sizes: Any, means: Any) -> bool:
    """Tell an id from a quantity that the model left out, which also makes residuals alike."""
    in_runs = np.count_nonzero(np.diff(groups)) < 1.5 * len(sizes)
    even = sizes.std() < 0.5 * sizes.mean()
    # Neighbouring values of a quantity have like residuals. Neighbouring ids don't.
    return bool((values % 1 == 0).all() and (in_runs or even) and serial_correlation(means) < 0.6)
