"""What `status` and a run make of logs and of SLURM's answers that the test cluster cannot give."""

import json
import math
import os
import signal
import subprocess
from pathlib import Path

import pytest
import samples

from mixedwood.cli import main
from mixedwood.layout import bare_command, submissions
from mixedwood.parallel.slurm import limits
from mixedwood.parallel.slurm.commands import ListedJob, is_passing
from mixedwood.parallel.slurm.endings import BEGUN, FAILED, judge, with_marks
from mixedwood.parallel.slurm.limits import profile_limits
from mixedwood.study.progress import cell_states
from mixedwood.study.results.runs import Ledger
from studies import ONE_CELL, Folder, until

UNRELATED = "slurmstepd-n1: error: couldn't chdir to `/gone': No such file or directory: going to /tmp instead\n"
CANCELLED = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-01-02T03:04:05{} ***\n"
NEW_OOM = "[2025-01-02T03:04:05.678] error: Detected 1 oom_kill event in StepId=7.batch.\n"
QUOTA = "mixedwood: Cannot write F2.json: Disk quota exceeded."


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.mark.parametrize(
    ("slurm_log", "cell_log", "cause"),
    [
        (UNRELATED + NEW_OOM, "", "SLURM: out of memory (Detected 1 oom_kill"),
        (CANCELLED.format("") + NEW_OOM, "", "SLURM: out of memory"),
        (UNRELATED + CANCELLED.format(" DUE TO TIME LIMIT"), "OSError: retrying\nand going on\n", "SLURM: out of time"),
        (UNRELATED, QUOTA + "\n", QUOTA),
        (UNRELATED + "bash: F2.log: Disk quota exceeded\n", "", "bash: F2.log: Disk quota exceeded"),
        (UNRELATED, "OSError: retrying\nand going on\n", "It was killed"),
        ("", "Traceback (most recent call last):\nMemoryError\n", "MemoryError"),
    ],
)
def test_status_gives_the_deciding_cause(capsys, monkeypatch, slurm_log, cell_log, cause):
    samples.frame().to_csv("segments.csv", index=False)
    Folder(Path()).configure(**ONE_CELL)
    monkeypatch.setattr(cell_states, "list_jobs", lambda clusters: {})
    write(".snakemake/slurm_logs/rule_cell/7.log", slurm_log)
    write("results/logs/cells/all/20/1/F2.log", f"Process {os.getpid()} on n1, SLURM job 7\n{cell_log}")
    main(["status", "--json"])
    status = json.loads(capsys.readouterr().out)
    [cell] = status["unfinished"]
    assert cell["state"] == "failed" and cell["cause"].startswith(cause)
    assert (status["progress"], status["seconds_left"], status["snakemake_is_running"]) == (0, None, False)


def test_only_the_last_start_of_a_requeued_job_counts():
    preempted = f"{BEGUN}\n" + CANCELLED.format(" DUE TO PREEMPTION")
    assert judge("", preempted).outcome == "interrupted"
    assert judge("", f"{preempted}{BEGUN}\n{FAILED}\n").outcome == "failed"


def test_a_job_that_is_told_to_stop_lasts_until_its_command_has_cleaned_up():
    write("cell.sh", "trap 'sleep 0.5; touch clean; exit 1' TERM; touch ready; while :; do sleep 0.1; done")
    script = with_marks(bare_command("set -e; run() { sh cell.sh; }; run", threads=1))
    with subprocess.Popen(["sh", "-c", script], start_new_session=True) as job:
        until(Path("ready").exists)
        os.killpg(job.pid, signal.SIGTERM)
    assert job.returncode == 1 and Path("clean").exists()


def test_a_cap_is_told_from_a_limit_on_the_job_itself():
    policy = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
    assert is_passing(f"AssocMaxSubmitJobLimit; {policy}") and is_passing(f"QOSGrpSubmitJobsLimit; {policy}")
    assert not is_passing(f"QOSMaxWallDurationPerJobLimit; {policy}")
    reasons = ["QOSMaxWallDurationPerJobLimit", "QOSMaxJobsPerUserLimit", "QOSMaxCpuPerUserLimit", "Priority"]
    assert [ListedJob("1", "PENDING", "a", why).can_never_start for why in reasons] == [True, False, False, False]


def test_limits_are_those_of_the_profiles_partition_for_the_rule(monkeypatch):
    answers = {
        "sinfo": "day|4000|8\nday|64000|32\nlong|1|16\n",
        "scontrol": "PartitionName=day Default=YES MaxTime=1-02:03:00 MaxMemPerCPU=1000\n"
        "PartitionName=long Default=NO MaxTime=UNLIMITED MaxCPUsPerNode=4 MaxMemPerNode=UNLIMITED\n",
    }
    monkeypatch.setattr(limits, "ask", lambda program, *_, clusters: answers[program])
    monkeypatch.setattr(limits, "_all_limits", limits._all_limits.__wrapped__)
    day, long = ("day", 26 * 60 + 3, 32000, 32), ("long", math.inf, math.inf, 4)
    assert profile_limits({}, "cell") == day
    assert profile_limits({"default-resources": ["slurm_partition='day,long'"]}, "cell") == long
    for by_rule in ({"pack": {"slurm_partition": "long"}}, ["pack:slurm_partition=long"]):
        assert [profile_limits({"set-resources": by_rule}, rule) for rule in ("cell", "pack")] == [day, long]


@pytest.fixture
def books(monkeypatch):
    """With one job, and a queue and a clock that the test sets."""
    ledger = Ledger(Path("results"))
    ledger.file.parent.mkdir(parents=True)
    books = submissions.Submissions("run", ledger, latency=60)
    books.queue, books.now = {}, 0
    monkeypatch.setattr(submissions, "list_jobs", lambda name="", clusters="": {} if name else books.queue)
    monkeypatch.setattr(submissions.time, "monotonic", lambda: books.now)
    books.add("job", {}, "", retries=0)
    return books


def test_a_job_that_vanishes_is_repeated_once_its_log_has_had_time_but_not_for_ever(books):
    outcomes = []
    for _ in range(submissions.MOST_REPEATS + 1):
        books.accepted("job", "7", Path("7.log"))
        books.look_at_queue()
        assert books.ending("job", [], []) is None
        books.now += 61
        outcomes.append(books.ending("job", [], []).outcome)
        books.repeat("job", "vanished")
    assert outcomes == ["interrupted"] * submissions.MOST_REPEATS + ["failed"]


def test_a_cap_is_waited_for_only_while_room_may_come_free(books):
    books.hold_back("job", "AssocMaxSubmitJobLimit")
    for queue, is_worth_it in [({"1": ListedJob("1", "RUNNING", "a", "")}, True), ({}, False)]:
        books.queue, books.now = queue, books.now + submissions.PATIENCE + 1
        books.look_at_queue()
        assert books.is_worth_waiting() == is_worth_it
