"""Results follow the content of the config and the data, never file times."""

import os
import random
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
import samples
import yaml

from mixedwood.io import files as checksums
from mixedwood.parallel.workers import serial
from mixedwood.report.tables.methods import MethodResults
from mixedwood.report.text.data_summary import describe_data
from mixedwood.study.config import read_config
from mixedwood.study.jobs.cell_job import CellMaker
from mixedwood.study.jobs.snapshot import Snapshot
from mixedwood.study.study import Study
from studies import CELL_RULE, SMALL, until

pytestmark = pytest.mark.slow

F2_CELLS = {"all/20/1/F2.json", "all/20/2/F2.json"}
F1 = SMALL["restrictions"] | {"F2": {"strategy": "ranked", "max_donors": 1}}


def sync(source, target):
    """As `rsync -a` does it: files keep their times, and nothing is deleted."""
    shutil.copytree(source.path / "results", target.path / "results", dirs_exist_ok=True)


def test_a_clone_redoes_no_cell(finished, tmp_path):
    clone = finished.copy(tmp_path / "clone")
    shutil.rmtree(clone.path / ".snakemake")
    shutil.rmtree(clone.path / "results/logs")
    for age, file in enumerate(sorted(clone.files("").values(), reverse=True)):
        os.utime(file, (1e9 - age, 1e9 - age))
    assert clone.cells_to_run() == 0 and "Nothing to be done" in clone.snakemake()
    shutil.rmtree(clone.path / "results/receipts")
    assert clone.computed() == set() and clone.contents("tables") == finished.contents("tables")


def test_a_failed_rerun_leaves_no_old_table_and_keeps_the_users_files(study):
    mine = [study.path / "results" / name for name in ("figures/mine.pdf", "tables/notes.csv", "cells/all/20/1/a.json")]
    for file in mine:
        file.write_text("mine")
    (study.path / "results/tables/summary.tex").write_text("my edit")
    samples.frame(seed=1).to_csv(study.path / "segments.csv", index=False)
    study.inject("sys.exit(1)")
    study.snakemake(fails=True)
    assert set(study.files("tables")) == {"data.txt", "notes.csv"} and set(study.files("figures")) == {"mine.pdf"}
    assert "report.html" not in study.files("") and all(file.read_text() == "mine" for file in mine)
    assert b"my edit" in study.contents("superseded").values()


def test_a_renamed_figure_takes_its_files_along_unless_they_were_edited(study):
    study.run("mixedwood", "partial")
    (study.path / "results/figures/errors.pdf").write_text("retouched")
    study.configure(figures={"renamed": {}})
    assert study.computed() == set()
    assert {name for name in study.files("figures") if name.startswith(("err", "ren"))} == {
        "errors.pdf",
        "renamed.pdf",
        "renamed.png",
    }
    assert not study.files("partial") and "Nothing to be done" in study.snakemake()


def test_a_renamed_restriction_keeps_its_cells(study):
    before = study.contents()
    study.configure(restrictions=dict.fromkeys(("individual", "twin"), SMALL["restrictions"]["F2"]))
    assert study.computed("--omit-from", "results") == set()
    assert set(study.contents().values()) == {before[name] for name in F2_CELLS} and len(study.files()) == 4


def test_a_second_run_on_the_same_results_is_refused_from_any_folder_while_the_first_goes_on(study, tmp_path):
    other = study.copy(tmp_path / "other")
    other.configure(results=str(study.path / "results"), restrictions=F1)
    study.configure(seeds=3)
    study.configure("other.yaml", restrictions=F1)
    study.inject("open('started', 'w').close()\nwhile not os.path.exists('go'): time.sleep(0.1)")
    with study.start("snakemake", "--cores", "1") as first:
        try:
            until(lambda: (study.path / "started").exists())
            refusal = study.snakemake("results/cells/all/20/1/F2.json", "--configfile", "other.yaml", fails=True)
            assert "another run is writing to it" in other.snakemake(fails=True)
        finally:
            (study.path / "go").touch()
        first.communicate()
    assert "cannot be locked" in refusal and first.returncode == 0 and set(study.table()["seeds"]) == {3}


def test_a_rule_of_the_users_own_can_take_a_cell_or_a_table(study):
    with (study.path / "Snakefile").open("a") as file:
        inputs = "'results/cells/all/20/1/F2.json', 'results/tables/summary.csv'"
        file.write(f"\nrule mine:\n    input: {inputs}\n    output: 'mine.txt'\n    shell: 'cat {{input}} >{{output}}'")
        file.write(f"\n{CELL_RULE}")
        file.write("\nrule later:\n    input: targets\n    output: 'later.txt'\n    run: shell('touch {output}')\n")
    assert study.computed("later") == set() and (study.path / "later.txt").exists()
    assert study.computed("mine") == set() and "Nothing to be done" in study.snakemake("mine")
    study.configure(restrictions=F1)
    shutil.rmtree(study.path / ".snakemake")  # Snakemake's records must not be needed
    assert study.computed("mine", "cell_only") == F2_CELLS and '"max_donors":1' in (study.path / "mine.txt").read_text()
    # The first config's cell comes back from superseded/, and is older than mine.txt.
    study.configure()
    assert study.computed("--omit-from", "results") == set()
    assert study.computed("cell_only") == set() and '"max_donors":2' in (study.path / "cell.txt").read_text()


def test_a_study_never_writes_over_its_table(study):
    shutil.copy(study.path / "segments.csv", study.path / "results/tables/subjects.csv")
    study.configure(data={"table": "results/tables/subjects.csv"})
    assert "subjects.csv is an input" in study.snakemake(fails=True)


def test_a_file_is_read_again_only_if_it_may_have_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checksums, "SETTLING_SECONDS", 0)
    reads, read = [], checksums.content_checksum
    monkeypatch.setattr(checksums, "content_checksum", lambda path: reads.append(path) or read(path))
    file = Path("night.edf")
    file.write_text("one")
    first, times = checksums.file_checksum(file), file.stat()
    assert checksums.file_checksum(file) == first and len(reads) == 1
    until(lambda: file.write_text("two") and file.stat().st_ctime_ns != times.st_ctime_ns)
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert checksums.file_checksum(file) != first


def fresh_tables(study, folder):
    """The tables of the study's config and data, made in a new folder without Snakemake."""
    with chdir(study.path):
        fresh = Study(read_config(overrides={"results": folder}))
    snapshot, cells = Snapshot(folder / "snapshot"), {cell: Path(cell.path(folder)) for cell in fresh.cells}
    fresh.save(snapshot)
    for cell, path in cells.items():
        files = snapshot.segments_file(cell.segments_name), snapshot.recipe_file(cell.recipe)
        CellMaker(serial).make(*files, cell.place, path)
    MethodResults(fresh, cells, "", {}).write(folder)
    tables = {file.name: file.read_bytes() for file in (folder / "tables").iterdir()}
    return tables | {"data.txt": describe_data(fresh).encode()}, {path.read_bytes() for path in cells.values()}


def edit_config(rng, study, _other):
    config = yaml.safe_load((study.path / "config.yaml").read_text())
    choices = {
        "seeds": [1, 2, [2]],
        "restrictions": [SMALL["restrictions"], F1, {"individual": F1["F2"], "own": F1["individual"]}],
        "problems": [{"all": ["a", "b"]}, {"all": ["a", "b", "c"]}],
        "figures": [{"errors": {}}, {"mine": {}}],
    }
    key = rng.choice(list(choices))
    study.configure(**config | {key: rng.choice(choices[key])})


def swap_table(rng, study, _other):
    samples.frame(seed=rng.randrange(2)).to_csv(study.path / "segments.csv", index=rng.random() < 0.3)
    os.utime(study.path / "segments.csv", (1e9, 1e9))


def sync_from_other(_rng, study, other):
    sync(other, study)


def copy_other(_rng, study, other):
    shutil.rmtree(study.path)
    other.copy(study.path)


def delete_some(rng, study, _other):
    paths = sorted((study.path / "results").rglob("*"))
    for path in [*rng.sample(paths, min(3, len(paths))), *rng.choice([[], [study.path / ".snakemake"]])]:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def overwrite_some(rng, study, _other):
    for under in ("cells", "tables"):
        if files := sorted(study.files(under).values()):
            rng.choice(files).write_bytes(rng.choice(files).read_bytes()[: rng.choice([50, None])])


def shuffle_times(rng, study, _other):
    for file in sorted(study.files("").values()):
        os.utime(file, (rng.uniform(1e9, 2e9),) * 2)


@pytest.mark.parametrize("seed", range(int(os.environ.get("MIXEDWOOD_SOAK", 1))))
def test_after_any_history_the_tables_are_those_of_a_fresh_run(finished, tmp_path, seed):
    rng, studies = random.Random(seed), [finished.copy(tmp_path / name) for name in "ab"]
    events = [edit_config] * 3 + [sync_from_other] * 2
    events += [swap_table, copy_other, delete_some, overwrite_some, shuffle_times]
    history = rng.sample(events, len(events)) + rng.choices(events, k=14)
    for turn in range(8 if "MIXEDWOOD_SOAK" in os.environ else 4):  # four have every kind of event
        study, other = studies[turn % 2], studies[1 - turn % 2]
        for event in history[3 * turn : 3 * turn + 3]:
            event(rng, study, other)
        tables, cells = fresh_tables(study, tmp_path / f"fresh{turn}")
        lacking = cells - {*study.contents().values(), *study.contents("superseded/cells").values()}
        assert study.cells_to_run() == len(study.computed()) == len(lacking)
        assert study.contents("tables") == tables
        figures = yaml.safe_load((study.path / "config.yaml").read_text()).get("figures", ["errors"])
        assert {*figures, "optimism", "brier", "alpha"} <= {Path(name).stem for name in study.files("figures")}
    assert "Nothing to be done" in study.snakemake()
