"""`ForestClassifier` beside its peers: fit, then predict other cases, on one core. Peers not installed are left out.

Words after it pick the rows whose names hold them, such as "× 5,000".
"""

import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import paper_shaped
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from timing import cores, figure, heading, row, seconds

from mixedwood import ForestClassifier

# No one counts out-of-bag votes, except randomForest, which cannot leave them out.
PYTHON = {
    "mixedwood": partial(ForestClassifier, oob_score=False),
    "scikit-learn": RandomForestClassifier,
}
with suppress(ImportError):
    from sklearnex.ensemble import RandomForestClassifier as OneDAL

    PYTHON["oneDAL"] = partial(OneDAL, n_jobs=1)
R = ["ranger", "randomForest"] if shutil.which("Rscript") else []


def eeg(cases):
    """Simulated. Some of one cohort's cases are fitted, and 677 others predicted."""
    cohort = paper_shaped(sizes=[76] * 18)
    order = np.random.default_rng(0).permutation(len(cohort.labels))
    return [(cohort.features[rows], cohort.labels[rows]) for rows in (order[:cases], order[-677:])]


def blobs(cases, features, classes=2, informative=12, levels=None):
    """Simulated. As many cases are predicted as are fitted, and 1,000 at least."""
    X, y = make_classification(
        cases + max(cases, 1000), features, n_informative=informative, n_classes=classes, class_sep=1.5, random_state=0
    )
    X = np.digitize(X, np.quantile(X, np.arange(1, levels) / levels)).astype(float) if levels else X
    return (X[:cases], y[:cases]), (X[cases:], y[cases:])


WORK = {
    "38 × 62": (eeg(38), 5000),
    "188 × 62": (eeg(188), 2000),
    "677 × 62": (eeg(677), 1000),
    "20,000 × 60": (blobs(20_000, 60), 100),
    "200 × 5,000": (blobs(200, 5000, informative=300), 500),
    "2,000 × 40, 11 classes": (blobs(2000, 40, classes=11), 300),
    "5,000 × 60, three values": (blobs(5000, 60, levels=3), 200),
}


def in_python(make, train, test, trees):
    accuracies = []

    def work():
        accuracies.append(np.mean(make(trees, random_state=len(accuracies)).fit(*train).predict(test[0]) == test[1]))

    make(2).fit(*train).predict(test[0])
    return seconds(work), np.mean(accuracies)


def in_r(package, train, test, trees):
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{name}.csv" for name in ("train", "test")]
        for file, (X, y) in zip(files, (train, test), strict=True):
            pd.DataFrame(np.column_stack([y, X])).to_csv(file, index=False)
        script = Path(__file__).with_name("peers.R")
        done = subprocess.run(["Rscript", script, package, *files, str(trees)], capture_output=True, text=True)
    return tuple(map(float, done.stdout.split()))


def main():
    heading("µs a tree (accuracy)", "Cases × features", "Trees", *PYTHON, *R, "Lead over the fastest peer")
    for name, (data, trees) in WORK.items():
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        results = [in_python(make, *data, trees) for make in PYTHON.values()] + [in_r(one, *data, trees) for one in R]
        cells = [f"{figure(1e6 * one[0] / trees)} ({one[1]:.3f})" if one else "not installed" for one in results]
        row(name, trees, *cells, f"{min(one[0] for one in results[1:] if one) / results[0][0]:.1f}×")


if __name__ == "__main__":
    with cores(1):
        main()
