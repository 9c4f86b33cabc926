"""Several data sets in one study, MOABB's among them. Nothing here tries a download."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import samples

from mixedwood.cli import main
from mixedwood.data.validation import validate
from mixedwood.errors import InputError
from mixedwood.study.config import Config
from mixedwood.study.inputs import moabb_copies, same_people
from mixedwood.study.results.survey import Survey
from mixedwood.study.study import Study
from studies import ROOT, SUBMIT, Folder

LDA, TANGENT = {"strategy": "lda"}, {"strategy": "tangent"}
OWN_SETS = '''
from pathlib import Path

from moabb.datasets.fake import FakeDataset


class Fake(FakeDataset):
    """It notes each subject that it is asked for, and cannot give the second while the file `offline` is there."""

    def __init__(self, n_sessions=2):
        super().__init__(("a", "b"), n_sessions, 2, 3, seed=1, duration=45, n_events=12)

    def _get_single_subject_data(self, subject):
        with Path("asked").open("a") as asked:
            asked.write(str(subject))
        if subject == 2 and Path("offline").exists():
            raise ConnectionError("the line is dead")
        return super()._get_single_subject_data(subject)
'''


def study_of(**keys):
    config = validate(Config, {"restrictions": {"lda": LDA}} | keys)
    for copy in moabb_copies(config):
        copy.fetch()
    return Study(config)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    samples.frame().to_csv("a.csv", index=False)
    other = samples.frame()
    other.iloc[:, -1] *= 2
    other.to_csv("b.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"data": {"table": "a.csv"}, "datasets": {"a": {"table": "a.csv"}}}, "not both"),
        ({"datasets": {"a": {"table": "a.csv", "holdout": "case"}}}, "datasets.a: unknown key 'holdout'.*'hold_out'"),
        ({"datasets": {"a": {"table": "a.csv"}, "b": {"table": "none.csv"}}}, "datasets.b: .*none.csv"),
        ({"datasets": {"a/b": {"table": "a.csv"}}}, "cannot be part of a path"),
        ({"datasets": {"a": {"table": "a.csv"}}, "problems": {"p": ["x", "y"]}}, "datasets.a: problems.p: unknown"),
        ({"datasets": {"a": {"table": "a.csv"}}, "restrictions": {"lda": LDA, "t": TANGENT}}, "t can run on none"),
        ({"datasets": {"a": {"table": "a.csv"}}, "restrictions": {"t": TANGENT}}, "datasets.a: No method can run"),
        (
            {
                "datasets": {"a": {"table": "a.csv", "hold_out": "subject"}},
                "restrictions": {"lda": LDA, "pooled": {"strategy": "pooled_lda"}},
                "baseline": "lda",
            },
            "baseline: lda can run on none",
        ),
        ({"data": {"moabb": "BNCI2014001x"}}, "unknown MOABB data set 'BNCI2014001x'. Did you mean"),
        ({"data": {"recordings": "m.csv", "subjects": [1]}}, "`subjects` goes with `moabb`"),
        ({"data": {"moabb": "FakeDataset", "subjects": [11]}}, "has no subject '11'"),
    ],
)
def test_a_fault_names_its_data_set(here, keys, message):
    with pytest.raises(InputError, match=message):
        study_of(**keys)


def test_a_data_set_has_the_cells_that_it_would_have_alone(here):
    alone = study_of(data={"table": "b.csv"}, hold_out="case")
    among = study_of(datasets={"a": {"table": "a.csv"}, "b": {"table": "b.csv", "hold_out": "case"}})
    first, second = map(among.key, among.cells)
    assert first != second == alone.key(alone.cells[0])


def test_data_sets_of_the_same_people_are_known(here):
    shutil.copy("a.csv", "copy.csv")
    sets = {name: {"table": f"{name}.csv"} for name in ("a", "b", "copy")}
    study = study_of(datasets=sets | {"new": {"table": "a.csv", "hold_out": "case"}})
    assert same_people(study.config, study.inputs) == [["b"], ["a", "copy", "new"]]


@pytest.mark.parametrize(
    ("keys", "blocks", "seconds"),
    [
        ({}, ["0", "1"], 3),
        ({"block": "run", "window": [0.5, 2.5]}, ["0_0", "0_1", "1_0", "1_1"], 2),
        ({"exclude": "ses-0"}, ["1_0", "1_1"], 3),
    ],
)
def test_moabbs_fake_set_comes_with_its_sessions_runs_events_and_window(here, keys, blocks, seconds):
    options = {"seed": "3", "duration": "45", "n_events": "12"}
    data = {"moabb": "FakeDataset", "subjects": [4, 2], "options": options, "features": "band_power", **keys}
    segments = study_of(data=data).segments
    assert list(dict.fromkeys(segments.subjects)) == ["4", "2"] and sorted(set(segments.blocks)) == blocks
    assert segments.labels[:12].tolist() == ["fake1", "fake2", "fake3"] * 4 and segments.simulated
    assert segments.times[0] == pytest.approx(
        [keys.get("window", [0])[0], keys.get("window", [0, seconds])[1]], abs=0.01
    )


@pytest.mark.slow
def test_a_study_fetches_once_resumes_runs_on_slurm_and_redoes_only_what_changed(tmp_path, slurm, monkeypatch, capsys):
    study = Folder.create(tmp_path, env=slurm)
    (tmp_path / "own_sets.py").write_text(OWN_SETS)
    datasets = {"table": {"table": "segments.csv"}, "fake": {"moabb": "own_sets:Fake", "features": "covariance"}}
    grid = {"restrictions": {"lda": LDA, "tangent": TANGENT}}
    config = tmp_path / "config.yaml"
    config.write_text(str({"datasets": datasets, **grid}))
    assert "Fetching MOABB's data sets" in study.snakemake("-n")
    assert not (tmp_path / "asked").exists() and not (tmp_path / "results").exists()

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("offline").touch()
    for command, message in [("fetch", "subject 2 of .*the line is dead.*resume"), ("check", "not fetched yet")]:
        with pytest.raises(SystemExit):
            main([command])
        assert re.search(message, capsys.readouterr().err)
    Path("offline").unlink()
    study.run(*SUBMIT)
    assert Path("asked").read_text() == "1223"

    cells = {"table/cells/all/0/0/lda.json", "fake/cells/all/0/0/lda.json", "fake/cells/all/0/0/tangent.json"}
    assert {name for name in study.files("datasets") if "/cells/" in name} == cells
    page = Path("results/report.html").read_text()
    assert "tangent cannot run on table" in page and "fake</a> (simulated)" in page
    assert "tangent is left out" in Path("results/datasets/table/report.html").read_text()
    assert "C3*Cz_1-4Hz*4-8Hz" in pd.read_csv("results/datasets/fake/tables/segments.csv")
    assert study.table()["dataset"].tolist() == ["table", "fake", "fake"]
    within, overall = study.table("meta_analysis").itertuples()
    [own] = pd.read_csv("results/datasets/fake/tables/comparisons.csv").itertuples()
    assert within.dataset == "fake" and overall.difference == pytest.approx(own.difference)

    datasets["fake"]["subjects"], datasets["renamed"] = [1, 3], datasets["table"]
    changed = Survey(study_of(datasets=datasets, **grid))
    assert {cell.dataset for cell in changed.to_run} == {"fake", "renamed"} and Path("asked").read_text() == "1223"
    main(["fit", "--dataset", "table", "-o", "model.npz"])
    assert Path("model.npz").exists()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_we_agree_with_moabb_run_inside_it_and_export_to_its_plots(here, public_data):
    from moabb.analysis import meta_analysis, plotting
    from moabb.evaluations import CrossSessionEvaluation
    from moabb.paradigms import LeftRightImagery
    from pyriemann.estimation import Covariances
    from pyriemann.tangentspace import TangentSpace
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    from mixedwood import EnsembleClassifier

    shutil.copy(ROOT / "benchmarks/moabb_imagery.py", here)
    from moabb_imagery import Imagery

    def in_moabb(name, pipeline, subjects):
        dataset, paradigm = Imagery(), LeftRightImagery(fmin=8, fmax=30, tmin=0.5, tmax=4)
        dataset.subject_list = dataset.subject_list[:subjects]
        evaluation = CrossSessionEvaluation(paradigm=paradigm, datasets=[dataset], hdf5_path=name)
        return evaluation.process({name: pipeline})

    theirs = in_moabb("moabb", make_pipeline(Covariances("lwf"), TangentSpace(), LogisticRegression()), 16)
    inside = in_moabb("ensemble", make_pipeline(EnsembleClassifier(sampling_rate=160, random_state=0)), 2)
    assert inside["score"].mean() > 0.65

    data = {"moabb": "moabb_imagery:Imagery", "window": [0.5, 4], "features": "covariance", "bands": [[8, 30]]}
    folder = Folder.create(here)
    Path("config.yaml").write_text(str({"data": data | {"rate": 160}, "restrictions": {"tangent": TANGENT}}))
    main(["fetch"])
    folder.snakemake("--omit-from", "data_summary")
    ours = pd.read_csv("results/tables/moabb.csv", dtype={"subject": str})
    assert set(ours.columns) >= set(theirs.columns)
    assert theirs["score"].mean() == pytest.approx(0.743, abs=0.001)
    assert ours["score"].mean() == pytest.approx(theirs["score"].mean(), abs=0.005)
    by_subject = theirs.groupby(theirs["subject"].astype(str))["score"].mean()
    assert ours["score"].to_numpy() == pytest.approx(by_subject[ours["subject"]].to_numpy(), abs=0.03)

    both = pd.concat([ours.assign(dataset="Imagery"), theirs.astype({"subject": str})], ignore_index=True)
    statistics = meta_analysis.compute_dataset_statistics(both, perm_cutoff=2)
    assert plotting.meta_analysis_plot(statistics, "tangent", "moabb").axes
    assert plotting.paired_plot(both, "tangent", "moabb").axes and plotting.score_plot(ours)[0].axes
