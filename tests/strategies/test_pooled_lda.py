"""`pooled_lda` on more subjects than it has groups, where several share their lenders."""

from dataclasses import replace

import numpy as np
import pytest
import samples
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mixedwood.data.groups import group_means
from mixedwood.forest.task import Task
from mixedwood.strategies import pooled_lda
from mixedwood.strategies.pooled_lda import GROUPS, Moments, PooledLda, _lda_of_moments

COHORT = samples.cohort(sizes=[30] * (2 * GROUPS + 1), signal=0.6)
every_hold_out = pytest.mark.parametrize("hold_out", ["case", "block", "subject"])


def votes(cohort, splits):
    return [one.votes for one in PooledLda().predict(Task(cohort, 0, 0), splits)]


def first_of_group(hold_out):
    """The first split of each subject who shares the lenders of subject 0."""
    splits = samples.splits_of(COHORT, hold_out)
    return [next(split for split in splits if split.subject == subject) for subject in (0, GROUPS, 2 * GROUPS)]


@every_hold_out
@pytest.mark.parametrize("most_moments", [pooled_lda.MOST_MOMENTS, 0])
def test_it_is_scikit_learns_lda_on_every_training_case(hold_out, most_moments, monkeypatch):
    monkeypatch.setattr(pooled_lda, "MOST_MOMENTS", most_moments)
    splits, owners = first_of_group(hold_out), COHORT.subject_of_case
    for split, found in zip(splits, votes(COHORT, splits), strict=True):
        cases = split.training_cases(COHORT, COHORT.everyone)
        levels = group_means(COHORT.features[cases], owners[cases], len(COHORT.subjects))
        if hold_out == "subject":
            levels[split.subject] = np.delete(levels, split.subject, axis=0).mean(axis=0)
        values = COHORT.features - levels[owners]
        lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto", priors=np.full(3, 1 / 3))
        pipeline = make_pipeline(StandardScaler(), lda).fit(values[cases], COHORT.labels[cases])
        assert found == pytest.approx(pipeline.predict_proba(values[split.held_out_cases(COHORT)]), abs=1e-10)


@every_hold_out
def test_no_unseen_case_reaches_a_model_through_its_group(hold_out):
    splits = first_of_group(hold_out)
    unseen, labels, features = splits[1].unseen_cases(COHORT), COHORT.labels.copy(), COHORT.features.copy()
    labels[unseen], features[unseen] = (labels[unseen] + 1) % 3, -1e3 * features[unseen]
    changed = samples.with_features(replace(COHORT, labels=labels), features)
    before, after = (PooledLda().fit(Task(cohort, 0, 0), splits)[1].arrays for cohort in (COHORT, changed))
    np.testing.assert_equal(after, before)


@pytest.mark.parametrize("odd", [1, GROUPS], ids=["a lender", "one of the group"])
def test_a_subject_in_other_units_is_rescaled(odd):
    features, splits = COHORT.features.copy(), first_of_group("block")[:1]
    features[COHORT.span(odd)] *= 1e6
    assert votes(samples.with_features(COHORT, features), splits)[0] == pytest.approx(
        votes(COHORT, splits)[0], abs=0.03
    )


def test_moments_give_the_lda_of_unequal_distant_and_constant_classes():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [200, 30, 4])
    values = rng.normal(size=(len(labels), 6)) @ rng.normal(size=(6, 6))
    values[:, 0] += 1e4 * labels
    values[labels == 1, 1], values[:, 2] = 0.1, 0.7
    moments = Moments.of(values[::2], labels[::2], 3).add(values[1::2], labels[1::2])
    spread, found = _lda_of_moments(moments, balanced=False)
    assert spread == pytest.approx(np.where(np.arange(6) == 2, np.inf, values.std(axis=0)))
    expected = PooledLda().train_on(values / spread, labels, replace(COHORT, balanced=False))
    for name in ("weights", "offsets"):
        assert found[name] == pytest.approx(expected[name], rel=1e-6, abs=1e-6)
