"""Objects that are fitted: transformers, which leave a mark, and models, which are tested."""

from __future__ import annotations

from typing import Literal

from nbcrew.audit.flow import vocabulary as known
from nbcrew.audit.flow.rows import Cut, contains, whole
from nbcrew.audit.flow.splits import copied, divide
from nbcrew.audit.flow.values import (
    Call,
    Fit,
    Mark,
    Record,
    Trial,
    Value,
    bounded,
    flat,
    in_column,
    new_key,
    sequence,
    table_of,
)

_BOTH = ("fit_transform", "fit_predict")
_FEATURES = ("X", "x", "data", "raw_documents", "exog", "generator")


def estimator_method(record: Record, model: Value, call: Call) -> Value | None:
    """What a method of scikit-learn's protocol returns; None if this is not one."""
    name, data = call.name, call.get(0, *_FEATURES)
    if name == "fit" and model.fit and (data is None or _name(model) in known.ARRAY_MODELS):
        return model  # statsmodels was given its data with the model
    if name in known.IMPORTANCES and model.fit:
        return learned_by(model, name)
    if data is None:
        return None
    if name in known.RESAMPLES:
        table = table_of(data).like()
        if known.OVERSAMPLERS.search(_name(model)):
            table = copied(record, table, _name(model))
        return sequence([table, table.like()])
    if name in known.FITS or name in _BOTH:
        _fit(record, model, table_of(data), call)
        return transform(model, flat(data)) if name in _BOTH else model
    if model.fit is None:
        return None
    if name in known.TRANSFORMS:
        return transform(model, flat(data))
    if name in known.PREDICTIONS or name in known.SCORES:
        trial = _try(record, model.fit, flat(data), scored=name in known.SCORES)
        mark = Mark("predicted", name, record.cell, trial.rows, trial=trial)
        return Value() if trial.scored else Value(flat(data).rows, frozenset({mark}))
    return None


def transform(transformer: Value, table: Value) -> Value:
    return table.like(marks=bounded(table.marks | _lessons(transformer)))


def learned_by(model: Value, attribute: str) -> Value:
    """A fitted attribute, such as a scaler's `mean_` or a forest's importances."""
    if model.fit and attribute in known.IMPORTANCES and not _lessons(model):
        what = f"the choice of features by {model.fit.model}"
        return Value(marks=frozenset({Mark("learned", what, model.fit.cell, model.fit.rows, True)}))
    return Value(marks=_lessons(model))


def cross_validate(record: Record, model: Value, data: Value) -> Value:
    _fit_folds(record, _name(model), table_of(data), "validation")
    return Value()


def fit_directly(record: Record, call: Call, data: Value, supervised: bool = True) -> Value:
    """A model that one call makes and fits, as in statsmodels, XGBoost and LightGBM."""
    table = table_of(data)
    fit = Fit(call.name, record.cell, table.rows, table.marks, supervised, route=table.route)
    record.fits.append(fit)
    _validate(record, fit, call)
    return Value(maker=call.path, fit=fit)


def _fit(record: Record, model: Value, table: Value, call: Call) -> None:
    name = _name(model)
    supervised = call.get(1, "y", "Y", "validation_data") is not None
    model.fit = Fit(name, record.cell, table.rows, table.marks, supervised, route=table.route)
    if call.name in _BOTH or (_learns(name) and "Discriminant" not in name):
        return
    record.fits.append(model.fit)
    _validate(record, model.fit, call)
    if name.endswith("SearchCV"):
        _fit_folds(record, name, table, "tuning")
    elif call.option("validation_split", 0) != 0:
        _fit_folds(record, name, table, "validation")


def _fit_folds(
    record: Record, name: str, table: Value, inner: Literal["validation", "tuning"]
) -> None:
    train, test = divide(table, Cut("split", new_key()))
    trial = Trial(record.cell, test.rows, test.marks, True, inner)
    record.fits.append(Fit(name, record.cell, train.rows, train.marks, True, [trial]))


def _validate(record: Record, fit: Fit, call: Call) -> None:
    given = call.get(None, "validation_data", "eval_set", "evals", "valid_sets")
    if given is not None:
        several = given.items and "validation_data" not in call.named
        _try(record, fit, flat(given.items[-1] if several and given.items else given), scored=True)


def _try(record: Record, fit: Fit, table: Value, scored: bool) -> Trial:
    rows = table.rows
    if table.route != fit.route and contains(fit.rows, rows):
        rows = whole(new_key())  # `archive["a"]` and `archive["b"]` were not columns after all
    fit.trials.append(trial := Trial(record.cell, rows, table.marks, scored))
    return trial


def _lessons(transformer: Value) -> frozenset[Mark]:
    if (fit := transformer.fit) is None:
        return frozenset()
    marks = (
        Mark("learned", name, fit.cell, fit.rows, bool(known.SUPERVISED_LEARNERS.search(name)))
        for name in _learners(transformer)
    )
    return in_column(marks, None)


def _learners(transformer: Value) -> set[str]:
    """The steps that learn, in a transformer or anywhere inside a pipeline."""
    found, seen, waiting = set(), {transformer}, [transformer]
    while waiting:
        value = waiting.pop()
        name = _name(value)
        if not _learns(name):
            inside = [item for item in (*value.arguments, *(value.items or ())) if item not in seen]
            seen.update(inside)
            waiting += inside
        elif not (name.endswith("Imputer") and any(a.text == "constant" for a in value.arguments)):
            found.add(name)
    return found


def _learns(name: str) -> bool:
    return bool(known.LEARNERS.search(name) or known.SUPERVISED_LEARNERS.search(name))


def _name(model: Value) -> str:
    return model.maker.rpartition(".")[2]
