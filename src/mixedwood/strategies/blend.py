"""The `blend` strategy: average over donors and α by their Brier scores, where a search would pick the best.

Donors' forests see each feature twice: as it is, and ranked within its subject. Half of the lent vote comes
from one forest on many subjects, which is steady, and half from the forests of single subjects, which can
favour those who resemble the recipient. docs/method.md has the reasons for the constants.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort, Group
from mixedwood.forest.forests import Forests, poll_trees
from mixedwood.forest.own_forests import Fold
from mixedwood.kernel.aligning import Scale, align, scale_of
from mixedwood.parallel.workers import Workers
from mixedwood.strategies import Blend, Strategy
from mixedwood.strategies.base.search import Search

ALPHAS = np.arange(11) / 10
ALPHA_SPREAD, DONOR_SPREAD = 1.0, 1.0  # a candidate's weight is exp(-its summed Brier score / spread)
ALPHA_PARTS, DONOR_PARTS = 100, 1000  # weights are rounded to whole parts, so that votes stay exact


def blends(strategy: Strategy, cohort: Cohort) -> bool:
    """A lone subject has nobody to blend with."""
    return isinstance(strategy, Blend) and len(cohort.subjects) > 1


def pooled_donors(cohort: Cohort, subject: int) -> Group:
    return tuple(one for one in cohort.everyone if (one - subject) % Blend.teams)


def aligned_forests(forests: Forests) -> Forests:
    """The forests of the same cohort, with every subject aligned on all their own cases."""
    cohort = forests.cohort
    parts = [(cohort.features[span], cohort.labels[span]) for span in map(cohort.span, cohort.everyone)]
    features = np.vstack([align(scale_of(values, labels), values) for values, labels in parts])
    return Forests(replace(cohort, features=features), forests.size, forests.seed)


def _weights(briers: np.ndarray, spread: float) -> np.ndarray:
    weights = np.exp((briers.min() - briers) / spread)
    return weights / weights.sum()


class Panel(NamedTuple):
    """Some folds of one subject. They share a scale and donors' weights, made without any case that they hold out."""

    subject: int
    folds: Sequence[Fold]
    known: np.ndarray  # (the subject's cases,) which of them those are made from
    scale: Scale


def _panels(cohort: Cohort, folds: Iterable[Fold]) -> Iterator[Panel]:
    for subject, group in groupby(folds, lambda fold: fold.subject):
        own, span = list(group), cohort.span(subject)
        features, labels = cohort.features[span], cohort.labels[span]
        count = min(len(own), Blend.most_panels(len(cohort.labels)))
        for members in (own[first::count] for first in range(count)):
            known = np.ones(len(labels), bool)
            known[np.concatenate([fold.held_out for fold in members])] = False
            yield Panel(subject, members, known, scale_of(features[known], labels[known]))


class Loan(NamedTuple):
    """What a panel borrows."""

    weights: dict[Group, int]  # of the aligned forests
    votes: np.ndarray  # (classes, the subject's cases) their weighted sum
    favourites: Group  # the donors who got at least an even share
    scale: Scale


class Blended(Search):
    """One fold's weights. `donors` are the favourites only, since every subject lends a little."""

    def __init__(self, fold: Fold, labels: np.ndarray, tie_order: np.ndarray, loan: Loan) -> None:
        super().__init__(fold, labels, tie_order, (np.empty(0, int), ALPHA_PARTS))
        self.weights, self.scale, parts = loan.weights, loan.scale, sum(loan.weights.values())
        own = self.split_votes()[0]
        voters = own.sum(axis=0)
        own, counted = own / np.maximum(voters, 1), voters > 0
        miss, step = (
            own - (labels == np.arange(len(own))[:, None]),
            (loan.votes / loan.votes[:, 0].sum() - own) * counted,
        )
        # The Brier score of own + α step, less that of own.
        briers = ALPHAS * (2 * (miss * step).sum() + ALPHAS * (step * step).sum())
        self.share = round((_weights(briers, ALPHA_SPREAD) * ALPHAS).sum() * ALPHA_PARTS)
        self.donors = loan.favourites if self.share else ()
        mixed = own + self.alpha * step + 1e-13 * tie_order
        self.inner_errors = int(np.count_nonzero((mixed.argmax(axis=0) != labels) & counted))
        self.own_votes, self.lent_votes = np.int64(parts) * self.own_votes, loan.votes[:, fold.held_out]


def _poll(shared: tuple[Forests, np.ndarray], group: Group, rows: np.ndarray) -> np.ndarray:
    lenders, queries = shared
    return poll_trees(lenders.trees(group), queries, rows, lenders.training.classes)


def _loan(lenders: Forests, panel: Panel, singles: np.ndarray, pooled: np.ndarray) -> Loan:
    """`singles`, (subjects, classes, cases), and `pooled` are votes on the panel's view of its subject."""
    cohort = lenders.cohort
    others = np.delete(cohort.everyone, panel.subject)
    truth = cohort.labels[cohort.span(panel.subject)] == np.arange(len(pooled))[:, None]
    briers = ((singles[others] / lenders.size - truth)[:, :, panel.known] ** 2).sum(axis=(1, 2))
    parts = np.rint(DONOR_PARTS * _weights(briers, DONOR_SPREAD)).astype(int)
    weights: dict[Group, int] = {
        (one,): part for one, part in zip(others.tolist(), parts.tolist(), strict=True) if part
    }
    group = pooled_donors(cohort, panel.subject)
    weights[group] = weights.get(group, 0) + int(parts.sum())
    votes = np.einsum("s,skc->kc", parts, singles[others]) + parts.sum() * pooled
    return Loan(weights, votes, tuple(others[parts >= parts.mean()].tolist()), panel.scale)


def blend(forests: Forests, lenders: Forests, folds: Sequence[Fold], workers: Workers) -> list[Blended]:
    """`lenders` are the `aligned_forests` of `forests`."""
    cohort = forests.cohort
    panels = list(_panels(cohort, folds))
    queries = np.vstack([align(panel.scale, cohort.features[cohort.span(panel.subject)]) for panel in panels])
    ends = np.cumsum([len(panel.known) for panel in panels])
    team = np.repeat([panel.subject % Blend.teams for panel in panels], np.diff(ends, prepend=0))
    pools = [(pooled_donors(cohort, one), np.flatnonzero(team == one)) for one in np.unique(team)]
    everything = np.arange(len(queries))
    polled = iter(workers(_poll, (lenders, queries), pools + [((one,), everything) for one in cohort.everyone]))
    # The last layer holds each row's pooled votes, and the others those of single subjects.
    votes = np.empty((len(cohort.subjects) + 1, len(cohort.classes), len(queries)), np.int32)
    for layer, rows in [*((-1, rows) for _, rows in pools), *((one, everything) for one in cohort.everyone)]:
        votes[layer][:, rows] = next(polled)
    blended: dict[int, Blended] = {}
    for panel, part in zip(panels, np.split(votes, ends[:-1], axis=2), strict=True):
        loan, span = _loan(lenders, panel, part[:-1], part[-1]), cohort.span(panel.subject)
        truth = cohort.labels[span], forests.tie_order[:, span].copy()
        blended |= {id(fold): Blended(fold, *truth, loan) for fold in panel.folds}
    return [blended[id(fold)] for fold in folds]
