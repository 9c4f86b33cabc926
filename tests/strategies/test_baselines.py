"""The baselines against the scikit-learn pipelines that a careful researcher would write."""

import numpy as np
import pytest
import samples
from scipy.stats import skew
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mixedwood import jackknife


def peer(name, classes):
    if name == "svm":
        return SVC(C=10, gamma=0.1 / 5, class_weight="balanced", break_ties=True)
    if name == "logistic":
        return LogisticRegression(class_weight="balanced", max_iter=1000)
    return LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto", priors=np.full(classes, 1 / classes))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", ["lda", "logistic", "svm", "pooled_lda"])
def test_a_baseline_is_scikit_learns_pipeline_on_the_same_folds(name, classes):
    table = samples.frame(sizes=[90] * 3, classes=classes, signal=0.6)
    table["f0"] = 1e-12 * np.exp(2 * table["f0"])
    features, labels = table.filter(regex=r"^f\d"), table["state"]
    ours = jackknife(features, labels, table["subject"], blocks=table["block"], strategy=name)
    assert ours[["donors", "alpha", "inner_error"]].isna().all(axis=None)
    cohort = samples.cohort_of(table)
    for split in samples.splits_of(cohort, "block"):
        subject, held_out = cohort.subjects[split.subject], table.loc[split.held_out_cases(cohort)]
        training = table.drop(split.unseen_cases(cohort))
        if name != "pooled_lda":
            training = training[training["subject"] == subject]
        assert abs(skew(np.log(training["f0"]))) < abs(skew(training["f0"]))
        values = features.assign(f0=np.log(features["f0"]))
        if name == "pooled_lda":
            values -= values.loc[training.index].groupby(training["subject"]).mean().loc[table["subject"]].to_numpy()
        pipeline = make_pipeline(StandardScaler(), peer(name, classes)).fit(
            values.loc[training.index], training["state"]
        )
        found, queries = ours.loc[held_out.index], values.loc[held_out.index]
        assert found["predicted"].tolist() == pipeline.predict(queries).tolist()
        if name != "svm":
            assert found.filter(like="votes_").to_numpy() == pytest.approx(pipeline.predict_proba(queries), abs=1e-6)


def test_the_lda_of_wide_tables_is_as_good_as_scikit_learns(monkeypatch):
    from mixedwood.strategies import lda

    cohort = samples.cohort(sizes=[45] * 6, features=80, signal=0.3)
    errors = []
    for widest in (80, 79):
        monkeypatch.setattr(lda, "WIDEST_DENSE", widest)
        errors.append(np.mean(samples.outcome(cohort, lda.Lda(), "block", 0, 0).predicted != cohort.labels))
    assert 0.05 < errors[1] < errors[0] + 0.02
