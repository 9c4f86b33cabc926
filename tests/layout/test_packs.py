"""One job for many cells."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import samples

from mixedwood.data.validation import validate
from mixedwood.evaluation.cross_validation import cross_validate
from mixedwood.evaluation.splitters import SPLITTERS
from mixedwood.forest.forests import Forests, SharedForests
from mixedwood.forest.task import Task
from mixedwood.parallel.workers import listening, serial, threads
from mixedwood.simulate import simulate_cohort
from mixedwood.strategies.restrictions import make_method
from mixedwood.study.cells import read_cell
from mixedwood.study.config import Config, read_config
from mixedwood.study.jobs import cell_job
from mixedwood.study.jobs.cell_content import describe
from mixedwood.study.jobs.cell_job import CellMaker
from mixedwood.study.jobs.snapshot import Snapshot
from mixedwood.study.progress.packs import deal_into_packs
from mixedwood.study.study import Study
from studies import CELL_RULE, ROOT, SMALL, Folder, results

RESTRICTIONS = SMALL["restrictions"] | {name: {"strategy": name} for name in ("blend", "stepwise", "ensemble", "lda")}
GRID = {"restrictions": RESTRICTIONS, "forest_sizes": [150, 7, 70], "seeds": 1}
SELECTION = {"s": {"n_features_to_select": 2, "n_rounds": 2, "max_folds": 4, "protocols": ["nested"]}}


@pytest.mark.parametrize("hold_out", ["case", "block"])
def test_shared_forests_give_the_same_numbers_from_fewer_trees(hold_out, monkeypatch):
    from mixedwood.forest import forests

    monkeypatch.setattr(forests, "BATCH_CASES", 1)
    cohort, grown = samples.cohort(), {Forests: [], SharedForests: []}
    splits, shared = SPLITTERS[hold_out]().splits(cohort), SharedForests(cohort)
    for size in (7, 70, 150, 20):  # a retry may take them out of order
        task = Task(cohort, size, 1, threads(2), shared)
        for options in [*RESTRICTIONS.values(), {"strategy": "ranked"}, {"strategy": "global"}]:
            with listening(grown[Forests].append):
                alone = describe(cohort, cross_validate(Task(cohort, size, 1), make_method(options), splits))
            with listening(grown[SharedForests].append):
                assert describe(cohort, cross_validate(task, make_method(options), splits)) == alone
    assert sum(grown[SharedForests]) < 0.5 * sum(grown[Forests])


def test_the_ensemble_fits_its_gaussian_parts_once_for_all_sizes_and_seeds(monkeypatch):
    from mixedwood.strategies.ensemble import table as parts

    cohort, method = samples.cohort(), make_method({"strategy": "ensemble"})
    cells = [(hold_out, *place) for hold_out in ("case", "block") for place in [(7, 1), (70, 1), (70, 2)]]

    def votes(task, hold_out):
        return cross_validate(task, method, SPLITTERS[hold_out]().splits(cohort)).votes.tolist()

    alone = [votes(Task(cohort, size, seed), hold_out) for hold_out, size, seed in cells]
    assert all(alone.count(one) == 1 for one in alone)
    priors, fit_prior = [], parts.fit_prior
    monkeypatch.setattr(parts, "fit_prior", lambda *arguments: priors.append(1) or fit_prior(*arguments))
    first = Task(cohort, 1, 0, forests=SharedForests(cohort))
    assert [votes(first.at(size, seed), hold_out) for hold_out, size, seed in cells] == alone
    assert len(priors) == 4 * 2 + 6  # one for each subject and splitter, and one without each pair of subjects


def test_a_job_that_meets_other_data_or_splits_computes_them_anew(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shared, errors = CellMaker(serial, SharedForests), []
    for number, (seed, hold_out) in enumerate([(0, "case"), (1, "case"), (1, "block")]):
        samples.frame(seed).to_csv("segments.csv", index=False)
        study, snapshot = Study(validate(Config, SMALL | {"hold_out": hold_out})), Snapshot(Path(str(number)))
        study.save(snapshot)
        cell = study.cells[0]
        files = snapshot.segments_file(cell.segments_name), snapshot.recipe_file(cell.recipe)
        shared.make(*files, cell.place, Path("shared.json"))
        CellMaker(serial).make(*files, cell.place, Path("alone.json"))
        assert read_cell("shared.json") == read_cell("alone.json")
        errors.append(read_cell("alone.json")["totals"]["brier"])
    assert len(set(errors)) == 3


def test_an_ensemble_without_a_forest_compiles_no_kernel(monkeypatch):
    compiled = []
    monkeypatch.setattr(cell_job, "_compile_once", compiled.append)
    table = simulate_cohort(subject_sizes=[9, 9])
    recipe = {"restriction": {"strategy": "ensemble"}, "classes": table.classes, "hold_out": "case"}
    with_waveforms = replace(table, views=replace(table.views, layout={"waveform": np.arange(62).reshape(2, 31)}))
    for segments, count in [(with_waveforms, 0), (table, 1)]:
        CellMaker(serial)._prepare(segments, recipe, 5, 1)
        assert len(compiled) == count


def test_the_papers_grid_is_dealt_into_jobs_of_minutes():
    study = Study(read_config([ROOT / "studies/paper.yaml"]))
    packs = deal_into_packs(study, study.cells)
    assert Counter(cell for pack in packs for cell in pack.cells) == Counter(study.cells)
    assert len(packs) > 20 and all(60 < pack.seconds < 300 for pack in packs)
    assert sum(len({(cell.problem, cell.seed) for cell in pack.cells}) for pack in packs) == 4 * 50


@pytest.mark.slow
def test_a_packed_cell_is_computed_once_for_a_users_rule_and_may_show_up_late(tmp_path, local):
    study = Folder.create(tmp_path)
    study.configure(pack=True)
    with (tmp_path / "Snakefile").open("a") as file:
        file.write(CELL_RULE)
    # As on a shared disk, two cells show only some time after their jobs have ended.
    study.inject(
        """
        from mixedwood.study.jobs.cell_job import CellMaker
        make = CellMaker.make
        def late(self, segments, recipe, place, output):
            make(self, segments, recipe, place, output)
            if output.stem == "F2":
                hidden, seconds = f"hidden-{place['seed']}", {1: 1, 2: 8}[place["seed"]]
                output.rename(hidden)
                os.system(f"(sleep {seconds}; mv {hidden} {output}) >/dev/null 2>&1 &")
        CellMaker.make = late
        """,
        script="pack.py",
    )
    output = study.snakemake("all", "cell_only", "--latency-wait", "60")
    assert "rule cell:" not in output and results(study) == local
    assert (tmp_path / "cell.txt").read_bytes() == local[0]["all/20/1/F2.json"]


@pytest.mark.slow
def test_a_pack_keeps_its_cells_through_failures_and_a_study_may_switch(tmp_path, slurm):
    study = Folder.create(tmp_path, env=slurm)
    study.configure(**GRID, selection=SELECTION, calibration=[1], pack=True)
    assert study.cells_to_run() == 16 + 1 + 6
    # One cell fails, and on its first try another gets the job killed.
    study.inject(
        """
        from mixedwood.study.jobs.cell_job import CellMaker
        make = CellMaker.make
        def sabotage(self, segments, recipe, place, output):
            print(output, file=open("tried", "a"), flush=True)
            if output.match("70/1/F2.json"):
                raise RuntimeError("a bad cell")
            if output.match("70/1/blend.json") and not os.path.exists("killed"):
                open("killed", "w").close()
                os.kill(os.getpid(), 9)
            make(self, segments, recipe, place, output)
        CellMaker.make = sabotage
        """,
        script="pack.py",
    )
    submit = ["snakemake", "--profile", "slurm", "--slurm-init-seconds-before-status-checks", "1", "--retries", "1"]
    study.run(*submit, fails=True)
    status = study.run("mixedwood", "status")
    assert "22 done, 0 running, 0 missing, 1 failed" in status and "RuntimeError: a bad cell" in status
    repeated = {cell for cell, tries in Counter((tmp_path / "tried").read_text().split()).items() if tries > 1}
    assert repeated - {"results/cells/all/70/1/F2.json"} == {"results/cells/all/70/1/blend.json"}

    assert study.redone("--config", "pack=false") == {"all/70/1/F2.json"}
    assert "Nothing to be done" in study.snakemake()
    packed = study.contents(), study.contents("analyses"), study.contents("selection")
    study.snakemake("--forceall", "--omit-from", "results")  # forced cells have a job each
    assert (study.contents(), study.contents("analyses"), study.contents("selection")) == packed
