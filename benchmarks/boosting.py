"""A 24-round fit inside `AdaBoostSelector`, beside scikit-learn's AdaBoost, on one core. The tables are simulated."""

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
    selector, booster = AdaBoostSelector(n_rounds=24, n_repeats=100), AdaBoostClassifier(n_estimators=24)
    ours, theirs = seconds(lambda: selector.fit(X, y), 10) / 100, seconds(lambda: booster.fit(X, y))
    row(f"{len(X):,} × {X.shape[1]:,}", figure(1e3 * ours), figure(1e3 * theirs), f"{figure(theirs / ours)}×")


if __name__ == "__main__":
    heading("ms a fit", "Cases × features", "mixedwood", "scikit-learn", "Ratio")
    table = simulate_selection()
    AdaBoostSelector().fit(*noisy(20, 30))
    with cores(1):
        for data in [(table.features, table.labels), noisy(62, 2000), noisy(5000, 500)]:
            compare(*data)
