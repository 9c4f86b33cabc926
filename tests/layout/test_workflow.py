import json
import shutil

import numpy as np
import pandas as pd
import pytest
import samples
from scipy.spatial.distance import cdist

from mixedwood.cli import main
from mixedwood.strategies.base.method import METHODS
from studies import ROOT, SMALL, Folder

pytestmark = pytest.mark.slow

F2_CELLS = {"all/20/1/F2.json", "all/20/2/F2.json"}
ALL_CELLS = F2_CELLS | {"all/20/1/individual.json", "all/20/2/individual.json"}


def with_f2(**options):
    return SMALL["restrictions"] | {"F2": SMALL["restrictions"]["F2"] | options}


def test_a_run_makes_cells_logs_tables_and_figures(finished):
    assert set(finished.files()) == ALL_CELLS
    assert set(finished.files("logs/cells")) == {name.replace(".json", ".log") for name in ALL_CELLS}
    cell = json.loads(finished.contents()["all/20/2/F2.json"])
    assert (cell["format"], cell["place"]["seed"], cell["recipe"]["restriction"]["max_donors"]) == (1, 2, 2)
    subjects, summary = finished.table("subjects"), finished.table().set_index("restriction")
    assert list(subjects)[:7] == [
        "problem",
        "restriction",
        "forest_size",
        "seed",
        "subject",
        "cases",
        "errors",
    ]
    assert subjects.query("restriction == 'F2' and seed == 2")["errors"].tolist() == cell["subjects"]["errors"]
    errors = subjects.query("restriction == 'F2'").groupby("seed")["errors"].sum() / 34
    mean, se = errors.mean(), np.std(errors, ddof=1) / np.sqrt(2)
    assert summary.loc["F2", ["seeds", "mean_error", "se", "lower", "upper"]].tolist() == pytest.approx(
        [2, mean, se, mean - 2 * se, mean + 2 * se]
    )
    assert set(summary["hold_out"]) == {"block"}
    figures = finished.contents("figures")
    assert figures["errors.pdf"].startswith(b"%PDF") and figures["errors.png"].startswith(b"\x89PNG")


def test_nothing_is_redone_after_touching_resaving_or_commenting(study):
    samples.frame().to_csv(study.path / "segments.csv", sep=";", decimal=",", index=False)
    for name in ("config.yaml", "Snakefile"):
        with (study.path / name).open("a") as file:
            file.write("# a comment\n")
    assert "Nothing to be done" in study.snakemake()
    samples.frame().to_csv(study.path / "segments.csv")
    assert study.redone() == set() and b"row index" in study.contents("tables")["data.txt"]


def test_a_failed_cell_is_reported_left_out_of_partial_tables_and_alone_redone(study):
    study.configure(seeds=3)
    assert "2 of 6 cells to run" in study.run("mixedwood", "plan")
    study.inject("if cell.endswith('F2.json'): import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))")
    assert study.redone(fails=True) == {"all/20/3/individual.json"}
    status = study.run("mixedwood", "status")
    assert "6 cells: 5 done, 0 running, 0 missing, 1 failed" in status
    assert "Cannot write results/cells/all/20/3/F2.json: File too large" in status
    assert "results/logs/cells/all/20/3/F2.log" in status and "snakemake --profile slurm" in status
    assert not list(study.path.rglob("*.part"))

    study.run("mixedwood", "partial")
    partial = pd.read_csv(study.path / "results/partial/tables/summary.csv")
    assert partial["seeds"].tolist() == [3, 2] and set(partial["notice"]) == {"PARTIAL: 5 of 6 cells."}
    assert "figures/errors.png" in study.files("partial")
    assert b"PARTIAL: 5 of 6 cells." in study.contents("partial")["report.html"]

    study.inject("pass")
    assert study.redone() == {"all/20/3/F2.json"}
    assert set(study.table()["seeds"]) == {3}
    assert study.run("mixedwood", "status") == "6 cells: 6 done, 0 running, 0 missing, 0 failed.\n"


@pytest.mark.parametrize("workers", [{"threads": 2}, {"dask": {"cluster": "local"}}], ids=["threads", "dask"])
def test_a_deleted_cell_alone_is_redone_and_workers_give_the_same_file(study, workers):
    before = study.contents()
    study.configure(**workers)
    study.files()["all/20/1/F2.json"].unlink()
    assert study.cells_redone() == {"all/20/1/F2.json"}
    assert study.contents() == before


def test_a_larger_grid_runs_only_its_new_cells_and_a_smaller_one_drops_the_rest(study):
    study.configure(
        seeds=[1, 7], forest_sizes=[20, 30], restrictions={"F2": with_f2()["F2"], "g": {"strategy": "global"}}
    )
    grid = {f"all/{size}/{seed}/{name}.json" for size in (20, 30) for seed in (1, 7) for name in ("F2", "g")}
    assert study.cells_redone() == grid - ALL_CELLS
    shutil.rmtree(study.path / ".snakemake")
    study.configure(seeds=[7], restrictions={"g": {"strategy": "global"}})
    assert study.redone() == set()
    assert study.table("subjects")[["restriction", "forest_size", "seed"]].drop_duplicates().values.tolist() == [
        ["g", 20, 7]
    ]


def test_an_edited_restriction_redoes_its_cells_even_without_snakemakes_records(study):
    before = study.contents()
    study.configure(restrictions=with_f2(max_alpha=1.0))
    assert study.cells_redone() == set()
    study.configure(restrictions=with_f2(max_donors=1))
    assert study.cells_redone() == F2_CELLS
    shutil.rmtree(study.path / ".snakemake")
    study.configure()
    assert study.computed("--omit-from", "results") == set()
    assert study.contents() == before


@pytest.fixture
def package(study, tmp_path):
    """A copy of mixedwood to edit, on which the study runs."""
    shutil.copytree(ROOT / "src/mixedwood", tmp_path / "release/mixedwood")
    shutil.copytree(ROOT / "envs", tmp_path / "release/mixedwood/envs")
    study.env["PYTHONPATH"] = str(tmp_path / "release")
    return tmp_path / "release/mixedwood"


def test_a_release_redoes_only_the_cells_of_a_method_whose_numbers_it_changes(study, package):
    ranked = package / "strategies/ranked.py"
    ranked.write_text(ranked.read_text() + "# a comment\n")
    assert "Nothing to be done" in study.snakemake()
    ranked.write_text(ranked.read_text().replace("version = 1", "version = 2"))
    assert study.cells_redone() == F2_CELLS


def test_a_method_that_reads_features_is_one_file(study, package):
    """The file is the example that an earlier release's CONTRIBUTING.md gave."""
    example = (ROOT / "tests/stored/2/nearest_mean.py").read_text()
    (package / "strategies/nearest_mean.py").write_text(example)
    (package / "strategies/with_blas.py").write_text(
        "import scipy.linalg.cython_blas\nfrom sklearn.discriminant_analysis import LinearDiscriminantAnalysis\n"
        + example.replace('"nearest_mean"', '"with_blas"')
    )
    added = {"toy": {"strategy": "nearest_mean"}, "blas": {"strategy": "with_blas"}}
    study.configure(restrictions=SMALL["restrictions"] | added)
    assert study.cells_to_run() == 2
    assert study.redone() == {"all/0/0/toy.json", "all/0/0/blas.json"}

    table, wrong = samples.frame(), 0
    features = table.filter(regex=r"^f\d")
    cohort = samples.cohort_of(table)
    for split in samples.splits_of(cohort, "block"):
        training, held_out = table.loc[split.training_cases(cohort)], table.loc[split.held_out_cases(cohort)]
        means = features.loc[training.index].groupby(training["state"]).mean()
        nearest = cdist(features.loc[held_out.index], means).argmin(axis=1)
        wrong += (means.index[nearest] != held_out["state"]).sum()
    row = study.table().set_index("restriction").loc["toy"]
    assert row["mean_error"] == pytest.approx(wrong / 34) and row[["seeds", "se", "lower"]].isna().all()
    assert '<th scope="row">toy</th>' in (study.path / "results/report.html").read_text()
    code = (
        "import pandas as pd, mixedwood; t = pd.read_csv('segments.csv'); print(mixedwood.jackknife("
        "t.iloc[:, 3:], t.state, t.subject, blocks=t.block, strategy='nearest_mean').error.sum())"
    )
    assert int(study.run("python", "-c", code)) == wrong
    study.run("mixedwood", "fit", "--restriction", "toy", "-o", "toy.npz")
    assert "Wrote 34 rows" in study.run("mixedwood", "predict", "toy.npz", "segments.csv", "-o", "out.csv")


def test_a_forests_job_imports_no_library_that_it_does_not_need(study):
    study.files()["all/20/1/F2.json"].unlink()
    study.inject(
        """
        leave = os._exit
        os._exit = lambda code: (open("modules", "w").write(" ".join(sys.modules) + " "), leave(code))
        """
    )
    study.cells_redone()
    modules = set((study.path / "modules").read_text().split())
    assert "numba.np.arraymath" in modules and not modules & {"scipy.linalg.cython_blas", "sklearn", "pandas"}


def test_a_cut_off_or_foreign_cell_is_made_again_and_a_newer_format_is_refused(study):
    before, files = study.contents(), study.files()
    files["all/20/1/F2.json"].write_bytes(before["all/20/1/F2.json"][:200])
    assert "all/20/1/F2.json is cut off" in study.run("mixedwood", "status")
    shutil.copy(files["all/20/2/individual.json"], files["all/20/1/individual.json"])
    assert study.cells_redone() == {"all/20/1/F2.json", "all/20/1/individual.json"}
    assert study.contents() == before
    files["all/20/1/F2.json"].write_text('{"format": 2}')
    assert "all/20/1/F2.json has format 2" in study.snakemake(fails=True)


@pytest.mark.parametrize(
    "strategy",
    [name for name, kind in METHODS.items() if kind.views == ("features",) and name not in ("fixed", "custom")],
)
def test_a_lone_subject_can_be_planned_under_every_strategy(tmp_path, monkeypatch, capsys, strategy):
    monkeypatch.chdir(tmp_path)
    samples.frame(sizes=[9]).to_csv("segments.csv", index=False)
    Folder(tmp_path).configure(restrictions={"alone": {"strategy": strategy}})
    main(["plan"])
    cells = 2 if METHODS[strategy].uses_seed else 1
    assert f"{cells} of {cells} cells to run" in capsys.readouterr().out


def test_a_studys_config_replaces_the_default(tmp_path):
    study = Folder.create(tmp_path)
    shutil.copy(ROOT / "config.yaml", tmp_path)
    table = samples.frame().replace({"s0": "=1+1", "s1": "01", "s2": "1", "a": "$x_", "b": "NA"})
    table.to_csv(tmp_path / "it's $here.csv", index=False)
    study.configure("mine.yaml", data={"table": "it's $here.csv"}, results="results/my $results")
    study.snakemake("--configfile", "mine.yaml", "--config", "seeds=1")
    assert set(study.files("my $results/cells")) == {"all/20/1/F2.json", "all/20/1/individual.json"}
    subjects = pd.read_csv(tmp_path / "results/my $results/tables/subjects.csv", dtype=str)
    assert set(subjects["subject"]) == {"'=1+1", "01", "1", "s3"}


def test_a_dry_run_refuses_a_bad_config_in_one_line(study):
    study.configure(restrictions=with_f2(max_donor=1))
    output = study.snakemake("-n", fails=True)
    assert output.splitlines()[-1].endswith("restrictions.F2: unknown key 'max_donor'. Did you mean 'max_donors'?")
    assert "Traceback" not in output


def test_the_simulated_cohort_is_called_simulated(study):
    (study.path / "config.yaml").write_text(
        "{forest_sizes: [5], seeds: 1, restrictions: {own: {strategy: individual}}}"
    )
    study.snakemake()
    assert "Simulated data" in (study.path / "results/tables/summary.md").read_text()
    assert "The cohort is simulated" in (study.path / "results/report.html").read_text()
    assert study.table()["simulated"].all() and study.table("subjects")["simulated"].all()
