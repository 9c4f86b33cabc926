"""Check what Python callers pass, before any of it reaches the kernel."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mixedwood.data.batches import VALUES_AT_ONCE, as_features, row_batches
from mixedwood.data.feature_names import find_layout
from mixedwood.data.segments import Segments, check_limits
from mixedwood.data.validation import MAX_TREES
from mixedwood.data.views import Layout, Views, columns_of_vectors, map_eigenvalues, to_vectors

# How features must lie in memory, in the words of scikit-learn's `check_array`.
LAYOUT: dict[str, Any] = {"dtype": np.float64, "order": "C", "force_writeable": True}
# Rows to predict may stay as they lie, since a copy would double their memory. They are converted batch by batch.
QUERY_LAYOUT: dict[str, Any] = {"dtype": (np.float64, np.float32)}
ONE_SUBJECT = ""


def as_names(values: Any, what: str, rows: int) -> tuple[np.ndarray, dict[str, Any]]:
    """One value a row, as text, and the caller's own value for each text."""
    values = np.asarray(values, object)
    if values.ndim == 0:  # a single value stands for every row
        values = np.full(rows, values.item(), object)
    if values.shape != (rows,):
        raise ValueError(f"{what} has shape {values.shape}, but X has {rows} rows.")
    codes, distinct = pd.factorize(values)
    if codes.min() < 0:
        raise ValueError(f"{what} is missing in row {codes.argmin()}.")
    originals = {str(value): value for value in distinct}
    if len(originals) < len(distinct):
        raise ValueError(f"{what} mixes numbers and text that read the same.")
    return np.array(list(originals))[codes], originals


def as_table(X: Any) -> tuple[Any, Layout]:
    """X as a table, and its feature sets: the covariances that it is, or those sets that its columns name."""
    if getattr(X, "ndim", 2) != 4:
        return X, find_layout(list(map(str, getattr(X, "columns", ()))))
    matrices = check_array(X, allow_nd=True, **QUERY_LAYOUT)
    cases, count, rows, columns = matrices.shape
    tolerance = 1e-6 * max(float(matrices.max()), -float(matrices.min()))
    table = np.empty((cases, count * rows * (rows + 1) // 2))
    for batch in row_batches(cases, matrices[0].size):
        some = as_features(matrices[batch])
        if rows != columns or np.abs(some - some.mT).max() > tolerance:
            raise ValueError(
                f"X has shape {matrices.shape}, so it should hold covariance matrices, which are symmetric."
            )
        with np.errstate(all="ignore"):
            table[batch] = to_vectors(map_eigenvalues(some, np.log)).reshape(len(some), -1)
    if not (is_sound := np.isfinite(table).all(axis=1)).all():
        raise ValueError(f"A covariance in row {is_sound.argmin()} of X is not positive definite. Shrink it first.")
    return table, {"covariance": columns_of_vectors(count, rows)}


def as_segments(views: Views, labels: np.ndarray, subjects: np.ndarray, blocks: Any = (), names: Any = ()) -> Segments:
    """Make segments of checked arrays. Any `names` are (features,), and the others are (cases,)."""
    rows, columns = views.features.shape
    counts = {"classes": len(np.unique(labels)), "subjects": len(np.unique(subjects))}
    check_limits("The data", rows=rows, features=columns, values=rows * columns, **counts)
    return Segments(views, np.asarray(names, str), subjects, labels, np.asarray(blocks, str))


def read_training(estimator: Any, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The features, and labels as positions in the `classes_` that this sets."""
    X, y = validate_data(estimator, X, y, **LAYOUT)
    check_classification_targets(y)
    estimator.classes_, labels = np.unique(y, return_inverse=True)
    check_limits("The data", rows=len(X), features=X.shape[1], values=X.size, classes=len(estimator.classes_))
    return X, labels


def _is_ready(estimator: Any, X: Any) -> bool:
    """Whether scikit-learn's checks would pass X as it is. They take longer than a forest does to predict a row."""
    return (
        type(X) is np.ndarray
        and X.dtype in QUERY_LAYOUT["dtype"]
        and X.shape[1:] == (getattr(estimator, "n_features_in_", None),)
        and not hasattr(estimator, "feature_names_in_")
        and 0 < X.size <= VALUES_AT_ONCE
        and bool(np.isfinite(X).all())
    )


def read_queries(estimator: Any, X: Any) -> np.ndarray:
    """The features to predict from, (cases, features), checked against those that the estimator was fitted on."""
    check_is_fitted(estimator)
    return X if _is_ready(estimator, X) else validate_data(estimator, X, reset=False, **QUERY_LAYOUT)


def as_forest_size(n_estimators: int) -> int:
    return int(check_scalar(n_estimators, "n_estimators", Integral, min_val=1, max_val=MAX_TREES))


def as_seed(random_state: Any) -> int:
    """A whole number is the seed itself, as in a study."""
    return int(random_state if isinstance(random_state, Integral) else check_random_state(random_state).randint(2**31))
