"""New rows are predicted in batches, however they lie in memory."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import samples

from mixedwood import EnsembleClassifier, ForestClassifier, MixedForestClassifier, load_model
from mixedwood.data import batches
from mixedwood.data.arguments import as_table
from mixedwood.forest import voting

TABLE = samples.frame(sizes=[60] * 3, features=40, signal=0.3, blocks=2)
X, y = TABLE.iloc[:, 3:].to_numpy(np.float32).astype(float), TABLE["state"]
OWNERS = {"subjects": TABLE["subject"].to_numpy(), "blocks": TABLE["block"].to_numpy()}
MODELS = {
    "forest": ForestClassifier(10, random_state=0),
    "blend": MixedForestClassifier(10, strategy="blend", random_state=0),
    "ensemble": EnsembleClassifier(10, random_state=0),
    "adapting": EnsembleClassifier(10, adapt=True, random_state=0),
}


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    """A model, and what its `predict` takes besides the rows."""
    owners = {} if request.param == "forest" else OWNERS
    return MODELS[request.param].fit(X, y, **owners), owners


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("is_ranked", [False, True])
def test_batches_threads_ranks_and_the_layout_change_no_prediction(fitted, is_ranked, n_jobs, monkeypatch):
    model, owners = fitted
    classes, probabilities = model.predict(X, **owners), model.predict_proba(X, **owners)
    monkeypatch.setattr(batches, "ROWS_AT_ONCE", 7)
    monkeypatch.setattr(voting, "_is_worth_ranking", lambda *_: is_ranked)
    monkeypatch.setattr(model, "n_jobs", n_jobs)
    rows = np.asfortranarray(X, np.float32)
    rows.flags.writeable = False
    assert np.array_equal(model.predict(rows, **owners), classes)
    assert model.predict_proba(rows, **owners) == pytest.approx(probabilities, abs=1e-12)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_predicting_copies_no_table(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "VALUES_AT_ONCE", 10_000)
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 200))).add_prefix("f")
    forest, ensemble = (kind(10).fit(rows[:60], y[:60]) for kind in (ForestClassifier, EnsembleClassifier))
    ensemble.save(tmp_path / "model.npz")
    for model in (forest, ensemble, load_model(tmp_path / "model.npz")):
        model.predict(rows[:60])
        assert peak_bytes(lambda: model.predict(rows)) < rows.to_numpy().nbytes / 2  # noqa: B023


def test_covariances_are_read_in_batches(monkeypatch):
    signals = np.random.default_rng(0).normal(size=(20, 2, 3, 10))
    covariances = signals @ signals.mT
    at_once, _ = as_table(covariances)
    monkeypatch.setattr(batches, "ROWS_AT_ONCE", 7)
    assert np.array_equal(as_table(covariances)[0], at_once)
    covariances[-1, 0, 0, 1] += 1
    with pytest.raises(ValueError, match="symmetric"):
        as_table(covariances)
