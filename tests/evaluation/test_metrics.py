from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import samples
from scipy.special import expit
from sklearn import metrics

from mixedwood.data.cohort import Cohort
from mixedwood.evaluation.metrics import AUC, BALANCED_ERROR, ERROR, HeldOut, choose_metric, kappa_of
from mixedwood.simulate import STATES, simulate_cohort


def held_out_of(votes, fold):
    return HeldOut(fold, votes.argmax(axis=1)[None], votes[None], np.full((1, len(fold)), np.nan))


@pytest.mark.parametrize("classes", [2, 3])
def test_the_metrics_are_scikit_learns_by_subject_and_the_auc_by_fold(classes):
    rng, cohort = np.random.default_rng(0), samples.cohort(sizes=[60, 90, 120], classes=classes)
    votes = (rng.multinomial(4, [1 / classes] * classes, 270) + np.eye(classes)[cohort.labels]) / 5
    held_out = held_out_of(votes, 3 * cohort.subject_of_case + cohort.blocks.astype(int))
    table = pd.DataFrame({"true": cohort.labels, "said": held_out.predicted[0], "subject": cohort.subject_of_case})

    def auc(rows):
        return metrics.roc_auc_score(
            rows["true"], votes[rows.index] if classes > 2 else votes[rows.index, 1], multi_class="ovr"
        )

    balanced = table.groupby("subject").apply(lambda rows: metrics.balanced_accuracy_score(rows["true"], rows["said"]))
    areas = table.groupby(["subject", held_out.fold]).apply(auc).groupby("subject").mean()
    assert ERROR.scores(cohort, held_out).overall == pytest.approx((table["true"] != table["said"]).mean())
    for metric, expected in [(BALANCED_ERROR, balanced), (AUC, areas)]:
        assert 1 - metric.scores(cohort, held_out).with_cohort()[0] == pytest.approx([expected.mean(), *expected])
    by_case = AUC.scores(cohort, held_out._replace(fold=np.arange(270)))
    assert 1 - by_case.errors[0] == pytest.approx(table.groupby("subject").apply(auc))
    confusion = metrics.confusion_matrix(table["true"], table["said"])
    assert kappa_of(confusion) == pytest.approx(metrics.cohen_kappa_score(table["true"], table["said"]))


def test_the_auc_ranks_votes_that_are_all_but_certain():
    cohort = samples.cohort(sizes=[200], classes=2)
    margins = 80 * (np.random.default_rng(0).normal(size=200) + cohort.labels)
    found = AUC.scores(cohort, held_out_of(expit(np.column_stack([-margins, margins])), np.zeros(200, int)))
    assert 1 - found.overall == pytest.approx(metrics.roc_auc_score(cohort.labels, margins))


def test_where_the_class_goes_with_the_person_people_are_scored():
    rng, sizes = np.random.default_rng(0), np.arange(4, 24)
    is_patient = np.arange(20) % 4 == 0
    cohort = samples.cohort(sizes=sizes, classes=2)
    cohort = replace(cohort, labels=is_patient[cohort.subject_of_case].astype(int))
    risk = expit(rng.normal(size=len(cohort.labels)) + 0.5 * cohort.labels)
    held_out = held_out_of(np.column_stack([1 - risk, risk]), cohort.subject_of_case)
    people = pd.DataFrame({"risk": risk, "wrong": (risk > 0.5) != cohort.labels}).groupby(cohort.subject_of_case).mean()
    assert 1 - AUC.scores(cohort, held_out).overall == pytest.approx(metrics.roc_auc_score(is_patient, people["risk"]))
    assert BALANCED_ERROR.scores(cohort, held_out).overall == pytest.approx(
        people["wrong"].groupby(is_patient).mean().mean()
    )


def test_only_clearly_unequal_classes_change_the_default():
    def default_for(*counts):
        labels = np.concatenate([np.repeat([0, 1], one) for one in counts])
        return choose_metric(None, replace(samples.cohort(sizes=np.sum(counts, axis=1), classes=2), labels=labels))

    assert default_for((60, 40), (55, 45)) is default_for((6, 2)) is ERROR
    assert (
        default_for((70, 10)) is default_for((36, 4), (4, 36)) is default_for((9, 0), (9, 0), (0, 12)) is BALANCED_ERROR
    )
    papers = simulate_cohort()
    for classes in [list(STATES), *([one for one in STATES if one != other] for other in STATES)]:
        assert choose_metric(None, Cohort.of(papers, classes)) is ERROR
