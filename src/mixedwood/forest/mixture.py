"""Forests that have kept their trees, weighted into one vote on new rows."""

from typing import NamedTuple

import numpy as np

from mixedwood.forest.ballots import poll_trees
from mixedwood.kernel.aligning import Scale, align
from mixedwood.kernel.growing import Trees
from mixedwood.kernel.ranks import rank_features
from mixedwood.parallel.workers import Workers, serial

ROWS_AT_ONCE = 4096
Forest = list[Trees]


class Mixture(NamedTuple):
    forests: dict[str, Forest]  # by name; subjects who use the same forest share its trees
    weights: dict[str, int]  # by the same names
    classes: int
    scale: Scale | None = None  # the subject's, if some of the forests see aligned features
    class_weights: dict[str, np.ndarray] = {}  # by name, what a vote for each class counts, if not 1

    def _poll_rows(self, features: np.ndarray) -> np.ndarray:
        if self.scale is not None:
            features = align(self.scale, features)  # this only adds columns, so plain forests can read it too
        queries, rows = rank_features(features), np.arange(len(features))
        votes = np.zeros((self.classes, len(rows)), float if self.class_weights else np.int64)
        for name, weight in self.weights.items():
            polled = np.int64(weight) * poll_trees(self.forests[name], queries, rows, self.classes)
            votes += polled * self.class_weights[name][:, None] if self.class_weights else polled
        return votes.T

    def votes(self, features: np.ndarray, workers: Workers = serial) -> np.ndarray:
        """(rows, classes), whole numbers unless classes have weights. `features` is a writable C array of float64."""
        jobs = [(features[first : first + ROWS_AT_ONCE],) for first in range(0, len(features), ROWS_AT_ONCE)]
        if len(jobs) == 1:
            return self._poll_rows(features)
        return np.concatenate(list(workers(Mixture._poll_rows, self, jobs)))
