"""The checks of tables and models, on simulated analyses with and without a planted fault.

Each case makes a faulty or a sound namespace. The labels are model-labelled: a planted fault is
large enough that a statistician would mention it, and a sound twin often has a harmless trace of
the same thing. Any finding on a sound twin counts against it.

Run: python benchmarks/audit_live.py [--seed N] [--rounds N]
"""

from __future__ import annotations

import argparse
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from nbcrew.audit.live import check_objects

SIZES = (60, 150, 500, 3_000, 60_000)
Rng = np.random.Generator
Case = Callable[[Rng, pd.DataFrame, bool], dict[str, Any]]
CASES: list[tuple[str, Case]] = []


class Outcome(NamedTuple):
    kind: str
    case: str
    rows: int
    found: bool
    alarms: list[str]


def plants(kind: str) -> Callable[[Case], Case]:
    def register(case: Case) -> Case:
        CASES.append((kind, case))
        return case

    return register


def ordinary_table(rng: Rng, n: int) -> pd.DataFrame:
    """With ids, skew, ties, round prices and groups that mean nothing, as real tables have."""
    table = pd.DataFrame(
        {
            "id": np.arange(1, n + 1),
            "x": rng.uniform(1, 10, n),
            "z": rng.normal(size=n),
            "age": rng.integers(18, 100, n),
            "income": rng.lognormal(10, 0.7, n).round(-2),
            "price": rng.choice([19, 49, 99, 199, 499, 999], n),
            "rating": rng.integers(1, 6, n),
            "site": rng.choice(list("abcd"), n),
            "town": rng.choice([f"t{k}" for k in range(25)], n),
        }
    )
    noise = rng.standard_t(rng.choice([5, 30]), n)
    return table.assign(y=table.x * rng.uniform(0.3, 1.5) + table.z + noise)


def ols(table: pd.DataFrame, formula: str = "y ~ x + z", **options: Any) -> dict[str, Any]:
    return {"table": table, "fit": smf.ols(formula, table).fit(**options)}


def some(rng: Rng, table: pd.DataFrame, low: float = 0.03, high: float = 0.2) -> Any:
    return rng.choice(len(table), max(3, int(len(table) * rng.uniform(low, high))), replace=False)


@plants("dropped-rows")
def missing_predictor(rng, t, faulty):
    t.loc[some(rng, t), "z" if faulty else "income"] = np.nan
    return ols(t)


@plants("dropped-rows")
def missing_in_arrays(rng, t, faulty):
    t.loc[some(rng, t), "z"] = np.nan
    t = t if faulty else t.dropna()
    return {"fit": sm.OLS(t.y, sm.add_constant(t[["x", "z"]]), missing="drop").fit()}


@plants("duplicate-rows")
def loaded_twice(rng, t, faulty):
    t = pd.concat([t, t.iloc[some(rng, t)]], ignore_index=True) if faulty else t
    return {"table": t.drop(columns="id")}


@plants("duplicate-rows")
def multiplied_by_a_join(rng, t, faulty):
    towns = t[["town"]].drop_duplicates().assign(coastal=True)
    return {"table": t.merge(pd.concat([towns, towns.head(3)]) if faulty else towns)}


@plants("duplicate-rows")
def short_answers(rng, t, faulty):
    survey = t[["age", "rating", "site", "price"]]
    return {"table": pd.concat([t, t.head(len(t) // 5)]) if faulty else survey}


@plants("sentinel-values")
def numeric_code(rng, t, faulty):
    column, code = [("age", 999), ("z", -999), ("rating", 99), ("income", -1), ("x", -9)][
        rng.integers(5)
    ]
    t.loc[some(rng, t, 0.01, 0.1), column] = code if faulty else np.nan
    return {"table": t.assign(change=rng.integers(-3, 30, len(t)))}


@plants("sentinel-values")
def text_code(rng, t, faulty):
    t["age"] = t.age.astype(str)
    t.loc[some(rng, t), "age"] = rng.choice(["?", "n/a", "-", "unknown"]) if faulty else None
    return {"table": t.assign(sign=rng.choice(["+", "-"], len(t)))}


@plants("target-leak")
def derived_quantity(rng, t, faulty):
    error = rng.uniform(0, 0.08) if faulty else rng.uniform(0.3, 1)
    t["w"] = t.y + rng.normal(0, error * t.y.std(), len(t))
    return {"table": t, "model": LinearRegression().fit(t[["age", "z", "w"]], t.y)}


@plants("target-leak")
def known_afterwards(rng, t, faulty):
    y = (t.y > t.y.quantile(rng.uniform(0.5, 0.75))).astype(int)
    signal = y * rng.uniform(5, 50, len(t)) if faulty else 2.5 * y + rng.normal(size=len(t))
    X = t[["x", "z", "age"]].assign(refund=signal)
    model = DecisionTreeClassifier(max_depth=4) if rng.integers(2) else LogisticRegression()
    return {"X": X, "y": y, "model": model.fit(X, y)}


@plants("slope-reversal")
def groups_against_the_trend(rng, t, faulty):
    group = pd.factorize(t.site)[0]
    t["x"] = 3 * group + rng.normal(size=len(t))
    slope = rng.uniform(0.6, 1.5)
    t["y"] = slope * (t.x - 3 * group) + (-2 if faulty else 3) * group + rng.normal(size=len(t))
    return ols(t, "y ~ x")


@plants("slope-reversal")
def a_confounder_with_no_slope_left(rng, t, faulty):
    group = pd.factorize(t.site)[0]
    t["x"] = 2 * group + rng.normal(size=len(t))
    slope = -0.8 if faulty else rng.uniform(-0.02, 0.02)
    t["y"] = slope * (t.x - 2 * group) + 2 * group + rng.normal(size=len(t))
    return ols(t, "y ~ x")


@plants("repeated-measures")
def visits(rng, t, faulty):
    subject = np.arange(len(t)) // rng.integers(3, 7)
    t["patient"] = subject if rng.integers(2) else [f"p{k}" for k in subject]
    t["y"] += rng.normal(0, rng.uniform(1.2, 3), len(t))[subject]
    return ols(t) if faulty else ols(t, cov_type="cluster", cov_kwds={"groups": subject})


@plants("repeated-measures")
def uneven_clusters(rng, t, faulty):
    t["school"] = rng.integers(100, 100 + max(10, len(t) // 30), len(t))
    t["y"] += rng.normal(0, rng.uniform(1.2, 3) if faulty else 0.1, len(t) + 100)[t.school]
    return ols(t)


@plants("collinearity")
def near_copy(rng, t, faulty):
    r = rng.uniform(0.97, 0.999) if faulty else rng.uniform(0.3, 0.85)
    t["w"] = r * t.z + np.sqrt(1 - r**2) * rng.normal(size=len(t))
    return ols(t, "y ~ x + z + w")


@plants("collinearity")
def dummies_and_powers(rng, t, faulty):
    X = pd.get_dummies(t[["x", "z", "site"]], drop_first=not faulty, dtype=float)
    return {"fit": sm.OLS(t.y, sm.add_constant(X.assign(x2=t.x**2))).fit()}


@plants("unequal-variance")
def a_funnel(rng, t, faulty):
    t["y"] = 2 * t.x + t.z + rng.normal(0, t.x ** (rng.uniform(1, 1.5) if faulty else 0.1))
    return ols(t)


@plants("unequal-variance")
def a_noisier_group(rng, t, faulty):
    t["treated"] = (t.site == "a").astype(int)
    spread = 1 + t.treated * (rng.uniform(2, 4) if faulty else 0.15)
    t["y"] = t.x + t.treated + rng.normal(0, spread)
    return ols(t, "y ~ x + treated")


@plants("influential-points")
def a_slip_of_the_keyboard(rng, t, faulty):
    # Far enough out to matter among this many rows. The sound one lies on the line.
    line = smf.ols("y ~ x + z", t).fit()
    row = rng.integers(len(t))
    t.loc[row, "x"] = rng.uniform(3, 10) * np.sqrt(len(t))
    if not faulty:
        t.loc[row, "y"] = line.predict(t.loc[[row]]).iloc[0]
    return ols(t)


@plants("influential-points")
def a_skewed_predictor(rng, t, faulty):
    t["y"] += t.income / 50_000
    if faulty:
        t.loc[t.income.idxmax(), "y"] = -len(t)
    return ols(t, "y ~ x + z + income")


def outcomes(seed: int, rounds: int, sizes: tuple[int, ...] = SIZES) -> Iterator[Outcome]:
    for turn, (number, (kind, case)), rows in product(range(rounds), enumerate(CASES), sizes):
        kinds = []
        for faulty in (True, False):
            rng = np.random.default_rng([seed, turn, number, rows])
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the libraries' own, about the planted faults
                namespace = case(rng, ordinary_table(rng, rows), faulty)
            kinds.append([finding["kind"] for finding in check_objects(namespace)])
        yield Outcome(kind, case.__name__, rows, kind in kinds[0], kinds[1])


def report(label: str, results: list[Outcome]) -> None:
    found, flagged = sum(r.found for r in results), sum(bool(r.alarms) for r in results)
    total = len(results)
    print(
        f"{label:20} found {found:3} of {total:3} ({found / total:4.0%}), "
        f"sound flagged {flagged:2} ({flagged / total:.1%})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=4)
    options = parser.parse_args()
    results = list(outcomes(options.seed, options.rounds))
    for kind in dict(CASES):
        report(kind, [result for result in results if result.kind == kind])
    for rows in SIZES:
        report(f"{rows:,} rows", [result for result in results if result.rows == rows])
    report("all", results)
    print("Missed:", dict(Counter((r.case, r.rows) for r in results if not r.found)))
    print("Flagged:", dict(Counter((r.case, r.rows, k) for r in results for k in r.alarms)))


if __name__ == "__main__":
    main()
