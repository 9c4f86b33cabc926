"""Every method's error on seven real tables, held out by block, and the speed of the pooled ones."""

import sys

import numpy as np
import pandas as pd
from cells import in_new_process
from cohorts import SUITE, gaussian, outcome_of, paper_shaped, public
from scipy.stats import gmean
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from timing import cores, figure, heading, row, seconds

from mixedwood.data.cohort import Cohort
from mixedwood.data.segments import Segments
from mixedwood.evaluation.splitters.case import ByCase
from mixedwood.parallel.workers import threads
from mixedwood.strategies.base.method import METHODS

TREES, SEEDS = 300, range(1, 6)
BASELINES = ["individual", "ranked", "blend", "lda", "svm", "logistic", "pooled_lda"]
NAMES = [*BASELINES, "hierarchical", "ensemble"]


def measure(cohort, name):
    """The error and the Brier score, as means over the seeds."""
    method, truth = METHODS[name](), np.eye(len(cohort.classes))[cohort.labels]
    seeds = SEEDS if method.uses_seed else [0]
    outcomes = [outcome_of(cohort, method, "block", TREES, seed, threads(2)) for seed in seeds]
    error = np.mean([outcome.predicted != cohort.labels for outcome in outcomes])
    return error, np.mean([((outcome.votes - truth) ** 2).sum(axis=1) for outcome in outcomes])


def fours(cohort):
    """Up to three cohorts of four subjects each, taken in order."""
    names, classes = np.array(cohort.subjects)[cohort.subject_of_case], np.array(cohort.classes)
    for first in range(0, min(12, len(cohort.subjects) - 3), 4):
        cases = cohort.cases(range(first, first + 4))
        parts = names[cases], classes[cohort.labels[cases]], cohort.blocks[cases]
        yield Cohort.of(Segments(cohort.views.take(cases), np.empty(0, str), *parts), cohort.classes)


def on_the_suite(title, cohorts_of):
    cohorts = {table: list(cohorts_of(public(file))) for table, file in SUITE.items()}
    measured = {
        name: {table: tuple(np.mean([measure(one, name) for one in some], axis=0)) for table, some in cohorts.items()}
        for name in NAMES
    }
    errors = pd.DataFrame(measured).map(lambda pair: pair[0])
    briers = pd.DataFrame(measured).map(lambda pair: pair[1])
    rivals = {"F9": errors["ranked"], "lda": errors["lda"], "the best baseline": errors[BASELINES].min(axis=1)}
    heading(title, "Method", *SUITE, *(f"Against {name}" for name in rivals), "Brier")
    for name in NAMES:
        ratios = [f"{gmean(errors[name] / rival):.2f}" for rival in rivals.values()]
        row(name, *(f"{error:.3f}" for error in errors[name]), *ratios, f"{gmean(briers[name]):.3f}")


def plain_lda(cohort):
    for split in ByCase().splits(cohort):
        cases = split.training_cases(cohort)
        classifier = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
        classifier.fit(cohort.features[cases], cohort.labels[cases])
        classifier.predict(cohort.features[split.held_out_cases(cohort)])


def speed():
    heading("By case, on one core", "Data", "Method", "Seconds", "MB")
    paper, wide = paper_shaped(), gaussian(0, subjects=18, cases=38, features=6000, shared=0.05, personal=0.02)
    row("paper-shaped", "scikit-learn's LDA", figure(seconds(lambda: plain_lda(paper))), "")
    work = [("paper-shaped", paper, name) for name in ("hierarchical", "ranked", "ensemble")]
    work += [("6,000 features", wide, name) for name in ("hierarchical", "ensemble")]
    for title, cohort, name in work:
        taken, megabytes = in_new_process(cohort, METHODS[name](), "case", 2000)
        row(title, name, figure(taken), megabytes)


def accuracy():
    on_the_suite("Error by block", lambda cohort: [cohort])
    on_the_suite("The same, four subjects at a time", fours)


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "speed": cores(1)(speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
