"""Check what Python callers pass, before any of it reaches the kernel."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mixedwood.data.segments import Segments, check_limits

# How features must lie in memory, in the words of scikit-learn's `check_array`.
LAYOUT: dict[str, Any] = {"dtype": np.float64, "order": "C", "force_writeable": True}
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


def as_segments(
    features: np.ndarray, labels: np.ndarray, subjects: np.ndarray, blocks: Any = (), names: Any = ()
) -> Segments:
    """From checked arrays: `features` is (cases, features), any `names` are (features,), the others (cases,)."""
    rows, columns = features.shape
    counts = {"classes": len(np.unique(labels)), "subjects": len(np.unique(subjects))}
    check_limits("The data", rows=rows, features=columns, values=features.size, **counts)
    return Segments(features, np.asarray(names, str), subjects, labels, np.asarray(blocks, str))


def read_training(estimator: Any, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The features, and labels as positions in the `classes_` that this sets."""
    X, y = validate_data(estimator, X, y, **LAYOUT)
    check_classification_targets(y)
    estimator.classes_, labels = np.unique(y, return_inverse=True)
    check_limits("The data", rows=len(X), features=X.shape[1], values=X.size, classes=len(estimator.classes_))
    return X, labels


def read_queries(estimator: Any, X: Any) -> np.ndarray:
    """The features to predict from, (cases, features), checked against those that the estimator was fitted on."""
    check_is_fitted(estimator)
    return validate_data(estimator, X, reset=False, **LAYOUT)
