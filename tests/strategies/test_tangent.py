"""The methods that work on covariances."""

import numpy as np
import pandas as pd
import pytest
import samples
from raw_files import read_forest_data

from mixedwood import jackknife
from mixedwood.data.cohort import Cohort
from mixedwood.data.matrices import entry_names, find_matrices, map_eigenvalues, to_vectors
from mixedwood.errors import InputError
from mixedwood.strategies.base.options import make_method
from mixedwood.study.config import read_config
from studies import ROOT

NAMES = entry_names([(channel, "8-12Hz") for channel in ("C3", "Cz", "C4")])


@pytest.mark.slow
def test_tangent_agrees_with_pyriemann():
    from pyriemann.tangentspace import TangentSpace
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
    from sklearn.pipeline import make_pipeline

    rng, labels, blocks = np.random.default_rng(0), np.arange(36) % 3, np.arange(36) // 12
    signals = rng.normal(size=(3, 3)) @ (rng.normal(size=(36, 3, 20)) * (1 + np.eye(3)[labels])[:, :, None])
    covariances = signals @ signals.swapaxes(1, 2)
    pipeline = make_pipeline(TangentSpace(), LogisticRegression())
    expected = cross_val_predict(
        pipeline, covariances, labels, groups=blocks, cv=LeaveOneGroupOut(), method="predict_proba"
    )
    table = pd.DataFrame(to_vectors(map_eigenvalues(covariances, np.log)), columns=NAMES)
    found = jackknife(table, labels, blocks=blocks, strategy="tangent").sort_index()
    assert found.filter(like="votes_").to_numpy() == pytest.approx(expected, abs=1e-4)


def test_part_of_a_matrix_is_none():
    assert find_matrices(["other", *NAMES]).shape == (1, 3, 3) and not find_matrices(np.delete(NAMES, 1)).size
    with pytest.raises(InputError, match="without `select`"):
        make_method({"strategy": "tangent", "select": 3}).check_features(NAMES)


@pytest.mark.slow
def test_the_errors_on_public_ssvep_data(public_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = {"recordings": ROOT / "studies/ssvep.csv", "folder": public_data / "ssvep"}
    segments = read_forest_data(read_config([ROOT / "studies/ssvep.yaml"], {"data": data}))
    cohort = Cohort.of(segments, segments.classes)

    def error(strategy):
        outcome = samples.outcome(cohort, make_method({"strategy": strategy}), "block", 100, 1)
        return np.mean(outcome.votes.argmax(axis=1) != cohort.labels)

    assert error("tangent") == pytest.approx(0.259, abs=0.02)  # pyRiemann's
    assert error("ensemble") <= 0.235
