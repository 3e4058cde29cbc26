"""statsmodels results and scikit-learn estimators, from what they have already worked out."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from nbcrew.context.brief import headline, literal, safe_repr, shape_of, type_name
from nbcrew.context.text import clip, listing
from nbcrew.events import Share

_STATISTICS = ("nobs", "df_resid", "rsquared", "rsquared_adj", "llf", "aic", "cov_type")


def describe_statsmodels(fit: Any, share: Share) -> str | None:
    """None unless `fit` is a result. Its `summary()` is slow, long, and prints the time."""
    if not (hasattr(fit, "params") and hasattr(fit, "model")):
        return None
    lines = [f"statsmodels {type(fit.model).__name__} fit ({type(fit).__name__})"]
    if formula := getattr(fit.model, "formula", None):
        lines.append(f"Formula: {clip(str(formula), 500)}")
    if family := getattr(fit.model, "family", None):
        lines.append(f"Family: {type(family).__name__}, link {type(family.link).__name__}")
    if share == "schema":  # the names of terms hold category levels
        return "\n".join(lines)
    if not formula and (outcome := _read(fit.model, "endog_names")):
        lines.append(f"Outcome: {literal(outcome)}")
    known = {name: _read(fit, name) for name in _STATISTICS}
    outcome = _read(fit, "mle_retvals")
    known["converged"] = outcome.get("converged") if outcome else _read(fit, "converged")
    lines.append(", ".join(f"{k} {_figure(v)}" for k, v in known.items() if v is not None))
    return "\n".join([*lines, _coefficients(fit)])


def _read(owner: Any, name: str) -> Any:
    import numpy as np

    # Each kind of model lacks some statistics, and says so in its own way.
    with suppress(Exception), np.errstate(all="ignore"):
        value = getattr(owner, name)
        return value() if callable(value) else value
    return None


def _figure(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"
    return str(value)


def _coefficients(fit: Any) -> str:
    import numpy as np

    estimates = np.asarray(fit.params)
    if estimates.ndim != 1:
        return f"params: {clip(str(fit.params), 2400)}"
    names = list(getattr(fit.params, "index", ()))
    names = names or _read(fit.model, "param_names") or _read(fit.model, "exog_names") or []
    if len(names) != len(estimates):
        names = list(range(len(estimates)))
    read = {"std err": "bse", "p": "pvalues", "95% interval": "conf_int"}
    columns = {"coef": estimates} | {
        title: np.asarray(values)
        for title, name in read.items()
        if (values := _read(fit, name)) is not None and len(values) == len(estimates)
    }
    rows = (
        f"{name}: "
        + ", ".join(" to ".join(map(_figure, np.ravel(c[row]).tolist())) for c in columns.values())
        for row, name in enumerate(names)
    )
    return f"term: {', '.join(columns)}\n" + listing(rows, len(names), 2800, "\n")


def describe_estimator(model: Any, share: Share) -> str | None:
    if not hasattr(model, "get_params"):
        return None
    steps = [step for step in getattr(model, "steps", ()) if hasattr(step[1], "get_params")]
    learned = dict(_learned(model))
    for name, step in steps:
        learned |= {f"{name}.{key}": value for key, value in _learned(step)}
    lines = [f"{type_name(model)}, {'fitted' if learned else 'not fitted'}"]
    if share == "schema":  # parameters can hold values too, as with an encoder's categories
        lines += [f"- step {name}: {type_name(step)}" for name, step in steps]
        return "\n".join(lines)
    rows = (f"- {name}: {_value(value)}" for name, value in learned.items())
    lines += [clip(safe_repr(model), 1000), listing(rows, len(learned), 2700, "\n")]
    return "\n".join(lines).rstrip()


def _learned(model: object) -> Iterator[tuple[str, object]]:
    for name, value in vars(model).items():
        # Timings differ on every run.
        if name.endswith("_") and not name.startswith("_") and "time" not in name:
            yield name, list(value) if name == "cv_results_" else value
    if hasattr(model, "tree_"):
        yield "feature_importances_", _read(model, "feature_importances_")


def _value(value: Any) -> str:
    if shape_of(value) and hasattr(value, "tolist") and value.size <= 50:
        return literal(value.tolist(), 500)
    return headline(value, "values") if shape_of(value) else literal(value, 200)
