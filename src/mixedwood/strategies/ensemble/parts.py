"""The ensemble's parts, behind one interface: Gaussian discriminants, the own forest, and tangent space."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort, Group
from mixedwood.data.splits import Split, deal_cases, leave_blocks_out, leave_parts_out
from mixedwood.data.views import ViewName, Views
from mixedwood.forest.task import Task
from mixedwood.parallel.costs import Effort
from mixedwood.parallel.workers import Workers, serial, share_batches
from mixedwood.strategies.base.arrays import Arrays, part_of, under
from mixedwood.strategies.base.costs import Work, fitting_effort
from mixedwood.strategies.base.method import Model
from mixedwood.strategies.base.split_by_split import PartialPooling
from mixedwood.strategies.common.tangent_space import TangentModel, fit_regression, riemannian_mean, tangent_vectors
from mixedwood.strategies.gaussian.linear import LinearModel, linear_model, update
from mixedwood.strategies.gaussian.prior import Prior, fit_prior
from mixedwood.strategies.gaussian.quadratic import QuadraticModel, Shapes, fit_shapes, quadratic_model
from mixedwood.strategies.individual import Individual

INNER_SPLITS = 5  # of each subject, for the discriminants
VOTE_FLOOR = 0.05  # so that a forest cannot veto a class
LENDERS_WEIGHT = 0.5  # of their regression in tangent space, beside 1 for the subject's own
# By the name of a term in weighing.py, log likelihoods of shape (cases, classes), up to a constant for each case.
Evidence = dict[str, np.ndarray]


def joined(of_parts: Iterable[Evidence]) -> Evidence:
    return {term: values for evidence in of_parts for term, values in evidence.items()}


class InnerFold(NamedTuple):
    """Some subjects, who stand in for the one to be predicted while the weights are learnt."""

    subjects: Group
    lenders: Group  # neither they nor the one to be predicted


# By fold and subject, the evidence on all of that subject's cases, each from while it was held out.
InnerEvidence = dict[tuple[InnerFold, int], Evidence]


class Part(ABC):
    """It is like a method, but its votes are evidence. Where it has nothing to go by, it gives no term."""

    view: ClassVar[ViewName] = "features"
    work: ClassVar[Work]

    @abstractmethod
    def predict(self, task: Task, splits: Sequence[Split]) -> list[Evidence]: ...

    @abstractmethod
    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        """No two parts may give their arrays the same name."""

    @abstractmethod
    def fit_newcomer(self, task: Task) -> Model: ...

    @abstractmethod
    def votes(self, model: Model, cases: Views, workers: Workers) -> Evidence:
        """The evidence on these cases. `model` may have the other parts' arrays too."""

    def cross_validate(self, task: Task, folds: Sequence[InnerFold]) -> InnerEvidence:
        """A term with a fixed weight needs none."""
        return {}

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        return fitting_effort(cohort, splits, self.view, self.work)


class PooledPart(PartialPooling, Part):
    """It draws nothing at random, so its evidence serves every forest size and seed."""

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Evidence]:
        key = self, *(split.key for split in splits)
        return task.cached(key, lambda: self._run(task, splits, keeps_models=False))


def _subjects_of(folds: Sequence[InnerFold]) -> list[int]:
    return sorted({subject for fold in folds for subject in fold.subjects})


def _inner_splits(cohort: Cohort, subject: int) -> list[Split]:
    if cohort.has_blocks:
        return leave_blocks_out(cohort, subject, INNER_SPLITS)
    return deal_cases(cohort, subject, np.arange(cohort.sizes[subject]), INNER_SPLITS)


class Discriminants(PooledPart):
    """The hierarchical model, linear and quadratic. It also says how common the classes are."""

    work = Work(own=0.5, prior=5)

    def learn_from(self, cohort: Cohort, prepared: None, cases: np.ndarray) -> tuple[Prior, Shapes]:
        prior, screened = fit_prior(cohort, cases)
        return prior, fit_shapes(prior, screened, cohort.labels[cases], cohort.subject_of_case[cases])

    def adapt(self, cohort: Cohort, population: tuple[Prior, Shapes] | None, cases: np.ndarray) -> Arrays:
        prior, shapes = population or self.learn_from(cohort, None, cases)
        posterior = update(prior, cohort, cases)
        quadratic = quadratic_model(prior, shapes, posterior, cohort.labels[cases])
        return under("linear", linear_model(prior, posterior).arrays()) | under("quadratic", quadratic.arrays())

    def votes(self, model: Model, cases: Views, workers: Workers) -> Evidence:
        linear = LinearModel.from_arrays(part_of(model.arrays, "linear"))
        return {
            "linear": linear.evidence(cases.features),
            "quadratic": QuadraticModel.from_arrays(part_of(model.arrays, "quadratic")).evidence(cases.features),
            "shares": linear.log_shares[None].repeat(len(cases.features), axis=0),
        }

    def _held_out(self, cohort: Cohort, population: tuple[Prior, Shapes], splits: list[Split]) -> Evidence:
        by_split = []
        for split in splits:
            model = Model(self.adapt(cohort, population, split.training_cases(cohort)))
            by_split.append(self.votes(model, cohort.views.take(split.held_out_cases(cohort)), serial))
        return _in_order_of_cases(splits, by_split)

    def _validate(self, shared: tuple[Cohort, dict], pairs: Sequence[tuple[InnerFold, int]]) -> list[Evidence]:
        """The pairs are those of one fold with each of its subjects."""
        (cohort, splits_of), (fold, _) = shared, pairs[0]
        population = self.learn_from(cohort, None, cohort.cases(fold.lenders))
        return [self._held_out(cohort, population, splits_of[subject]) for _, subject in pairs]

    def cross_validate(self, task: Task, folds: Sequence[InnerFold]) -> InnerEvidence:
        def compute() -> InnerEvidence:
            pairs = [(fold, subject) for fold in folds for subject in fold.subjects]
            shared = task.cohort, {subject: _inner_splits(task.cohort, subject) for subject in _subjects_of(folds)}
            evidence = share_batches(task.workers, self._validate, shared, pairs, [fold for fold, _ in pairs])
            return dict(zip(pairs, evidence, strict=True))

        return task.cached((self, *folds), compute)


def _in_order_of_cases(splits: Sequence[Split], by_split: Sequence[Evidence]) -> Evidence:
    """Join the evidence of splits that hold out each of one subject's cases once."""
    order = np.argsort(np.concatenate([split.held_out for split in splits]))
    return {term: np.concatenate([evidence[term] for evidence in by_split])[order] for term in by_split[0]}


class _PlainForests(Individual):
    weighs_classes = False  # `_forest_evidence` allows for the classes' shares


def _forest_evidence(votes: np.ndarray, counts: np.ndarray) -> Evidence:
    """How far the trees' votes, (cases, classes), exceed the shares of the classes among their training `counts`.

    A forest that knows nothing votes by those shares, and it has nothing to say about a class that it never saw.
    """
    shares = votes / votes.sum(axis=1, keepdims=True)
    return {"forest": np.log(shares + VOTE_FLOOR) - np.log(counts / counts.sum() + VOTE_FLOOR)}


class OwnForest(Part):
    forests = _PlainForests()

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Evidence]:
        counts = [split.training_counts(task.cohort) for split in splits]
        return [
            _forest_evidence(prediction.votes, own) if own.any() else {}
            for prediction, own in zip(self.forests.predict(task, splits), counts, strict=True)
        ]

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        counts = [split.training_counts(task.cohort) for split in splits]
        return [
            Model({"counts": own}, model.mixture) if own.any() else Model()
            for model, own in zip(self.forests.fit(task, splits), counts, strict=True)
        ]

    def fit_newcomer(self, task: Task) -> Model:
        return Model()

    def votes(self, model: Model, cases: Views, workers: Workers) -> Evidence:
        if not model.mixture:
            return {}
        return _forest_evidence(model.mixture.votes(cases.features, workers), model.arrays["counts"])

    def cross_validate(self, task: Task, folds: Sequence[InnerFold]) -> InnerEvidence:
        splits = [leave_parts_out(task.cohort, subject) for subject in _subjects_of(folds)]
        by_split = iter(self.predict(task, [split for own in splits for split in own]))
        held_out = {own[0].subject: _in_order_of_cases(own, [next(by_split) for _ in own]) for own in splits}
        return {(fold, subject): held_out[subject] for fold in folds for subject in fold.subjects}

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        return self.forests.effort(cohort, splits).repeated(2)  # the second time is for the weights


class _Recentred(NamedTuple):
    """Every subject's cases, whitened by that subject's own mean. A subject's model may use only the lenders'."""

    vectors: np.ndarray  # (cases, entries)
    references: np.ndarray  # (subjects, matrices, rows, rows)


def _usual_reference(references: np.ndarray) -> np.ndarray:
    """The mean of (subjects, matrices, rows, rows) at their median size, which one subject's units cannot move."""
    log_sizes = np.linalg.slogdet(references).logabsdet / references.shape[-1]
    return riemannian_mean(references * np.exp(np.median(log_sizes, axis=0) - log_sizes)[..., None, None])


class TangentSpace(PooledPart):
    """The subject's own logistic regression on covariances, and one on the lenders'."""

    view = "covariances"
    work = Work(own=1, prior=0.2)

    def prepare(self, cohort: Cohort) -> _Recentred:
        vectors, references = [], []
        for subject in cohort.everyone:
            covariances = cohort.view(self.view, cohort.span(subject))
            references.append(riemannian_mean(covariances))
            vectors.append(tangent_vectors(covariances, references[-1]))
        return _Recentred(np.concatenate(vectors), np.array(references))

    def learn_from(self, cohort: Cohort, prepared: _Recentred, cases: np.ndarray) -> TangentModel:
        """Its reference, the mean of the lenders', serves a subject who has no cases."""
        reference = _usual_reference(prepared.references[np.unique(cohort.subject_of_case[cases])])
        weights, offsets = fit_regression(prepared.vectors[cases], cohort.labels[cases], len(cohort.classes))
        return TangentModel(reference, LENDERS_WEIGHT * weights, LENDERS_WEIGHT * offsets)

    def adapt(self, cohort: Cohort, population: TangentModel | None, cases: np.ndarray) -> Arrays:
        model = TangentModel.of(cohort, cases) if len(cases) else population
        if model and population and len(cases):  # both regressions are linear, so their sum is one
            model = TangentModel(
                model.reference, model.weights + population.weights, model.offsets + population.offsets
            )
        return under("tangent", model.arrays()) if model else {}

    def votes(self, model: Model, cases: Views, workers: Workers) -> Evidence:
        arrays = part_of(model.arrays, "tangent")
        return {"tangent": TangentModel.from_arrays(arrays).evidence(cases.read(self.view))} if arrays else {}
