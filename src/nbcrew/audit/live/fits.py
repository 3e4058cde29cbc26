"""A bounded view of a statsmodels fit: its design, and the table that its rows came from."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLS

from nbcrew.audit.live.kinds import is_frame
from nbcrew.audit.live.tables import MOST_ROWS, floats, is_numeric, sample_positions, take

MOST_TERMS = 200
_MOST_CELLS = 1_000_000
_INDEPENDENT = {"OLS", "WLS", "GLM", "RLM", "Logit", "Probit", "Poisson", "NegativeBinomial"}
_FORMULA_IS_ALL = {"OLS", "Logit", "Probit"}  # the others may have weights, a family or offsets
_TIME_AWARE = {"GLSAR", "RecursiveLS"}
_DERIVED_TERM = re.compile(r"[:\[]|\*\*|\b(?:I|poly|power|square|bs|cr|cc)\(")


@dataclass
class Fit:
    name: str
    results: Any
    positions: Any  # of the sampled rows, among those that were fitted
    y: Any
    design: Any  # a frame, with a column for each term
    rows: Any  # the same rows of the source table, with all its columns; empty if it isn't found

    @property
    def family(self) -> str:
        return type(self.results.model).__name__

    @property
    def target(self) -> str:
        return str(self.results.model.endog_names)

    @property
    def assumes_independence(self) -> bool:
        errors = str(getattr(self.results, "cov_type", "nonrobust"))
        return self.family in _INDEPENDENT and bool(re.fullmatch(r"nonrobust|HC\d", errors))

    @cached_property
    def linear(self) -> Any:
        """Least squares on the sampled rows: the fit itself, for an OLS that isn't huge."""
        return OLS(self.y, self.design.to_numpy()).fit()

    @cached_property
    def measurements(self) -> list[str]:
        """The terms that are plain quantities: no dummies, powers, splines or interactions."""
        return [
            term
            for term in self.design
            if not _DERIVED_TERM.search(term) and self.design[term].nunique() > 2
        ]

    def has_column(self, column: str) -> bool:
        """Whether code can find this column, row by row, in the table that the model keeps."""
        table = getattr(self.results.model.data, "frame", None)
        return isinstance(table, pd.DataFrame) and table.index.is_unique and column in table

    def with_terms(self, change: str) -> str:
        """Code that fits the formula again with `change` added, if that is all it takes."""
        formula = getattr(self.results.model, "formula", None)
        if not isinstance(formula, str) or self.family not in _FORMULA_IS_ALL:
            return ""
        model = f"{self.name}.model"
        return (
            f"{model}.from_formula({f'{formula} {change}'!r}, {model}.data.frame).fit().summary()"
        )

    def uses(self, column: str) -> bool:
        """Whether the model has this column of the source table in it, in any form."""
        mention = re.compile(rf"(?<!\w){re.escape(column)}(?!\w)")
        return any(mention.search(term) for term in (self.target, *self.design))


def read_fit(name: str, results: Any, objects: Iterable[Any]) -> Fit | None:
    """None for what isn't a regression of one outcome, such as a time-series model."""
    model = results.model
    y, x = getattr(model, "endog", None), getattr(model, "exog", None)
    if y is None or x is None or np.ndim(y) != 1 or np.ndim(x) != 2:
        return None
    if ".tsa." in type(model).__module__ or type(model).__name__ in _TIME_AWARE:
        return None
    if x.shape[1] > MOST_TERMS:
        raise ValueError(f"it has more than {MOST_TERMS} terms")
    positions = sample_positions(len(y), min(MOST_ROWS, _MOST_CELLS // max(x.shape[1], 1)))
    terms = [str(term) for term in model.exog_names[: x.shape[1]]]
    design = pd.DataFrame(np.asarray(x[positions], dtype=float), columns=terms)
    y = np.asarray(y[positions], dtype=float)
    rows = _source_rows(model, positions, y, objects)
    return Fit(name, results, positions, y, design.loc[:, ~design.columns.duplicated()], rows)


def _source_rows(model: Any, positions: Any, y: Any, objects: Iterable[Any]) -> Any:
    own: Any = getattr(model.data, "frame", None)
    dropped = getattr(model.data, "missing_row_idx", [])
    labels = model.data.row_labels
    for table in filter(is_frame, (own, *objects)):
        if table.shape[0] == len(model.endog) + len(dropped):
            found = np.delete(np.arange(table.shape[0]), dropped)[positions]
        elif labels is not None and isinstance(table, pd.DataFrame) and table.index.is_unique:
            found = table.index.get_indexer(labels[positions])
        else:
            continue
        if (found < 0).any():
            continue
        rows = take(table, found)
        # Another table is the source only if it holds the outcome, and more than that.
        if table is own or (rows.shape[1] > 2 and _holds(rows, y)):
            return rows
    return pd.DataFrame()


def _holds(rows: Any, y: Any) -> bool:
    return any(is_numeric(c) and np.array_equal(floats(c), y) for _, c in rows.items())
