"""`logistic`: logistic regression with a ridge penalty, on the subject's own cases."""

from dataclasses import dataclass

import numpy as np

from mixedwood.strategies.base.arrays import Arrays, linear_arrays
from mixedwood.strategies.common.baseline import Baseline, weights_for_shares


@dataclass(frozen=True, kw_only=True)
class Logistic(Baseline):
    name = "logistic"
    title = "logistic regression"
    explanation = "logistic regression with a ridge penalty (C = 1), fitted to the subject's own cases"
    references = ("pedregosa2011",)
    version = 2

    def train(self, values: np.ndarray, labels: np.ndarray, shares: np.ndarray) -> Arrays:
        from sklearn.linear_model import LogisticRegression

        classifier = LogisticRegression(class_weight=weights_for_shares(labels, shares), max_iter=1000)
        return linear_arrays(classifier.fit(values, labels))
