"""`tangent`: logistic regression on the subject's own covariances, in the tangent space at their mean."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.matrices import find_matrices
from mixedwood.data.splits import Split
from mixedwood.errors import InputError
from mixedwood.parallel.effort import Effort
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.split_by_split import SplitBySplit
from mixedwood.strategies.gaussian.linear import softmax
from mixedwood.strategies.gaussian.shares import decision_shares
from mixedwood.strategies.gaussian.tangent_space import TangentModel, tangent_effort


@dataclass(frozen=True, kw_only=True)
class Tangent(SplitBySplit):
    """The usual pipeline on pyRiemann (Barachant et al., IEEE TBME 59(4), 2012). It reads no other features."""

    name = "tangent"
    title = "tangent space"
    explanation = "logistic regression on the subject's own covariance matrices, in the tangent space at their mean"
    references = ("barachant2012",)
    version = 2

    def check_features(self, names: Sequence[str]) -> None:
        if not find_matrices(names).size:
            raise InputError(
                "`tangent` needs whole covariance matrices, and the features hold none. Set `features: covariance` "
                "under `data`, or use the table that such a study saved, with its columns' names and without `select`."
            )

    def learn(self, cohort: Cohort, split: Split) -> Arrays:
        if not cohort.matrix_columns.size:
            self.check_features(cohort.feature_names)
        cases = split.training_cases(cohort)
        shares = np.zeros(len(cohort.classes))
        if not len(cases):
            return {"shares": shares}
        present, counts = np.unique(cohort.labels[cases], return_counts=True)
        shares[present] = decision_shares(counts, cohort.balanced)
        return {"shares": shares} | TangentModel.of(cohort, cases).arrays()

    def apply(self, arrays: Arrays, features: np.ndarray) -> np.ndarray:
        shares = arrays["shares"]
        if not shares.any():  # with no cases, it guesses
            return np.ones((len(features), len(shares)))
        evidence = TangentModel.from_arrays(arrays).evidence(features)
        votes, is_present = np.zeros_like(evidence), shares > 0
        votes[:, is_present] = softmax(evidence[:, is_present] + np.log(shares[is_present]))
        return votes

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        return tangent_effort(cohort, splits)
