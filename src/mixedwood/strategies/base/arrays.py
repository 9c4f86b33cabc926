"""A model as a file stores it: flat arrays by name. Users keep such files, so a name never changes its meaning."""

from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


def under(part: str, arrays: Arrays) -> Arrays:
    """The arrays of one part of a model, under that part's name."""
    return {f"{part}.{name}": array for name, array in arrays.items()}


def part_of(arrays: Arrays, part: str) -> Arrays:
    """The reverse of `under`. It is empty if the model has no such part."""
    return {name.removeprefix(f"{part}."): array for name, array in arrays.items() if name.startswith(f"{part}.")}


def linear_arrays(classifier: Any) -> Arrays:
    """The weights and offsets of one of scikit-learn's linear classifiers, which give two classes a single row."""
    weights, offsets = classifier.coef_, classifier.intercept_
    if len(weights) == 1:
        weights, offsets = np.vstack([np.zeros_like(weights), weights]), np.append(0, offsets)
    return {"weights": weights, "offsets": offsets}
