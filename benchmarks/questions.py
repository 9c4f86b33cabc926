"""A new person, calibration, and the level of the tests: what docs/accuracy.md quotes."""

import sys
from dataclasses import replace
from functools import partial
from itertools import combinations, product

import numpy as np
import pandas as pd
from cohorts import SUITE, gaussian, outcome_of, paper_shaped, public
from sklearn.ensemble import RandomForestClassifier
from timing import cores, figure, heading, row, seconds

from mixedwood.data.views import Views
from mixedwood.evaluation.analyses.calibration import Calibration, FewLabels
from mixedwood.evaluation.analyses.permutation import Permutation
from mixedwood.evaluation.chance import permutation_table
from mixedwood.evaluation.metrics import HeldOut
from mixedwood.evaluation.splitters.block import ByBlock
from mixedwood.evaluation.statistics import LEVEL, p_values_across_subjects
from mixedwood.forest.task import Task
from mixedwood.strategies.base.method import METHODS

COUNTS, TREES = [0, 1, 2, 4, 8], 300


def curve(cohort, name, seed, trees=TREES):
    results = Calibration(cases_per_class=COUNTS).run(Task(cohort, trees, seed), METHODS[name](), ByBlock())
    return pd.Series(np.sum(results["errors"], axis=1) / np.sum(results["cases"], axis=1), results["cases_per_class"])


def calibration():
    heading("Error by labelled cases a class", "Data", "individual, all", *(f"ensemble, {count}" for count in COUNTS))
    for title, file in SUITE.items():
        cohort = public(file)
        own, ensemble = (
            sum(curve(cohort, name, seed) for seed in (1, 2, 3)) / 3 for name in ("individual", "ensemble")
        )
        row(title, *(f"{error:.3f}" for error in [own["all"], *ensemble]))


def scikit_learns_curve(cohort, trees):
    splits = [split for count in COUNTS[1:] for split in FewLabels(ByBlock(), count, 1).splits(cohort)]
    for split in splits + ByBlock().splits(cohort):
        cases = split.training_cases(cohort)
        forest = RandomForestClassifier(trees).fit(cohort.features[cases], cohort.labels[cases])
        forest.predict(cohort.features[split.held_out_cases(cohort)])


def speed():
    heading(
        "One calibration curve, paper-shaped, 100 trees", "Forests", "Seconds", "Against scikit-learn's own forests"
    )
    cohort = paper_shaped()
    with cores(1):
        theirs = seconds(lambda: scikit_learns_curve(cohort, 100), 1)
        row("scikit-learn", figure(theirs), "")
        for name in ("individual", "blend", "ensemble"):
            ours = seconds(partial(curve, cohort, name, 1, 100))
            row(name, figure(ours), f"{figure(theirs / ours)}×")


def errors_by_subject(cohort, method, hold_out, seed):
    wrong = outcome_of(cohort, method, hold_out, 30, seed).predicted != cohort.labels
    return np.bincount(cohort.subject_of_case, wrong)


def on_noise(seed, hold_out):
    """Every method is at chance, though most learn from the others' cases."""
    cohort = gaussian(seed, subjects=10, cases=24, features=10, classes=2, shared=0, personal=0, drift=0)
    names = ["global", "hierarchical"] if hold_out == "subject" else ["individual", "global", "blend", "hierarchical"]
    return [errors_by_subject(cohort, METHODS[name](), hold_out, seed) for name in names]


def on_twins(seed, name):
    """One method on two sets of features with the same signal and independent noise."""
    cohort = gaussian(seed, subjects=10, cases=24, features=20, classes=2, shared=0, personal=0, drift=0)
    features = cohort.features + 0.4 * cohort.labels[:, None]
    halves = [replace(cohort, views=Views(half.copy())) for half in np.hsplit(features, 2)]
    return [errors_by_subject(half, METHODS[name](), "block", seed) for half in halves]


def false_claims(studies=1000):
    heading(f"Share of {studies} simulated studies that claim a difference", "Where none is", "Share")
    nulls = {f"Noise, by {kind}": partial(on_noise, hold_out=kind) for kind in ("block", "case", "subject")}
    nulls |= {f"{name} on twin features": partial(on_twins, name=name) for name in ("blend", "global", "hierarchical")}
    for title, errors_of in nulls.items():
        claims = []
        for seed in range(5000, 5000 + studies):  # the allowance for lending was settled on lower seeds
            differences = np.array([one - other for one, other in combinations(errors_of(seed), 2)])
            claims.append(p_values_across_subjects(differences.T).min() < LEVEL)
        row(title, f"{np.mean(claims):.3f}")


def blocks_of(design, seed):
    """Noise that drifts by block and class. A block holds one class, a run of each, or both in any order."""
    cohort = gaussian(seed, subjects=6, cases=48, features=10, classes=2, shared=0, personal=0, drift=0)
    place = np.arange(len(cohort.labels))
    stretch = place // (3 if design == "runs" else 6)
    drift = 1.5 * np.random.default_rng(seed).normal(size=(stretch.max() + 1, 10))[stretch]
    labels = cohort.labels if design == "mixed" else stretch % 2
    return replace(cohort, views=Views(cohort.features + drift), labels=labels, blocks=(place // 6).astype(str))


def false_signals(studies=200):
    columns = ["Cohort", "Subjects"]
    heading(f"Share of {studies} simulated studies of noise called above chance", "Blocks", "Method", *columns)
    for design, name in [*product(["one class", "runs", "mixed"], ["individual"]), ("one class", "hierarchical")]:
        found = []
        for seed in range(studies):
            cohort, method = blocks_of(design, seed), METHODS[name]()
            test, held_out = Permutation(seed=1), HeldOut.of([outcome_of(cohort, method, "block", 20, 1)])
            real = {name: test.results_of(cohort.subjects, [(cohort, held_out)])}
            shuffled = {name: {1: test.run(Task(cohort, 20, seed + 1), method, ByBlock())}}
            found.append(permutation_table(real, shuffled, 19)["p_value"] <= LEVEL)
        shares = map(np.mean, np.hsplit(np.array(found), [1]))
        row(design, name, *(f"{share:.3f}" for share in shares))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (calibration, speed, false_claims, false_signals)}
    for name in sys.argv[1:] or parts:
        parts[name]()
