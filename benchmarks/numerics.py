"""What each piece of our own numerics saves, beside the library call that could take its place.

Times are seconds on one core, without imports. The inputs are simulated noise.
"""

import numpy as np
from cohorts import gaussian, outcome_of
from pyriemann.geometry.covariance import covariances
from pyriemann.spatialfilters import CSP
from pyriemann.tangentspace import TangentSpace
from scipy.signal import butter, sosfiltfilt, welch
from sklearn.covariance import ledoit_wolf as library_ledoit_wolf
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits
from timing import cores, figure, heading, row, seconds

from mixedwood.evaluation.chance import SHUFFLES
from mixedwood.evaluation.metrics import AUC, HeldOut
from mixedwood.features.filters import ORDER, band_filter, zero_phase
from mixedwood.features.sets.band_power import BandPower
from mixedwood.features.sets.covariance import ledoit_wolf
from mixedwood.io.settings import Extraction
from mixedwood.strategies.common.covariance import shrunken_covariance
from mixedwood.strategies.common.tangent_space import balanced_regression, learn_tangent_space
from mixedwood.strategies.csp import common_patterns
from mixedwood.strategies.lda import Lda, dense_lda

RATE, LENGTH = 125, 375
RNG = np.random.default_rng(0)


def compare(what, given, ours, library):
    own, theirs = seconds(ours), seconds(library)
    row(what, given, figure(own), figure(theirs), f"{theirs / own:.1f}")


def features(channels, minutes):
    given, data = f"{minutes} min of {channels} channels", Extraction(channels=list(map(str, range(channels))))
    samples = RNG.normal(size=(channels, 60 * minutes * RATE))
    starts = np.arange(0, samples.shape[1], LENGTH)
    band_power, filters = BandPower(data), [band_filter(band, RATE) for band in data.bands]
    sections = [butter(ORDER, band, "bandpass", fs=RATE, output="sos") for band in data.bands]
    compare(
        "Welch, against SciPy",
        given,
        lambda: band_power.compute(samples, starts),
        lambda: [welch(some, RATE, nperseg=2 * RATE) for some in band_power.epochs(samples, starts)],
    )
    compare(
        "Four filters, against `sosfiltfilt`",
        given,
        lambda: [zero_phase(filters, batch) for batch in np.hsplit(samples, minutes // 6)],
        lambda: [sosfiltfilt(one, batch) for batch in np.hsplit(samples, minutes // 6) for one in sections],
    )
    compare(
        "Ledoit-Wolf in four bands, against pyRiemann",
        given,
        lambda: [ledoit_wolf(some) for _ in filters for some in band_power.epochs(samples, starts)],
        lambda: [covariances(some, "lwf") for _ in filters for some in band_power.epochs(samples, starts)],
    )


def prior(cases, width):
    residuals = RNG.normal(size=(cases, width))
    compare(
        "Whitening for a prior, against scikit-learn",
        f"{cases} cases of {width:,} features",
        lambda: shrunken_covariance(residuals, cases - 1, 0.15),
        lambda: np.linalg.eigh(library_ledoit_wolf(residuals, assume_centered=True)[0]),
    )


def pipelines(cases, channels=16):
    given, labels = f"{cases:,} cases of {channels} channels", np.arange(cases) % 2
    sources = RNG.normal(size=(cases, channels, LENGTH)) * np.exp(RNG.normal(0, 0.3, (cases, channels, 1)))
    matrices = ledoit_wolf(RNG.normal(size=(channels, channels)) @ sources)
    vectors, variances = learn_tangent_space(matrices[:, None])[1], RNG.normal(size=(cases, 4))
    compare(
        "Riemannian mean and tangent vectors, against pyRiemann",
        given,
        lambda: learn_tangent_space(matrices[:, None]),
        lambda: TangentSpace().fit_transform(matrices),
    )
    compare(
        "Logistic regression on those, against scikit-learn",
        given,
        lambda: balanced_regression(vectors, labels),
        lambda: LogisticRegression(class_weight="balanced", max_iter=1000).fit(vectors, labels),
    )
    compare(
        "Common spatial patterns, against pyRiemann",
        given,
        lambda: common_patterns(matrices[:, None], labels, 4),
        lambda: CSP(4).fit(matrices, labels),
    )
    compare(
        "LDA on four of those, against scikit-learn",
        given,
        lambda: dense_lda(variances, labels, np.full(2, 0.5)),
        lambda: LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(variances, labels),
    )


def auc():
    cohort = gaussian(0, classes=2)
    held_out = HeldOut.of([outcome_of(cohort, Lda(), "block", 0, 0)])
    labellings = RNG.integers(2, size=(SHUFFLES, len(cohort.labels)))
    folds = [np.flatnonzero(held_out.fold == fold) for fold in np.unique(held_out.fold)]
    compare(
        "One method's test by AUC, against scikit-learn",
        f"{len(folds)} folds, {SHUFFLES} shuffles",
        lambda: AUC.against(cohort, held_out.fold, AUC.credit(cohort, held_out), labellings),
        lambda: [
            roc_auc_score(labels[cases], held_out.votes[0, cases, 1])
            for labels in labellings
            for cases in folds
            if np.ptp(labels[cases])
        ],
    )


if __name__ == "__main__":
    heading("Our own numerics", "Step", "Input", "Seconds", "The library's", "Ratio")
    with cores(1), threadpool_limits(1):
        features(64, 60)
        features(8, 60)
        prior(600, 62)
        prior(600, 2080)
        pipelines(30)
        pipelines(7155)
        auc()
