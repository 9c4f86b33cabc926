"""`ensemble`, the method to recommend: a part for each view of the cases, whose evidence is weighed in one place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.splits import Split
from mixedwood.data.views import Layout, Views, map_eigenvalues
from mixedwood.forest.task import Task
from mixedwood.parallel.costs import Effort
from mixedwood.parallel.workers import Workers
from mixedwood.strategies.base.arrays import Arrays, from_arrays, part_of, to_arrays, under
from mixedwood.strategies.base.costs import fitting_effort
from mixedwood.strategies.base.method import Method, Model, Prediction
from mixedwood.strategies.common.logs import LOGS_IN_WORDS
from mixedwood.strategies.common.screening import SCREENING_IN_WORDS
from mixedwood.strategies.ensemble import pooling
from mixedwood.strategies.ensemble.forest import (
    fit_forests,
    forest_effort,
    forest_evidence,
    has_forest,
    predict_forests,
)
from mixedwood.strategies.ensemble.part import Evidence
from mixedwood.strategies.ensemble.pooling import PARTS, Fit, Populations, parts_for
from mixedwood.strategies.ensemble.weighing import (
    DEFAULTS,
    GROUPS,
    Recipients,
    Weights,
    by_view,
    lenders_weights,
    own_weights,
    probabilities,
)


def _weights(task: Task, splits: Sequence[Split], fits: Sequence[Fit]) -> list[np.ndarray]:
    cohort = task.cohort
    recipients = [Recipients(split.subject % GROUPS, split.has_own_cases(cohort)) for split in splits]
    lent = lenders_weights(task, recipients)
    return [
        own_weights(lent[whom], fit.inner, cohort.labels[split.training_cases(cohort)], cohort.balanced)
        for split, fit, whom in zip(splits, fits, recipients, strict=True)
    ]


def _weights_for_others(task: Task, has_own_cases: bool) -> Weights | None:
    [weights] = lenders_weights(task, [Recipients(None, has_own_cases)]).values()
    return weights


def _population(populations: Populations, weights: Weights | None) -> Arrays:
    arrays = under("weights", to_arrays(weights)) if weights else {}
    for name, population in populations.items():
        arrays |= under(name, to_arrays(population))
    return arrays


def _evidence(model: Model, cases: Views, workers: Workers) -> Evidence:
    return pooling.evidence_of(model.arrays, cases) | forest_evidence(model, cases, workers)


def _prediction(evidence: Evidence, weights: np.ndarray, layout: Layout) -> Prediction:
    told = by_view(evidence, weights) if len(layout) > 1 else {}
    if told and layout.keys() & {"burg", "band_power"}:
        told["spectra"] = told.pop("features")
    return Prediction(probabilities(evidence, weights), by_view=told if len(told) > 1 else None)


def _model(forest: Model, arrays: Arrays, weights: np.ndarray) -> Model:
    return replace(forest, arrays=forest.arrays | arrays | {"weights": weights})


def _from_version_2(arrays: Arrays) -> Arrays:
    """Its discriminants read all the features. A regression in tangent space had two thirds of the weight, if any."""
    upgraded = {
        f"table.{name}" if name.startswith(("linear.", "quadratic.")) else name: arrays[name] for name in arrays
    }
    linear, quadratic, forest, shares = arrays["weights"]
    tangent = 0.0
    if (reference := upgraded.pop("tangent.space.reference", None)) is not None:
        upgraded["tangent.whitener"], tangent = map_eigenvalues(reference, lambda values: values**-0.5), 2 / 3
    weights = np.zeros_like(DEFAULTS.trust)
    weights[:5] = *(1 - tangent) * np.array([linear, quadratic, forest]), shares, tangent
    return upgraded | {"weights": weights}


@dataclass(frozen=True, kw_only=True)
class Ensemble(Method):
    """log p(class) is a weighted sum of the terms in weighing.py, and a constant. docs/method.md has the rest."""

    name = "ensemble"
    title = "partial pooling with a forest"
    explanation = (
        "a weighted combination of the subject's own random forest with linear and quadratic discriminants that are "
        "drawn towards those of the other subjects"
    )
    references = ("breiman2001", "ledoit2004")
    version = 3
    optional_views = tuple(part.view for part in PARTS.values() if part.view != "features")
    uses_trees = True
    uses_seed = True
    needs_own_cases = False
    borrows = True
    can_adapt = True

    def on(self, views: Views) -> Method:
        return self if has_forest(views) else _OnSeveralViews()

    def details(self, views: Views) -> list[str]:
        parts = parts_for(views)
        screening = [LOGS_IN_WORDS, SCREENING_IN_WORDS] if "features" in {part.view for part in parts} else []
        weights = "the weights minimised the Brier score of other subjects, who were held out in turn"
        if has_forest(views):
            return [*screening, weights]
        adjusted = ", and were then adjusted by cross-validation on the subject's training cases"
        return [*screening, "; ".join(part.explanation for part in parts), weights + adjusted]

    def predict(self, task: Task, splits: Sequence[Split]) -> list[Prediction]:
        key = Ensemble, *(split.key for split in splits)
        fits = task.cached(key, lambda: pooling.fit_splits(task, splits, keeps_arrays=False))
        by_split = zip(fits, predict_forests(task, splits), _weights(task, splits, fits), strict=True)
        return [
            _prediction(fit.held_out | forest, weights, task.cohort.views.layout) for fit, forest, weights in by_split
        ]

    def fit(self, task: Task, splits: Sequence[Split]) -> list[Model]:
        fits = pooling.fit_splits(task, splits, keeps_arrays=True)
        by_split = zip(fit_forests(task, splits), fits, _weights(task, splits, fits), strict=True)
        return [_model(forest, fit.arrays, weights) for forest, fit, weights in by_split]

    def fit_newcomer(self, task: Task) -> Model:
        weights = _weights_for_others(task, has_own_cases=False)
        arrays = pooling.fit_newcomer(task.cohort, task.cohort.everyone)
        return _model(Model(), arrays, (weights or DEFAULTS).products)

    def learn_population(self, task: Task) -> Arrays:
        populations = pooling.learn_populations(pooling.align_everyone(task), task.cohort.everyone)
        return _population(populations, _weights_for_others(task, has_own_cases=True))

    def populations_for(self, task: Task, subjects: Sequence[int]) -> dict[int, Arrays]:
        recipients = [Recipients(subject % GROUPS, has_own_cases=True) for subject in subjects]
        lent, populations = lenders_weights(task, recipients), pooling.populations_for(task, subjects)
        return {
            subject: _population(one, lent[whom])
            for subject, one, whom in zip(subjects, populations, recipients, strict=True)
        }

    def fit_from(self, population: Arrays, task: Task) -> Model:
        own, parts = task.cohort, parts_for(task.cohort.views) if population else []
        populations: Populations = {
            part.name: from_arrays(part.Population, part_of(population, part.name)) for part in parts
        }
        fit, [forest] = pooling.fit_subject(populations, own), fit_forests(task, [Split.with_all_cases(0)])
        lent = from_arrays(Weights, stored) if (stored := part_of(population, "weights")) else None
        return _model(forest, fit.arrays, own_weights(lent, fit.inner, own.labels, own.balanced))

    def prediction_of(self, model: Model, cases: Views, workers: Workers) -> Prediction:
        cases = model.seen(cases)
        return _prediction(_evidence(model, cases, workers), model.arrays["weights"], cases.layout)

    def votes(self, model: Model, cases: Views, workers: Workers) -> np.ndarray:
        return probabilities(_evidence(model, cases, workers), model.arrays["weights"])

    def upgrade(self, arrays: Arrays, version: int) -> Arrays:
        if version == 1:  # the classes' shares had no weight of their own
            arrays = arrays | {"weights": np.append(arrays["weights"], 1.0)}
        return _from_version_2(arrays) if version <= 2 else arrays

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        efforts = (fitting_effort(cohort, splits, part.view, part.work) for part in parts_for(cohort.views))
        total = sum(efforts, forest_effort(cohort, splits))
        return total if has_forest(cohort.views) else replace(total, bytes=pooling.peak_bytes(cohort))


class _OnSeveralViews(Ensemble):
    """What there is to say of the ensemble where it has no forest."""

    title = "partial pooling over several views"
    explanation = (
        "a weighted combination of models for each view of the data (covariances in tangent space, spectra or "
        "waveforms, as far as it had them), fitted to the subject and partly drawn towards those of the other subjects"
    )
    references = ("barachant2012", "ledoit2004")
    uses_trees = uses_seed = False
