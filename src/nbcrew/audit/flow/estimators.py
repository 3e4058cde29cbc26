"""Objects that are fitted: transformers, which leave a mark, and models, which are tested."""

from __future__ import annotations

import ast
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
    new_key,
    parts_of,
    sequence,
    table_of,
)

_BOTH = ("fit_transform", "fit_predict")
_FEATURES = ("X", "x", "data", "raw_documents", "exog", "generator", "texts")
_SCIKIT = ("sklearn.", "xgboost.", "lightgbm.", "catboost.")


def estimator_method(record: Record, model: Value, call: Call) -> Value | None:
    """What a method of scikit-learn's protocol returns; None if this is not one."""
    name, data = call.name, call.get(0, *_FEATURES)
    if name == "fit" and model.fit and (data is None or model.kind in known.ARRAY_MODELS):
        return model  # statsmodels was given its data with the model
    if name in known.IMPORTANCES and model.fit:
        return learned_by(model, name)
    if data is None:
        return None
    if name in known.RESAMPLES or (name == "sample" and model.fit):
        table = table_of(data).like()
        for part in parts_of(model):
            if known.OVERSAMPLERS.search(part.kind):
                table = copied(record, table, part.kind, _code_of(model))
        return sequence([table, table.like()])
    if name in known.FITS or name in _BOTH:
        _fit(record, model, table_of(data), call)
        return transform(model, flat(data)) if name in _BOTH else model
    if model.fit is None:
        model.fit = _earlier_fit(record, model)
    if model.fit is None:
        return None
    if name in known.TRANSFORMS and "subset" not in call.named:
        return transform(model, flat(data))
    if name in known.PREDICTIONS or name in known.SCORES:
        trial = _try(record, model.fit, flat(data), name in known.SCORES, call.node)
        return Value() if trial.scored else _predictions(flat(data), trial)
    return None


def forward(record: Record, network: Value, data: Value) -> Value:
    """A PyTorch module, called on a batch."""
    table = table_of(data)
    trial = Trial(record.cell, table.rows, table.marks)
    if network.fit:
        trial = _try(record, network.fit, table)
    trial.network = network
    return _predictions(table, trial)


def backward(record: Record, loss: Value) -> None:
    """The batches behind this loss were for training, not for a test."""
    for trial in (mark.trial for mark in loss.marks if mark.trial):
        if network := trial.network:
            if network.fit and trial in network.fit.trials:
                network.fit.trials.remove(trial)
            network.fit = Fit(network.kind, record.cell, trial.rows, trial.marks, True)
            record.fits.append(network.fit)


def feed(record: Record, fetched: Value, data: Value) -> Value:
    """A step of a TensorFlow 1 graph, which trains if it runs an optimizer."""
    table = flat(data)
    if any(part.maker == "minimize" for part in parts_of(fetched)):
        record.fits.append(Fit("Session", record.cell, table.rows, table.marks, True))
    elif record.fits and record.fits[-1].model == "Session":
        _try(record, record.fits[-1], table)
    return Value()


def hand_over(record: Record, call: Call) -> None:
    """A function that is given a model and rows presumably tries the one on the other."""
    fits = [value.fit for value in call.values if value.fit]
    tables = [value for value in call.values if value.rows and not value.series]
    for fit in fits:
        for table in tables:
            _try(record, fit, table, scored=bool(known.DISPLAYS.search(call.name)))


def fitted_attribute(record: Record, model: Value, name: str) -> Value:
    if name == "oob_score_" and (fit := model.fit):
        _try(record, fit, Value(whole(new_key())), scored=True)
    return model if name == "best_estimator_" else learned_by(model, name)


def transform(transformer: Value, table: Value) -> Value:
    return table.like(marks=bounded(table.marks | _lessons(transformer)))


def learned_by(model: Value, attribute: str) -> Value:
    """A fitted attribute, such as a scaler's `mean_` or a forest's importances."""
    if model.fit and attribute in known.IMPORTANCES and not _lessons(model):
        what = f"the choice of features by {model.fit.model}"
        return Value(marks=frozenset({Mark("learned", what, model.fit.cell, model.fit.rows, True)}))
    return Value(marks=_lessons(model))


def cross_validate(record: Record, call: Call, data: Value) -> Value:
    model = call.get(0, "estimator") or Value()
    name = "train" if call.name == "cv" else _family(model)  # XGBoost's `cv` tests its `train`
    node = call.node if call.args and call.name != "cv" else None
    _fit_folds(record, name, table_of(data), "validation", node)
    return Value()


def fit_directly(record: Record, call: Call, data: Value, supervised: bool = True) -> Value:
    """A model that one call makes and fits, as in statsmodels, XGBoost and LightGBM."""
    table = table_of(data)
    fit = Fit(call.name, record.cell, table.rows, table.marks, supervised, route=table.route)
    record.fits.append(fit)
    _validate(record, fit, call)
    return Value(maker=call.path, fit=fit)


def _fit(record: Record, model: Value, table: Value, call: Call) -> None:
    name = _family(model)
    supervised = call.get(1, "y", "Y", "validation_data") is not None
    supervised |= bool(known.PREDICTORS.search(name))
    # A detector ignores its targets, and an autoencoder's are its inputs.
    supervised &= name not in known.DETECTORS and call.get(1, "y") is not call.get(0, *_FEATURES)
    model.fit = Fit(name, record.cell, table.rows, table.marks, supervised, route=table.route)
    learns = _learns(model) and "Discriminant" not in name
    if call.name in _BOTH or learns or known.CLUSTERERS.search(name):
        return
    record.fits.append(model.fit)
    _validate(record, model.fit, call)
    if model.kind.endswith("SearchCV"):
        _fit_folds(record, name, table, "tuning")
    elif call.option("validation_split", 0) != 0:
        _fit_folds(record, name, table, "validation")
    elif model.maker.startswith(_SCIKIT) and len(call.args) == 2 and not call.named:
        model.fit.node = call.node


def _fit_folds(
    record: Record,
    name: str,
    table: Value,
    inner: Literal["validation", "tuning"],
    node: ast.Call | None = None,
) -> None:
    train, test = divide(table, Cut("split", new_key()))
    trial = Trial(record.cell, test.rows, test.marks, {test.rows}, inner, node)
    record.fits.append(Fit(name, record.cell, train.rows, train.marks, True, [trial]))


def _earlier_fit(record: Record, model: Value) -> Fit | None:
    """The fit behind an object that was not fitted itself."""
    if model.kind == "load_model":  # the best checkpoint of the last training
        return record.fits[-1] if record.fits else None
    if model.kind == "SelectFromModel":
        return next((part.fit for part in parts_of(model) if part.fit), None)
    return None


def _validate(record: Record, fit: Fit, call: Call) -> None:
    given = call.get(None, "validation_data", "eval_set", "evals", "valid_sets")
    if given is not None and given.constant is not None:
        sets = given.items or [given]
        if "validation_data" in call.named or ("eval_set" in call.named and sets[0].items is None):
            sets = [given]  # one pair of features and targets
        for each in sets:
            _try(record, fit, flat(each), scored=True)


def _try(
    record: Record, fit: Fit, table: Value, scored: bool = False, node: ast.Call | None = None
) -> Trial:
    rows = table.rows
    if table.route != fit.route and contains(fit.rows, rows):
        rows = whole(new_key())  # `archive["a"]` and `archive["b"]` were not columns after all
    trial = Trial(record.cell, rows, table.marks, {rows} if scored else set(), node=node)
    fit.trials.append(trial)
    return trial


def _predictions(table: Value, trial: Trial) -> Value:
    return Value(
        table.rows, frozenset({Mark("predicted", "", trial.cell, trial.rows, trial=trial)})
    )


def _lessons(transformer: Value) -> frozenset[Mark]:
    """What the steps that learn leave behind, in a transformer or anywhere inside a pipeline."""
    if (fit := transformer.fit) is None:
        return frozenset()
    names = {part.kind for part in parts_of(transformer) if _learns(part)}
    step = _code_of(transformer)
    return frozenset(
        Mark(
            "learned",
            name,
            fit.cell,
            fit.rows,
            bool(known.SUPERVISED_LEARNERS.search(name)),
            step=step,
        )
        for name in names
    )


def _learns(value: Value) -> bool:
    name, call = value.kind, value.made_by or Call("", [], {})
    if name.endswith("Imputer") and call.option("strategy") == "constant":
        return False
    if name == "CountVectorizer" and call.option("vocabulary") is not None:
        return False
    if name == "ImageDataGenerator":
        return any(call.option(option) is True for option in known.LEARNING_OPTIONS)
    return bool(known.LEARNERS.search(name) or known.SUPERVISED_LEARNERS.search(name))


def _family(model: Value) -> str:
    """The name of the model itself, inside any search or pipeline."""
    name = model.kind
    if name.endswith(("SearchCV", "ipeline")):
        inner = (part.kind for part in parts_of(model)[1:] if not _learns(part))
        name = next((kind for kind in inner if known.MODELS.search(kind)), name)
    return "Sequential" if known.NETWORKS.search(name) else name


def _code_of(step: Value) -> ast.Call | None:
    """The call that made a step, if it can go in a scikit-learn pipeline."""
    fits_in = step.maker.startswith(("sklearn.", "imblearn.", "category_encoders."))
    return step.made_by.node if step.made_by and fits_in else None
