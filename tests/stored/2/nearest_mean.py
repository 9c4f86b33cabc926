"""`nearest_mean`: the class whose mean, among the subject's own cases, is nearest."""

from dataclasses import dataclass

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.split_by_split import SplitBySplit


@dataclass(frozen=True, kw_only=True)
class NearestMean(SplitBySplit):
    name = "nearest_mean"
    title = "nearest mean"
    explanation = "the class whose mean, among the subject's own cases, is nearest"
    version = 1

    def learn(self, cohort: Cohort, split: Split) -> Arrays:
        cases = split.training_cases(cohort)
        features, labels = cohort.features[cases], cohort.labels[cases]
        means = np.full((len(cohort.classes), features.shape[1]), np.inf)  # a class with no case is far away
        for label in np.unique(labels):
            means[label] = features[labels == label].mean(axis=0)
        return {"means": means}

    def apply(self, arrays: Arrays, features: np.ndarray) -> np.ndarray:
        distances = np.linalg.norm(features[:, None] - arrays["means"], axis=2)
        return (distances == distances.min(axis=1, keepdims=True)).astype(float)
