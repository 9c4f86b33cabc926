"""A study on a real SLURM cluster, through all that a weekend may bring."""

import os
import random
from contextlib import ExitStack

import pytest

from studies import SUBMIT, Folder, capped, jobs, preempt, results, until

pytestmark = pytest.mark.slow

SEEDS, CAP = 8, 2  # 16 cells, or four packs: enough to leave a job for each mishap, whatever their order
MISHAPS = ["cancel", "cancel", "preempt", "preempt", "kill"]
# A cell waits for its turn, so that every mishap meets running jobs. Its lock shows if it runs twice at once.
GATE = """
    import fcntl
    from pathlib import Path
    from mixedwood.study.jobs.cell_job import CellMaker
    make, job = CellMaker.make, os.environ["SLURM_JOB_ID"]

    def has_turn():
        try:
            os.unlink("gate/turn")
        except FileNotFoundError:
            return os.path.exists("gate/open") or os.path.exists(f"gate/open-{job}")
        return True

    def make_in_turn(self, segments, recipe, place, output):
        with open("gate/" + str(output).replace("/", "-"), "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                Path("gate/twice").touch()
            Path(f"gate/waiting-{job}").touch()
            while not has_turn():
                time.sleep(0.1)
            os.unlink(f"gate/waiting-{job}")
            make(self, segments, recipe, place, output)
            with open("gate/made", "a") as made:
                made.write(f"{output}\\n")

    CellMaker.make = make_in_turn
"""


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = Folder.create(tmp_path_factory.mktemp("local"))
    folder.configure(seeds=SEEDS, pack=True)
    folder.snakemake()
    return results(folder)


@pytest.mark.parametrize("pack", [False, True], ids=["unpacked", "packed"])
@pytest.mark.parametrize("history", range(int(os.environ.get("MIXEDWOOD_SOAK", 1))))
def test_a_study_ends_with_a_local_runs_tables(forgetful_slurm, local, tmp_path, history, pack):
    study, gate = Folder.create(tmp_path, env=forgetful_slurm), tmp_path / "gate"
    study.configure(seeds=SEEDS, pack=pack)
    study.inject(GATE, script="pack.py" if pack else "cell.py")
    gate.mkdir()
    (gate / "made").touch()
    chance = random.Random(f"{history} {pack}")

    def made():
        return (gate / "made").read_text().split()

    def waiting():
        return sorted(job for [job] in jobs(study, "%i", "-t", "running") if (gate / f"waiting-{job}").exists())

    def let_one_cell_finish():
        before = len(made())
        (gate / "turn").touch()
        until(lambda: len(made()) > before)

    with capped(study, CAP), ExitStack() as stack:
        snakemake = stack.enter_context(study.running(*SUBMIT))
        for mishap in chance.sample(MISHAPS, len(MISHAPS)):
            victim = chance.choice(until(waiting))
            if mishap == "cancel":
                study.run("scancel", victim)
                until(lambda victim=victim: [victim] not in jobs(study, "%i"))
            elif mishap == "preempt":
                preempt(study)
            else:
                until(lambda: "QOSMaxSubmitJobPerUserLimit" in study.output())
                snakemake.kill()
                snakemake.wait()
                study.run("snakemake", "--unlock")
                snakemake = stack.enter_context(study.running(*SUBMIT))
                until(lambda: "An earlier run has left" in study.output())
                for [job] in jobs(study, "%i"):
                    (gate / f"open-{job}").touch()
                until(lambda: "has been submitted" in study.output())
            let_one_cell_finish()
        (gate / "open").touch()
        assert snakemake.wait(300) == 0
    assert results(study) == local
    assert not (gate / "twice").exists() and sorted(made()) == sorted(f"results/cells/{cell}" for cell in local[0])
    assert not jobs(study, "%i")
