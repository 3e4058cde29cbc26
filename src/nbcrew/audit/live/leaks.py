"""`target-leak`: one feature that gives away what a model predicts."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from nbcrew.audit.live.fits import MOST_TERMS, Fit
from nbcrew.audit.live.kinds import is_vector_or_matrix
from nbcrew.audit.live.tables import (
    codes,
    correlation,
    floats,
    is_numeric,
    serial_correlation,
)
from nbcrew.events import Finding

_FEWEST_ROWS = 50
_ROWS_TO_PREDICT = 2000
_MOST_CLASSES = 20
_GIVEN_AWAY = 0.995
_A_PREDICTION = re.compile(r"pred|hat\b|prob|fitted|forecast", re.IGNORECASE)


def leak_in_fit(fit: Fit) -> Iterator[Finding]:
    features = fit.design.loc[:, fit.design.nunique() > 1]
    binary = len(np.unique(fit.y)) == 2

    def without(term: str) -> str:
        return fit.with_terms(f"- {term}") if fit.has_column(term) else ""

    yield from _leak(fit.name, features, pd.Series(fit.y), binary, without)


def leak_in_estimator(name: str, model: Any, objects: Mapping[str, Any]) -> Iterator[Finding]:
    """A scikit-learn model keeps no data, so its target is whatever it turns out to predict."""
    classifies = hasattr(model, "classes_")
    for table in _feature_tables(model, objects):
        rows = np.random.default_rng(0).permutation(len(table))[:_ROWS_TO_PREDICT]
        rows.sort()
        sample = table.iloc[rows] if isinstance(table, pd.DataFrame) else pd.DataFrame(table[rows])
        named = hasattr(model, "feature_names_in_")
        features = sample[list(model.feature_names_in_)] if named else sample
        try:
            predicted = np.ravel(model.predict(features if named else features.to_numpy()))
        except (ValueError, TypeError):
            continue  # a table of the same columns, before they were cleaned
        targets = [(label, c) for label, c in sample.items() if label not in features]
        targets += _vectors(objects, table, rows)
        for label, target in targets:
            if not _A_PREDICTION.search(str(label)) and _predicts(predicted, target, classifies):
                yield from _leak(name, features, target, classifies)
                return


def _feature_tables(model: Any, objects: Mapping[str, Any]) -> list[Any]:
    columns = getattr(model, "feature_names_in_", None)
    found = [
        value
        for value in objects.values()
        if (
            isinstance(value, pd.DataFrame) and set(columns) <= set(value.columns)
            if columns is not None
            else isinstance(value, (pd.DataFrame, np.ndarray))
            and value.shape[1:] == (model.n_features_in_,)
        )
    ]
    return sorted(found, key=len, reverse=True)[:4]


def _vectors(objects: Mapping[str, Any], table: Any, rows: Any) -> list[tuple[str, Any]]:
    return [
        (name, value.iloc[rows] if isinstance(value, pd.Series) else pd.Series(value[rows]))
        for name, value in objects.items()
        if is_vector_or_matrix(value) and value.shape == (len(table),)
    ]


def _predicts(predicted: Any, target: Any, classifies: bool) -> bool:
    if len(predicted) != len(target) or target.isna().any() or codes(target).max() < 1:
        return False
    if classifies:
        return bool(np.mean(predicted.astype(object) == target.to_numpy(dtype=object)) > 0.9)
    return is_numeric(target) and np.mean((predicted - floats(target)) ** 2) < 0.2 * target.var()


def _leak(
    name: str,
    features: Any,
    target: Any,
    classifies: bool,
    without: Callable[[str], str] | None = None,
) -> Iterator[Finding]:
    # A model of one feature is meant to follow it, as a calibration curve does.
    if len(target) < _FEWEST_ROWS or features.shape[1] < 2:
        return
    measure = _class_recovered if classifies else _value_recovered
    scores = {
        label: measure(column, target) for label, column in features.iloc[:, :MOST_TERMS].items()
    }
    telling = [label for label, score in scores.items() if score >= _GIVEN_AWAY]
    # When most features tell, the problem is an easy one.
    if telling and len(telling) <= max(1, len(scores) // 3):
        label = max(telling, key=scores.__getitem__)
        feature = f"`{label}`" if isinstance(label, str) else f"Column {label}"
        how = "balanced accuracy" if classifies else "correlation"
        yield Finding(
            "target-leak",
            "warning",
            f"{feature} alone gives away the target of `{name}` ({how} {scores[label]:.3f}). "
            "If it is derived from the target, or known only afterwards, leave it out.",
            fix=without(label) if without else "",
        )


def _value_recovered(column: Any, target: Any) -> float:
    if not is_numeric(column):
        return 0.0
    x, y = floats(column), floats(target)
    known = ~np.isnan(x + y)
    if known.mean() < 0.9:
        return 0.0
    x, y = x[known], y[known]
    ranked = abs(correlation(rankdata(x), rankdata(y)))
    # One far outlier is enough for a linear correlation near 1.
    score = max(ranked, abs(correlation(x, y)) if ranked > 0.9 else 0.0)
    # A slow series follows its own lag, or any trend, about as closely as it follows itself.
    return score if 1 - score <= (1 - serial_correlation(y)) / 10 else 0.0


def _class_recovered(column: Any, target: Any) -> float:
    """The balanced accuracy of the best simple rule on this column."""
    classes, values = codes(target), codes(column) + 1  # being missing can tell, too
    sizes = np.bincount(classes)
    if len(sizes) > _MOST_CLASSES or sizes.min() < 10:
        return 0.0
    shares = np.zeros((values.max() + 1, len(sizes)))
    np.add.at(shares, (values, classes), 1 / sizes[classes])
    if len(shares) <= min(_MOST_CLASSES, len(values) // 10) + 1:
        return float(shares.max(axis=1).sum() / len(sizes))
    if not is_numeric(column):
        return 0.0
    # Cut the sorted values into one stretch for each class, in the order of their means.
    best = np.zeros(len(shares) + 1)
    for each in np.argsort(np.arange(len(shares)) @ shares):
        caught = np.concatenate([[0], shares[:, each].cumsum()])
        best = np.maximum.accumulate(best - caught) + caught
    return float(best[-1] / len(sizes))
