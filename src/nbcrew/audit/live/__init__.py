"""Checks of the tables and fitted models in a namespace. They run in the worker, on copies."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.util import find_spec
from typing import Any

from nbcrew.audit.live.kinds import is_estimator, is_frame, is_results, is_vector_or_matrix
from nbcrew.errors import ToolError, did_you_mean
from nbcrew.events import Finding

__all__ = ["candidates", "check_objects"]

_NEEDED = ("pandas", "scipy", "statsmodels")


def candidates(variables: Mapping[str, object]) -> list[str]:
    """The names worth copying to the worker. Imports nothing, and touches no object's data."""
    public = {name: value for name, value in variables.items() if not name.startswith("_")}
    # A scikit-learn model doesn't keep its data, so what it may have been fitted on goes too.
    with_arrays = any(map(is_estimator, public.values()))
    return [
        name
        for name, value in public.items()
        if is_frame(value)
        or is_results(value)
        or is_estimator(value)
        or (with_arrays and is_vector_or_matrix(value))
    ]


def check_objects(
    namespace: dict[str, object], targets: list[str] | None = None, sent: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """Check the objects in `targets`, or all. Each result holds the fields of a `Finding`.

    `sent` are the names that should have been copied here.
    """
    objects = {name: namespace[name] for name in candidates(namespace)}
    lost = [name for name in sent if name not in namespace]
    for name in targets or ():
        if name not in objects and name not in lost:
            close = did_you_mean(name, objects)
            raise ToolError(f"There is no table or fitted model {name!r}.{close}")
    findings = [
        Finding("not-checked", "note", f"`{name}` wasn't checked: the worker has no copy of it.")
        for name in lost
        if targets is None or name in targets
    ]
    if chosen := [name for name in objects if targets is None or name in targets]:
        findings += _survey(objects, chosen)
    return [asdict(finding) for finding in findings]


def _survey(objects: Mapping[str, object], chosen: Sequence[str]) -> list[Finding]:
    if missing := [package for package in _NEEDED if not find_spec(package)]:
        message = f"Tables and models weren't checked: {missing[0]} is missing."
        return [Finding("not-checked", "note", f"{message} Install nbcrew[audit].")]
    from nbcrew.audit.live.survey import survey

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # constant columns and perfect fits are expected here
        return survey(objects, chosen)
