"""The usual diagnostics of a regression, each silent until the fault is large enough to matter."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats.diagnostic import het_breuschpagan

from nbcrew.audit.live.fits import Fit
from nbcrew.audit.live.tables import MOST_COLUMNS, correlation
from nbcrew.events import Finding

_MUCH_DROPPED = 0.05
_HIGH_VIF = 10
_OFF_THE_LINE = 2.5  # standard errors
_FAR_OFF = 5  # such a row is looked at even if the sample missed it
_FEWEST_ROWS = 20


def dropped_rows(name: str, results: Any) -> Iterator[Finding]:
    model = results.model
    data = getattr(model, "data", None)
    if getattr(model, "endog", None) is None or data is None:
        return
    used = len(model.endog)
    frame = getattr(data, "frame", None)
    given = getattr(frame, "shape", [used + len(getattr(data, "missing_row_idx", []))])[0]
    if given > used:
        labelled = isinstance(frame, pd.DataFrame) and frame.index.is_unique
        share = (given - used) / given
        yield Finding(
            "dropped-rows",
            "warning" if share >= _MUCH_DROPPED else "note",
            f"`{name}` was fitted on {used:,} of {given:,} rows: {given - used:,} ({share:.1%}) "
            "with missing values were dropped silently. Report that, and see whether they differ.",
            fix=f"{name}.model.data.frame.drop({name}.model.data.row_labels)" if labelled else "",
        )


def collinearity(fit: Fit) -> Iterator[Finding]:
    design = fit.design.to_numpy()
    lengths = np.linalg.norm(design, axis=0)
    design = design[:, lengths > 0] / lengths[lengths > 0]
    rows, terms = design.shape
    if rows <= terms or terms < 2:
        return
    if (rank := np.linalg.matrix_rank(design)) < terms:
        yield Finding(
            "collinearity",
            "warning",
            f"The {terms} terms of `{fit.name}` have rank {rank}: some are exact combinations of "
            "others, so their coefficients are arbitrary. Drop a term, or a level of each dummy.",
        )
        return
    plain = _without_products(fit.design[fit.measurements[:MOST_COLUMNS]])
    if len(plain) < 2:
        return
    factors = np.diag(np.linalg.inv(fit.design[plain].corr()))
    high = sorted(((f, t) for f, t in zip(factors, plain, strict=True) if f > _HIGH_VIF))[::-1]
    if high:
        listed = ", ".join(f"`{term}` {factor:,.0f}" for factor, term in high[:5])
        yield Finding(
            "collinearity",
            "warning",
            f"Predictors of `{fit.name}` nearly repeat each other (variance inflation: {listed}). "
            "Predictions are unharmed, but don't read their coefficients one by one.",
        )


def _without_products(design: Any) -> list[str]:
    """Leave out squares, cubes and interactions made by hand: they are collinear on purpose."""
    values = design.to_numpy()[:: max(1, len(design) // 50)]
    made = np.zeros(design.shape[1], dtype=bool)
    for a, b in combinations_with_replacement(range(design.shape[1]), 2):
        made |= np.isclose(values, (values[:, a] * values[:, b])[:, None], atol=0).all(axis=0)
    return list(design.columns[~made])


def unequal_variance(fit: Fit) -> Iterator[Finding]:
    if not _has_residuals(fit) or fit.results.cov_type != "nonrobust":
        return
    linear = fit.linear
    varying = fit.design.loc[:, fit.design.nunique() > 1].to_numpy()
    if not varying.size:
        return
    p = het_breuschpagan(linear.resid, np.column_stack([np.ones(len(varying)), varying]))[1]
    if not p < 0.01:
        return
    # With many rows any difference is significant, so it must be large as well.
    order = np.argsort(linear.fittedvalues, kind="stable")
    spreads = [part.std() for part in np.array_split(linear.resid[order], 3)]
    spread = max(spreads) / min(spreads)
    shift: float = np.nanmax(linear.HC1_se / linear.bse)
    if spread >= 1.5 or shift >= 1.3:
        yield Finding(
            "unequal-variance",
            "warning",
            f"The residuals of `{fit.name}` have unequal variance (Breusch-Pagan p = {p:.2g}), so "
            "its standard errors and p-values are unreliable. Use robust ones.",
            fix=f'{fit.name}.model.fit(cov_type="HC3").summary()',
        )


def influential_points(fit: Fit) -> Iterator[Finding]:
    if not _has_residuals(fit):
        return
    # From the whole fit, since a row weighs more in a sample. `get_influence` reads every row.
    results, residuals = fit.results, np.asarray(fit.results.resid)
    rows = np.union1d(fit.positions, np.flatnonzero(residuals**2 > _FAR_OFF**2 * results.scale))
    design = results.model.exog[rows]
    leverage = (design @ np.asarray(results.normalized_cov_params) * design).sum(axis=1)
    # A row with a dummy to itself is fitted exactly, and its distance is 0/0.
    leverage = np.where(leverage < 1 - 1e-8, leverage, 0)
    surprise = residuals[rows] ** 2 / (results.scale * (1 - leverage))
    distance = surprise * leverage / ((1 - leverage) * design.shape[1])
    # A far row that lies where the others predict is no fault.
    distance[surprise < _OFF_THE_LINE**2] = 0
    worst = int(np.argmax(distance))
    if distance[worst] > (0.5 if surprise[worst] > _FAR_OFF**2 else 1):
        labels, position = results.model.data.row_labels, rows[worst]
        yield Finding(
            "influential-points",
            "warning",
            f"Row {position if labels is None else labels[position]} alone moves the coefficients "
            f"of `{fit.name}` a long way (Cook's distance {distance[worst]:.3g}). "
            "Check its values, and report the fit with and without it.",
            fix=f"{fit.name}.get_influence().cooks_distance[0].argsort()[::-1][:5]",
        )


def _has_residuals(fit: Fit) -> bool:
    """Whether this is least squares with enough rows, and error beyond that of rounding."""
    rows, terms = fit.design.shape
    return (
        fit.family == "OLS"
        and hasattr(fit.results, "cov_type")  # a regularized fit has no standard errors
        and rows >= max(_FEWEST_ROWS, 3 * terms)
        and correlation(fit.y, fit.linear.fittedvalues) < 1 - 1e-12
    )
