"""csp, xdawn and tangent: their own numerics against the libraries', and what they share."""

from dataclasses import replace

import numpy as np
import pytest
import samples
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import tangent_space
from sklearn.linear_model import LogisticRegression

from mixedwood.data.splits import Split
from mixedwood.evaluation.cross_validation import cross_validate, cross_validate_each
from mixedwood.evaluation.splitters import SPLITTERS
from mixedwood.forest.task import Task
from mixedwood.parallel.workers import serial
from mixedwood.strategies.base.arrays import linear_arrays
from mixedwood.strategies.base.method import Labelling
from mixedwood.strategies.common.tangent_space import balanced_regression, learn_tangent_space
from mixedwood.strategies.restrictions import make_method

COLUMNS = np.array([[[0, 2], [2, 3]]])
every_pipeline = pytest.mark.parametrize("name", ["csp", "xdawn", "tangent"])


def method_and_cohort(name, **shape):
    method = make_method({"strategy": name} | ({"bands": [[2, 12]]} if name == "csp" else {}))
    return method, samples.with_views(samples.cohort(classes=2, **shape), method.views, COLUMNS)


@pytest.mark.parametrize("cases, spread", [(1, 0), (30, 0.2), (8, 1.5)])
def test_the_tangent_space_is_pyriemanns(cases, spread):
    rng = np.random.default_rng(0)
    signals = rng.normal(size=(5, 5)) @ rng.normal(size=(cases, 5, 20)) * np.exp(rng.normal(0, spread, (cases, 5, 1)))
    covariances = signals @ signals.mT
    space, vectors = learn_tangent_space(covariances[:, None])
    mean = mean_riemann(covariances, maxiter=500)
    assert space["space.reference"][0] == pytest.approx(mean, rel=1e-5)
    assert vectors == pytest.approx(tangent_space(covariances, mean), abs=1e-5)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("scale", [0.01, 0.1, 1, 3])  # the first step is then much too short, or too long
def test_the_regression_stops_where_scikit_learns_does(classes, scale):
    table = samples.frame(sizes=[40], classes=classes, features=20, signal=0.3)
    cohort = samples.cohort_of(table)
    values = scale * (cohort.features - cohort.features.mean(axis=0))
    library = linear_arrays(LogisticRegression(class_weight="balanced").fit(values, cohort.labels))
    expected = np.column_stack([library["weights"], library["offsets"]])
    assert balanced_regression(values, cohort.labels) == pytest.approx(expected - expected.mean(axis=0), abs=1e-8)


@every_pipeline
def test_a_held_out_subject_is_predicted_as_if_the_others_cases_were_their_own(name):
    method, cohort = method_and_cohort(name)
    splits = SPLITTERS["subject"]().splits(cohort)
    outcome = cross_validate(Task(cohort, 1, 1), method, splits)
    as_one = replace(cohort, starts=cohort.starts[[0, -1]], subjects=["everyone"])
    assert any(len(split.others_withheld) for split in splits)
    for split in splits:
        cases = split.held_out_cases(cohort)
        [own] = method.predict(Task(as_one, 1, 1), [Split(0, cases, withheld=split.others_withheld)])
        assert outcome.votes[cases] == pytest.approx(own.votes)


@every_pipeline
@pytest.mark.parametrize("hold_out", ["block", "subject"])
def test_shuffles_that_share_their_work_get_the_votes_that_each_would_alone(name, hold_out):
    (method, cohort), rng = method_and_cohort(name, sizes=[12, 13]), np.random.default_rng(0)
    cohorts = [
        cohort,
        replace(cohort, labels=1 - cohort.labels),
        replace(cohort, labels=rng.permutation(cohort.labels)),
    ]
    labellings = [Labelling(one, SPLITTERS[hold_out]().splits(one)) for one in cohorts]
    together = cross_validate_each(Task(cohort, 1, 1), method, labellings)
    for (one, splits), outcome in zip(labellings, together, strict=True):
        assert outcome.votes.tolist() == cross_validate(Task(one, 1, 1), method, splits).votes.tolist()


@pytest.mark.parametrize("options", [{}, {"features": "covariance"}, {"adapt": True}], ids=str)
def test_tangent_votes_alike_on_cases_that_are_ready_for_exchange(options):
    method, cohort = make_method({"strategy": "tangent"} | options), method_and_cohort("tangent")[1]
    [model] = method.fit(Task(cohort, 1, 1), [Split.with_all_cases(0)])
    ready_model, ready = method.for_exchange(model, cohort.views)
    assert not np.allclose(ready.features, cohort.features)
    assert method.votes_of(ready_model, ready, serial) == pytest.approx(method.votes_of(model, cohort.views, serial))
