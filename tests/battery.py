"""Simulated studies in ordinary designs, on noise and with a planted signal, from the cases to the verdict.

Every method and every splitter takes part as soon as its module exists. tests/evaluation/test_battery.py runs a quick
part, and benchmarks/battery.py the whole.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import samples
from scipy.signal import lfilter

from mixedwood.data.cohort import Cohort
from mixedwood.data.segments import Segments
from mixedwood.data.views import Views, columns_of_vectors
from mixedwood.errors import InputError
from mixedwood.evaluation.analyses.importance import Importance
from mixedwood.evaluation.analysis_tables import importance_table
from mixedwood.evaluation.assessment import Assessment
from mixedwood.evaluation.chance import constant_guess, permutation_table
from mixedwood.evaluation.cross_validation import cross_validate
from mixedwood.evaluation.design import Design
from mixedwood.evaluation.metrics import BALANCED_ERROR, HeldOut
from mixedwood.evaluation.splitters import SPLITTERS
from mixedwood.evaluation.statistics import LEVEL
from mixedwood.forest.task import Task
from mixedwood.report.text.subject_findings import find_subjects
from mixedwood.report.text.verdicts import verdict
from mixedwood.strategies.base.method import METHODS
from mixedwood.strategies.restrictions import make_method

TREES = 32
OPTIONS = {
    "custom": {"factory": "sklearn.naive_bayes:GaussianNB", "fit_to": "everyone"},
    "fixed": {"donors": ["s00"]},
    "ranked": {"max_donors": 3},
    "stepwise": {"max_donors": 1},
}
ALL_METHODS = {name: make_method({"strategy": name, **OPTIONS.get(name, {})}) for name in METHODS}
ON_VIEWS = "ensemble on every view"
ALL_METHODS[ON_VIEWS] = make_method({"strategy": "ensemble"})
ADAPTING = {f"{name}, adapting": {"strategy": name, "adapt": True} for name in METHODS if METHODS[name].can_adapt}
ALL_METHODS |= {name: make_method(options) for name, options in ADAPTING.items()}
POWERS = [f"{channel}_{hertz}Hz" for channel in ("C3", "O1") for hertz in range(8, 13)]
COVARIANCES = columns_of_vectors(1, 4)
EVERY_VIEW = {"covariance": 4 + columns_of_vectors(1, 2), "waveform": np.array([[0, 1], [7, 8]])}


@dataclass(frozen=True)
class Layout:
    """Each subject has one of the `kinds`, in turn: a list of blocks, each with its number of cases of each class."""

    kinds: list
    subjects: int = 8
    in_runs: bool = False  # a block's cases of one class follow each other
    block_drift: float = 0.0  # the spread of each block's offset
    class_drift: float = 0.0  # and of each class's within a block
    window: int = 1  # each case is the mean of so many samples, and the next case begins one sample later
    has_copies: bool = False  # the first block's cases come again in the second
    has_one_order: bool = False  # every block has its classes in the same order
    metric: str | None = None

    @property
    def flatters_single_cases(self):
        """Neighbours then tell a case's class, which the paper's jackknife counts as skill."""
        return bool(self.class_drift or self.block_drift)


PURE, LEANING = [(10, 0), (0, 10)] * 2, [(8, 2), (2, 8)] * 2
LAYOUTS = {
    "even blocks": Layout([[(5, 5)] * 4]),
    "one class a block": Layout([PURE]),
    "blocks of 8:2 and 2:8": Layout([LEANING]),
    "uneven blocks of one class": Layout(
        [[(12, 0), (0, 4), (3, 0), (0, 9), (7, 0)], [(5, 0), (0, 14), (9, 0), (0, 4)]]
    ),
    "uneven mixed blocks": Layout([[(14, 3), (2, 7), (4, 4), (0, 6)], [(3, 9), (12, 6), (5, 5)]]),
    "three classes": Layout([[(6, 0, 0), (0, 6, 0), (0, 0, 6)] * 2, [(8, 3, 1), (1, 8, 3), (3, 1, 8)]]),
    "two blocks": Layout([[(6, 6, 6)] * 2]),
    "drift, one class a block": Layout([[(5, 0), (0, 5)] * 3 + [(5, 0)]], block_drift=1.5),
    "drift, 8:2 and 2:8": Layout([LEANING], block_drift=1.5),
    "drift, one order of the classes": Layout([[(10, 10)] * 3], block_drift=1.5, has_one_order=True),
    "drift by trial": Layout([[(3, 3)] * 7], in_runs=True, class_drift=1.5),
    "drift by class, rows mixed": Layout([[(5, 5)] * 4], class_drift=1.5),
    "one in ten": Layout([[(18, 2), (17, 3), (19, 1)]]),
    "one in ten, by AUC": Layout([[(18, 2), (17, 3), (19, 1)]], metric="auc"),
    "people lean opposite ways": Layout([[(12, 3)] * 3, [(3, 12)] * 3]),
    "patients and controls": Layout([[(5, 0)] * 2, [(0, 5)] * 2], subjects=16),
    "few patients": Layout([[(4, 0)] * 2, [(0, 6)] * 2, [(7, 0)] * 2], subjects=21),
    "few patients, by AUC": Layout([[(4, 0)] * 2, [(0, 6)] * 2, [(7, 0)] * 2], subjects=21, metric="auc"),
    "one block a class": Layout([[(15, 0), (0, 15)]], block_drift=1.5),
    "overlapping windows": Layout([[(6, 6)] * 5], in_runs=True, window=4),
    "copied rows": Layout([[(5, 5)] * 4], has_copies=True),
    "three subjects": Layout([[(8, 8)] * 3], subjects=3),
    "one subject": Layout([[(10, 10)] * 3], subjects=1),
}


def _subject(layout, blocks, effects, rng):
    """Their features, labels and blocks."""
    arrange = np.sort if layout.in_runs else rng.permutation
    labels = []
    for counts in blocks:
        order = rng.permutation(len(counts))
        labels.append(order[arrange(np.repeat(np.arange(len(counts)), np.array(counts)[order]))])
    if layout.has_copies:
        labels[1] = labels[0]
    if layout.has_one_order:
        labels = [np.random.default_rng(0).permutation(np.sort(one)) for one in labels]
        labels = [np.append(np.zeros(6, int), np.delete(one, np.flatnonzero(one == 0)[:6])) for one in labels]
    block, labels = np.repeat(np.arange(len(blocks)), list(map(len, labels))), np.concatenate(labels)

    samples = rng.normal(size=(len(labels) + layout.window, len(POWERS)))
    values = lfilter(np.ones(layout.window), np.sqrt(layout.window), samples, axis=0)[layout.window :]
    values += layout.block_drift * rng.normal(size=(len(blocks), len(POWERS)))[block]
    values += layout.class_drift * rng.normal(size=(len(blocks), *effects.shape))[block, labels]
    values += 0.5 * rng.normal(size=len(POWERS)) + effects[labels]
    if layout.has_copies:
        values[block == 1] = values[block == 0]
    return values, labels, block


def simulate(layout, seed, signal=0.0):
    """The signal, in standard deviations of a case's noise and drift, lies in the channel O1."""
    rng, classes = np.random.default_rng(seed), len(layout.kinds[0][0])
    effects = np.zeros((classes, len(POWERS)))
    effects[:, 5:] = (
        signal * np.hypot(1, layout.block_drift + layout.class_drift) * np.eye(classes)[:, np.arange(5) % classes]
    )
    subjects = [_subject(layout, layout.kinds[one % len(layout.kinds)], effects, rng) for one in range(layout.subjects)]
    values, labels, blocks = (np.concatenate(part) for part in zip(*subjects, strict=True))
    owners = np.repeat(np.arange(layout.subjects), [len(own) for _, own, _ in subjects])
    times = np.arange(len(labels))[:, None] + [0.0, layout.window]
    texts = np.char.mod("s%02d", owners), labels.astype(str), blocks.astype(str)
    segments = Segments(Views(0.5 * values), np.array(POWERS), *texts, simulated=True, recordings=owners, times=times)
    return Cohort.of(segments, segments.classes)


def design_of(layout, hold_out, seed, signal=0.0):
    return Design.choose(simulate(layout, seed, signal), hold_out and SPLITTERS[hold_out](), layout.metric)


def hold_outs(layout):
    """Those that are not refused for this layout, and that promise to be at chance on its noise."""
    for name in SPLITTERS:
        try:
            design_of(layout, name, 0)
        except InputError:
            continue
        if not (name == "case" and layout.flatters_single_cases):
            yield name


def _task_for(method, task):
    """A method that needs another view gets the same numbers in that."""
    if method is ALL_METHODS[ON_VIEWS]:
        cohort = replace(task.cohort, views=Views(task.cohort.features, EVERY_VIEW))
        return Task(cohort, task.forest_size, task.seed)
    if method.views == ("features",):
        return task
    return Task(samples.with_views(task.cohort, method.views, COVARIANCES), task.forest_size, task.seed)


class Findings(NamedTuple):
    """What the report would say of one study."""

    off_chance: dict  # by method, its balanced error or ranking error less a guess's
    is_advised: bool  # some method is advised, kept or called a lead
    has_difference: bool  # the test of some pair of methods passes
    served: float  # the share of the subjects for whom some method is said to beat chance
    channels: set  # that are said to matter
    has_importance: bool  # the test of some group passes, whether or not the method beats chance


def accepts(design, method):
    try:
        method.check_splits(design.cohort, design.splits)
    except InputError:
        return False
    return design.splitter.suits(method)


def assess(design, methods, seed):
    task = Task(design.cohort, TREES, seed)
    held_out = {
        name: HeldOut.of([cross_validate(_task_for(method, task), method, design.splits)])
        for name, method in methods.items()
    }
    baseline = max(methods, key=lambda name: methods[name].is_baseline)
    seeds = {(name, TREES): [seed] for name in methods}
    found = Assessment(design, methods, baseline, seeds, lambda name, _: held_out[name], permutation_table({}, {}, 0))
    return task, held_out, found


def run_study(design, methods, seed, explained=None):
    """`explained` names the method whose importances are found."""
    methods = {name: method for name, method in methods.items() if accepts(design, method)}
    task, held_out, found = assess(design, methods, seed)
    ranking, advice = found.ranking, verdict(found.ranking, found.is_testable)
    people = find_subjects(found, advice.method)
    channels = passing = set()
    if explained in methods:
        results = Importance().run(_task_for(methods[explained], task), methods[explained], design.splitter)
        table = importance_table(results, design.splitter, ranking.beats_chance(explained))
        channels, passing = set(table["channel"][table["matters"]]), set(table["channel"][table["p_value"] < LEVEL])
    # A guess at random errs more than a constant one where classes are unequal. Other metrics have one chance level.
    metric = design.metric if design.metric.balanced else BALANCED_ERROR
    chance = constant_guess(
        design.predicted, held_out[ranking.baseline].fold, metric, design.splitter.leaves_own_cases
    ).overall
    return Findings(
        off_chance={name: found.scores[name, TREES][metric.name].overall[0] - chance for name in methods},
        is_advised=advice.is_advised,
        has_difference=any(test.p_value < LEVEL for test in ranking.tests.values()),
        served=len(people.served) / len(design.predicted.subjects),
        channels=channels,
        has_importance=bool(passing),
    )


def run_studies(layout, hold_out, methods, seeds, signal=0.0):
    """The methods take turns to have their importances found."""
    names = [name for name, method in methods.items() if accepts(design_of(layout, hold_out, 0), method)]
    return [
        run_study(design_of(layout, hold_out, seed, signal), methods, seed, names[seed % len(names)]) for seed in seeds
    ]
