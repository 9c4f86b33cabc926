"""A 24-round fit inside `AdaBoostSelector`, beside scikit-learn's AdaBoost, on one core. The tables are simulated."""

from functools import partial

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from timing import cores, figure, heading, row, seconds

from mixedwood import AdaBoostSelector
from mixedwood.simulate import simulate_selection


def noisy(cases, features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(cases, features))
    return X, X[:, :6].sum(axis=1) + 2 * rng.normal(size=cases) > 0


def compare(X, y):
    theirs = seconds(lambda: AdaBoostClassifier(n_estimators=24).fit(X, y))
    cells = []
    for repeats in (1, 100):
        ours = seconds(partial(AdaBoostSelector(n_rounds=24, n_repeats=repeats).fit, X, y), 10) / repeats
        cells.append(f"{figure(1e3 * ours)} ({figure(theirs / ours)}×)")
    row(f"{len(X):,} × {X.shape[1]:,}", figure(1e3 * theirs), *cells)


if __name__ == "__main__":
    heading("ms a fit", "Cases × features", "scikit-learn", "A single fit", "Each of 100 fits")
    table = simulate_selection()
    AdaBoostSelector().fit(*noisy(20, 30))
    with cores(1):
        for data in [(table.features, table.labels), noisy(62, 2000), noisy(5000, 500)]:
            compare(*data)
