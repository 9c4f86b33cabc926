"""`tangent`: logistic regression on the subject's own covariances, in the tangent space at their mean."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.split_by_split import SplitBySplit
from mixedwood.strategies.common.shares import decision_shares
from mixedwood.strategies.common.tangent_space import TangentModel


@dataclass(frozen=True, kw_only=True)
class Tangent(SplitBySplit):
    """The usual pipeline on pyRiemann (Barachant et al., IEEE TBME 59(4), 2012)."""

    name = "tangent"
    title = "tangent space"
    explanation = "logistic regression on the subject's own covariance matrices, in the tangent space at their mean"
    references = ("barachant2012",)
    version = 2
    views = ("covariances",)

    def learn(self, cohort: Cohort, split: Split) -> Arrays:
        cases = split.training_cases(cohort)
        shares = np.zeros(len(cohort.classes))
        if not len(cases):
            return {"shares": shares}
        present, counts = np.unique(cohort.labels[cases], return_counts=True)
        shares[present] = decision_shares(counts, cohort.balanced)
        return {"shares": shares} | TangentModel.of(cohort, cases).arrays()

    def apply(self, arrays: Arrays, covariances: np.ndarray) -> np.ndarray:
        shares = arrays["shares"]
        if not shares.any():  # with no cases, it guesses
            return np.ones((len(covariances), len(shares)))
        evidence = TangentModel.from_arrays(arrays).evidence(covariances)
        votes, is_present = np.zeros_like(evidence), shares > 0
        votes[:, is_present] = softmax(evidence[:, is_present] + np.log(shares[is_present]), axis=1)
        return votes
