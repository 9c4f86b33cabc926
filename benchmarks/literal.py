"""What the jackknife costs when written out on scikit-learn, with every fold growing all its forests.

A few folds are timed with TREES trees, and the time is scaled to all folds and to the forest size. Only growing
and polling are counted, and the other subjects' individual forests are taken as free.
"""

import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from timing import seconds

from mixedwood.strategies import Mixing
from mixedwood.strategies.base.search import Recipient

TREES = 100


def _donor_sets(cohort, strategy, subject, rng):
    """The sets that a fold tries. Which subjects they hold hardly changes the cost, so their order is random."""
    if not isinstance(strategy, Mixing):
        return
    others = {name: one for one, name in enumerate(cohort.subjects) if one != subject}
    proposals = strategy.propose(Recipient(others, lambda *_: rng.permutation(list(others.values())).tolist()))
    sets = next(proposals)
    while True:
        yield from filter(None, sets)
        try:
            sets = proposals.send(rng.random(len(sets)).tolist())
        except StopIteration:
            return


def _fold(cohort, strategy, hold_out, case, rng):
    subject = np.searchsorted(cohort.starts, case, "right") - 1
    own, X, y = cohort.cases([subject]), cohort.features, cohort.labels
    held_out = [case] if hold_out == "case" else own[cohort.blocks[own] == cohort.blocks[case]]
    training = np.setdiff1d(np.arange(len(y)) if strategy.pooled else own, held_out)
    sets = list(_donor_sets(cohort, strategy, subject, rng))
    with warnings.catch_warnings(action="ignore"):  # of cases that are never out of bag
        forest = RandomForestClassifier(TREES, oob_score=bool(sets)).fit(X[training], y[training])
    forest.predict_proba(X if strategy.needs_scores else X[held_out])
    for cases in map(cohort.cases, sets):
        RandomForestClassifier(TREES).fit(X[cases], y[cases]).predict_proba(X[own])


def seconds_a_tree(cohort, strategy, hold_out, enough=6):
    """For the whole cell. Folds are sampled until they have taken `enough` seconds."""
    rng, times = np.random.default_rng(0), []
    while sum(times) < enough:
        times.append(seconds(lambda: _fold(cohort, strategy, hold_out, rng.integers(len(cohort.labels)), rng), 1))
    blocks = sum(len(set(cohort.blocks[cohort.span(one)])) for one in cohort.everyone)
    return np.mean(times) / TREES * (len(cohort.labels) if hold_out == "case" else blocks)
