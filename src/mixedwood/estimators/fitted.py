"""A method with its model for each subject."""

from dataclasses import dataclass, field, replace

import numpy as np

from mixedwood.data.batches import as_features, row_batches
from mixedwood.data.cohort import Cohort
from mixedwood.data.groups import group_rows
from mixedwood.data.segments import Segments, check_limits
from mixedwood.data.splits import Split
from mixedwood.data.views import Epochs, Layout, Views
from mixedwood.errors import InputError, listing
from mixedwood.forest.forests import Forests
from mixedwood.forest.task import Task
from mixedwood.parallel.workers import Workers, serial
from mixedwood.strategies.base.arrays import Arrays
from mixedwood.strategies.base.method import Arrival, Drift, Method, Model

Drifts = dict[str, dict[str, Drift]]  # by subject and block


def _with_subject(cohort: Cohort, new: Cohort) -> Cohort:
    """The cases of `new`, which has one subject, take the place of any that they had."""
    old_names = np.array(cohort.subjects)[cohort.subject_of_case]
    stays = np.flatnonzero(old_names != new.subjects[0])
    names = np.append(old_names[stays], np.full(len(new.labels), new.subjects[0]))
    check_limits("The model", rows=len(names), subjects=len(set(names)))
    views = Views(np.vstack([cohort.features[stays], new.features]), cohort.views.layout)
    if new.views.epochs and cohort.views.epochs:
        samples = np.concatenate([cohort.view("epochs", stays), new.views.read("epochs")])
        views = replace(views, epochs=new.views.epochs.holding(samples))
    classes = np.array(cohort.classes)[np.append(cohort.labels[stays], new.labels)]
    all_blocks = np.append(cohort.blocks[stays], new.blocks) if len(cohort.blocks) else cohort.blocks
    return Cohort.of(Segments(views, np.empty(0, str), names, classes, all_blocks), cohort.classes, cohort.balanced)


@dataclass
class FittedMethod:
    method: Method
    classes: list[str]
    seed: int
    layout: Layout  # of new rows of features
    models: dict[str, Model] = field(default_factory=dict)  # by subject
    newcomer: Model | None = None  # for anyone else
    # What it takes to add a subject. They borrow from the `population`, or else from the cases that `forests` holds.
    forest_size: int = 0
    balanced: bool = False
    population: Arrays = field(default_factory=dict)
    forests: Forests | None = None

    @classmethod
    def fit(cls, task: Task, method: Method, with_newcomer: bool = True, keeps_cases: bool = True) -> FittedMethod:
        """Each subject's model is made as a jackknife's split would make it, with nothing held out."""
        cohort = task.cohort
        method.views_read(cohort.views)
        method.check_splits(cohort, [])
        models = method.fit(task, [Split.with_all_cases(subject) for subject in cohort.everyone])
        by_name = dict(zip(cohort.subjects, models, strict=True))
        newcomer = method.fit_newcomer(task) if with_newcomer else None
        fitted = cls(method, cohort.classes, task.seed, cohort.views.layout, by_name, newcomer, task.forest_size)
        fitted.balanced, fitted.population = cohort.balanced, method.learn_population(task)
        if keeps_cases and fitted.needs_cases:
            fitted.forests = task.forests
        return fitted

    @property
    def needs_cases(self) -> bool:
        """Whether adding a subject takes the cases of the others."""
        return self.method.borrows and not self.population

    def add_subject(self, name: str, cases: Views, labels: np.ndarray, blocks: np.ndarray, workers: Workers) -> None:
        """Fit this one subject's model, anew if they have one. `labels` are positions among the classes."""
        cases = replace(cases, layout=self.layout)
        self.method.views_read(cases)
        segments = Segments(cases, np.empty(0, str), np.full(len(labels), name), np.array(self.classes)[labels], blocks)
        own = replace(Cohort.of(segments, self.classes, self.balanced), is_part_of_blocks=True)
        if self.forests and self.needs_cases:  # files up to format 4 hold the cases in place of the population
            self.population = self.method.learn_population(
                Task(self.forests.cohort, self.forest_size, self.seed, workers)
            )
        if not self.needs_cases:
            self.models[name] = self.method.fit_from(self.population, Task(own, self.forest_size, self.seed, workers))
            self.forests = None
        elif self.forests:
            cohort = _with_subject(self.forests.cohort, own)
            kept = {forest: trees for forest, trees in self.forests.kept.items() if name not in forest.subjects}
            task = Task(cohort, self.forest_size, self.seed, workers, Forests(cohort, kept))
            [self.models[name]] = self.method.fit(task, [Split.with_all_cases(cohort.subjects.index(name))])
            self.forests = task.forests
        else:
            raise InputError(
                "The model was saved without its training cases, which its method needs to add somebody. Fit it again "
                "with --keep-cases."
            )

    def unknown_subjects(self, subjects: np.ndarray) -> list[str]:
        return [name for name in np.unique(subjects).tolist() if name not in self.models]

    def _batch_votes(self, cases: Views, model: Model, arrival: Arrival) -> np.ndarray:
        """The votes on those rows of `cases` that are the places of the `arrival`."""
        batch = cases.take(arrival.places)
        batch = replace(batch, features=as_features(batch.features))
        return self.method.votes_of(model, self.method.follow(model, batch, arrival), serial)

    def votes(
        self,
        features: np.ndarray,
        subjects: np.ndarray,
        workers: Workers,
        epochs: Epochs | None = None,
        blocks: np.ndarray | None = None,
        drifts: Drifts | None = None,
    ) -> np.ndarray:
        """(rows, classes). `subjects` and any `blocks` have each row's.

        A method that adapts takes the rows to be in time order. It goes on from any `drifts`, and keeps them current.
        """
        blocks = np.full(len(features), "") if blocks is None else blocks
        cases, jobs = Views(features, self.layout, epochs), []
        for rows in group_rows(subjects):
            name = str(subjects[rows[0]])
            model = self.models.get(name, self.newcomer)
            if model is None:
                unknown = listing(self.unknown_subjects(subjects))
                raise InputError(f"The model does not know the subject {unknown}. It has {listing(self.models)}.")
            own_drifts = {} if drifts is None else drifts.setdefault(name, {})
            for batch in row_batches(len(rows), sum(cases.sizes.values())):
                jobs.append((model, Arrival(blocks[rows[batch]], rows[batch], own_drifts)))
        # Drift is followed from one batch to the next, and a user's own classifier may not be safe in threads.
        if len(jobs) == 1 or self.method.adapts or any(model.estimator is not None for model, _ in jobs):
            workers = serial
        # Whole numbers of votes stay below 2**53, so these floats are exact.
        votes = np.empty((len(features), len(self.classes)))
        for (_, arrival), batch_votes in zip(jobs, workers(self._batch_votes, cases, jobs), strict=True):
            votes[arrival.places] = batch_votes
        return votes
