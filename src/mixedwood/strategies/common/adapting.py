"""A restriction's `adapt`: its method learns from re-centred blocks, and follows the drift of each new one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split, leave_subject_out, other_groups
from mixedwood.data.views import Views
from mixedwood.errors import InputError, listing
from mixedwood.forest.task import Task
from mixedwood.parallel.costs import Effort
from mixedwood.parallel.workers import serial, share_batches
from mixedwood.strategies.base.arrays import Arrays, from_arrays, part_of, to_arrays, under
from mixedwood.strategies.base.method import METHODS, Arrival, Drift, Method, Model, Prediction, Wrapper
from mixedwood.strategies.common.drift import Habits, Reference, follow, mistaken_drift, recentre

VERSION = 1
GROUPS = 10  # beyond this many subjects, several share the model for a new person, and what is usual for the features
MOST_STICKY = 0.5  # Cohen's kappa between a case's class and the next one's; two classes in runs of four exceed it
# The drift that the classes may fake, over a block and at its end. These are root mean squares, as shares of the
# distance between two classes. Classes in a random order fake up to 0.15.
MOST_MISTAKEN, MOST_MISTAKEN_AT_END = 0.22, 0.17


def _blocks(cohort: Cohort, splits: Sequence[Split]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each held-out block, its labels in time order and the counts that its model expects. No splits mean all."""
    for split in splits or [leave_subject_out(cohort, subject) for subject in cohort.everyone]:
        lent = cohort.class_counts[list(other_groups(cohort, split.subject, GROUPS))].sum(axis=0)
        counts = lent + split.training_counts(cohort) if splits else cohort.class_counts.sum(axis=0)
        if not counts.any():
            raise InputError("`adapt` has no case to learn from in some fold.")
        cases = split.held_out_cases(cohort)
        for rows in Arrival.of(cohort, cases).in_blocks():
            yield cohort.labels[cases[rows]], counts


def _stickiness(blocks: Sequence[np.ndarray], shares: np.ndarray) -> float:
    """1 if the class never changes within these blocks of labels, and about 0 if its order is random."""
    changes = sum(np.count_nonzero(np.diff(labels)) for labels in blocks)
    by_luck = sum(len(labels) - 1 for labels in blocks) * (1 - shares @ shares)
    return 1 - changes / by_luck if changes and by_luck else 1


def _why_unfit(cohort: Cohort, splits: Sequence[Split], margin: float = 1) -> str:
    blocks = list(_blocks(cohort, splits))
    if all(len(labels) == 1 for labels, _ in blocks):
        return "each case is held out alone"
    mistaken = [mistaken_drift(labels, counts) for labels, counts in blocks]
    overall = np.sqrt(np.concatenate(mistaken).mean())
    at_end = np.sqrt(np.average([one[-1] for one in mistaken], weights=list(map(len, mistaken))))
    shares = cohort.class_counts.sum(axis=0) / len(cohort.labels)
    if margin * _stickiness([labels for labels, _ in blocks], shares) > MOST_STICKY:
        return "the classes come in long runs, or in blocks of one class"
    if margin * overall > MOST_MISTAKEN or margin * at_end > MOST_MISTAKEN_AT_END:
        return "blocks, or long stretches of them, have their classes in other shares than the training cases have"
    return ""


def surely_adapts(cohort: Cohort) -> bool:
    """Whether a study would accept `adapt`, even if it should lose a few of these cases."""
    return not _why_unfit(cohort, [], margin=1.1)


def _lent_cases(cohort: Cohort, subject: int) -> np.ndarray:
    return np.flatnonzero(np.isin(cohort.subject_of_case, other_groups(cohort, subject, GROUPS)))


def _each_recentred(cohort: Cohort) -> Cohort:
    """Each subject is re-centred by all their cases, so this may serve only other subjects' splits."""
    features = np.empty_like(cohort.features)
    for subject in cohort.everyone:
        own = cohort.take(cohort.cases([subject]))
        habits = Habits.of(own, own.cases([0]))
        features[cohort.span(subject)] = recentre(own, habits, habits.counts)[0].features
    return replace(cohort, views=replace(cohort.views, features=features))


def _with_reference(model: Model, reference: Reference) -> Model:
    return replace(model, arrays=model.arrays | under("drift", to_arrays(reference)))


def _population(lent: Arrays, habits: Habits) -> Arrays:
    return under("lent", lent) | under("habits", to_arrays(habits))


def _as_one_subject(cohort: Cohort) -> Cohort:
    return replace(cohort, starts=cohort.starts[[0, -1]], subjects=["everyone"])


class Adapting(Wrapper):
    """A subject's own cases are re-centred anew for each split, so the inner method is fitted through `fit_from`."""

    def __init__(self, inner: Method) -> None:
        super().__init__(inner)
        if not inner.can_adapt:
            able = listing(name for name, method in METHODS.items() if method.can_adapt)
            raise InputError(f"`adapt` goes with the strategies {able}.")
        self.adapts, self.needs_own_cases, self.borrows = True, False, True

    def check_splits(self, cohort: Cohort, splits: Sequence[Split]) -> None:
        if reason := _why_unfit(cohort, splits):
            raise InputError(
                f"`adapt` would take the signal for drift and remove it, since {reason}. It needs blocks in which "
                "the classes take turns, with a table's rows in the order of time. Leave it out."
            )

    def follow(self, model: Model, cases: Views, arrival: Arrival) -> Views:
        reference, features = from_arrays(Reference, part_of(model.arrays, "drift")), cases.features.copy()
        columns = np.arange(features.shape[1]) if model.columns is None else model.columns
        for rows in arrival.in_blocks():
            block, part = str(arrival.blocks[rows[0]]), np.ix_(rows, columns)
            drift = arrival.drifts.get(block, Drift())
            features[part], arrival.drifts[block] = follow(reference, features[part], drift)
        return replace(cases, features=features)

    def fit_newcomer(self, task: Task) -> Model:
        habits = Habits.of(task.cohort, task.cohort.cases(task.cohort.everyone))
        lenders, reference = recentre(task.cohort, habits, habits.counts)
        model = self.inner.fit_newcomer(task.of(lenders))
        if model is None:  # at one level, everyone's cases can stand in for the person's own
            model = self.inner.fit_from({}, task.of(_as_one_subject(lenders)))
        return _with_reference(model, reference)

    def learn_population(self, task: Task) -> Arrays:
        lent = self.inner.learn_population(task.changed(Adapting, _each_recentred))
        return _population(lent, Habits.of(task.cohort, task.cohort.cases(task.cohort.everyone)))

    def populations_for(self, task: Task, subjects: Sequence[int]) -> dict[int, Arrays]:
        cohort = task.cohort
        if len(cohort.subjects) == 1 or not subjects:
            return super().populations_for(task, subjects)
        lent = self.inner.populations_for(task.changed(Adapting, _each_recentred), subjects)
        habits = {group: Habits.of(cohort, _lent_cases(cohort, group)) for group in {one % GROUPS for one in subjects}}
        return {subject: _population(lent[subject], habits[subject % GROUPS]) for subject in subjects}

    def fit_from(self, population: Arrays, task: Task) -> Model:
        own = task.cohort
        if population:
            # A few cases of each class say little of how features are spread, and nothing of the classes' shares.
            habits = from_arrays(Habits, part_of(population, "habits"))
            own, reference = recentre(own, habits, habits.counts + own.class_counts[0])
        else:
            own, reference = recentre(own, Habits.of(own, own.cases([0])), own.class_counts[0])
        return _with_reference(self.inner.fit_from(part_of(population, "lent"), task.of(own)), reference)

    def _run_batch(self, shared: tuple[Task, dict[int, Arrays], bool], splits: Sequence[Split]) -> list:
        """The splits are of one subject and leave own cases, or else are of one group and leave none."""
        task, populations, keeps_models = shared
        cohort, first, results = task.cohort, splits[0], []
        if not first.has_own_cases(cohort):
            model = self.fit_newcomer(task.of(cohort.take(_lent_cases(cohort, first.subject))))
        for split in splits:
            if split.has_own_cases(cohort):
                model = self.fit_from(populations[split.subject], task.of(split.training_part(cohort)))
            results.append(
                model if keeps_models else self.prediction_of(model, self.held_out(model, cohort, split), serial)
            )
        return results

    def _run(self, task: Task, splits: Sequence[Split], keeps_models: bool) -> list:
        has_own_cases = [split.has_own_cases(task.cohort) for split in splits]
        subjects = sorted({split.subject for split in splits if split.has_own_cases(task.cohort)})
        shared = Task(task.cohort, task.forest_size, task.seed), self.populations_for(task, subjects), keeps_models
        batches = [
            (has_own, split.subject if has_own else split.subject % GROUPS)
            for split, has_own in zip(splits, has_own_cases, strict=True)
        ]
        return share_batches(task.workers, self._run_batch, shared, splits, batches)

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        return self._run(task, splits, keeps_models=False)

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        return self._run(task, splits, keeps_models=True)

    def on(self, views: Views) -> Method:
        return Adapting(self.inner.on(views))

    def versions(self) -> dict[str, int]:
        return self.inner.versions() | {"adapt_engine": VERSION}

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        groups = {split.subject % GROUPS: split for split in splits if not split.has_own_cases(cohort)}
        with_own_cases = [split for split in splits if split.has_own_cases(cohort)]
        effort = self.inner.effort(cohort, [*with_own_cases, *groups.values()])
        if groups:  # each has a fit of its own, to nearly all the cases
            effort += self.inner.effort(_as_one_subject(cohort), [Split.with_all_cases(0)]).repeated(len(groups))
        return effort + Effort(2e-8 * GROUPS * cohort.features.size, 8 * 6 * cohort.features.size)

    def options(self) -> dict[str, Any]:
        return self.inner.options() | {"adapt": True}

    def limits(self) -> list[str]:
        return [*self.inner.limits(), "adapting"]
