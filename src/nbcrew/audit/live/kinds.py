"""Tell tables and fitted models by their classes, without importing their libraries."""

from __future__ import annotations


def derives_from(value: object, package: str, *names: str) -> bool:
    return any(
        cls.__name__ in names and str(cls.__module__).partition(".")[0] == package
        for cls in type(value).__mro__
    )


def is_frame(value: object) -> bool:
    return (
        derives_from(value, "pandas", "DataFrame")
        or derives_from(value, "polars", "DataFrame")
        or derives_from(value, "pyarrow", "Table")
    )


def is_results(value: object) -> bool:
    return derives_from(value, "statsmodels", "ResultsWrapper", "Results")


def is_estimator(value: object) -> bool:
    """A fitted scikit-learn model or pipeline that predicts."""
    return (
        derives_from(value, "sklearn", "BaseEstimator")
        and not derives_from(value, "sklearn", "ClusterMixin", "OutlierMixin", "DensityMixin")
        and hasattr(value, "predict")
        and hasattr(value, "n_features_in_")
    )


def is_vector_or_matrix(value: object) -> bool:
    return derives_from(value, "pandas", "Series") or (
        derives_from(value, "numpy", "ndarray") and getattr(value, "ndim", 0) in (1, 2)
    )
