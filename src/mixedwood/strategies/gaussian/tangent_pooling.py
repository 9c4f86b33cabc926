"""The ensemble's part for covariances: a subject's own regression in tangent space, and one on the other subjects."""

from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.strategies.gaussian.tangent_space import Regression, TangentModel, TangentSpace, riemannian_mean

OTHERS_WEIGHT = 0.5  # of their regression's evidence, beside 1 for the subject's own


class Recentred(NamedTuple):
    """Every subject's cases, whitened by that subject's own mean. A subject's model may use only the others'."""

    vectors: np.ndarray  # (cases, entries)
    references: np.ndarray  # (subjects, matrices, rows, rows)

    @classmethod
    def of(cls, cohort: Cohort) -> "Recentred":
        vectors, references = [], []
        for subject in cohort.everyone:
            features = cohort.features[cohort.span(subject)]
            space = TangentSpace.at_mean_of(features, cohort.matrix_columns)
            vectors.append(space.vectors(features))
            references.append(space.reference)
        return cls(np.concatenate(vectors), np.array(references))


def _usual_reference(references: np.ndarray) -> np.ndarray:
    """The mean of (subjects, matrices, rows, rows) at their median size, which one subject's units cannot move."""
    log_sizes = np.linalg.slogdet(references).logabsdet / references.shape[-1]
    return riemannian_mean(references * np.exp(np.median(log_sizes, axis=0) - log_sizes)[..., None, None])


def fit_others(cohort: Cohort, recentred: Recentred, cases: np.ndarray) -> TangentModel:
    """From all the cases of some subjects. Its reference, the mean of theirs, serves one who has no cases."""
    subjects = np.unique(cohort.subject_of_case[cases])
    space = TangentSpace(cohort.matrix_columns, _usual_reference(recentred.references[subjects]))
    weights, offsets = Regression.of(recentred.vectors[cases], cohort.labels[cases], len(cohort.classes))
    return TangentModel(space, Regression(OTHERS_WEIGHT * weights, OTHERS_WEIGHT * offsets))


def adapt_tangent(others: TangentModel | None, cohort: Cohort, cases: np.ndarray) -> TangentModel | None:
    """For the subject with these training cases, if any. Both regressions are linear, so their sum is one."""
    if not len(cases):
        return others
    own = TangentModel.of(cohort, cases)
    if others is None:
        return own
    weights, offsets = own.regression
    return own._replace(regression=Regression(weights + others.regression.weights, offsets + others.regression.offsets))
