"""The workflow on a real SLURM cluster, and installed from a wheel."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import samples

from studies import ONE_CELL, ROOT, SUBMIT, SUBMIT_CELLS, Folder, jobs, results, until

pytestmark = pytest.mark.slow


@pytest.fixture
def study(slurm, tmp_path):
    return Folder.create(tmp_path, env=slurm)


def test_a_read_only_wheel_runs_on_slurm_with_no_home_and_compiles_once(slurm, local, tmp_path):
    uv = shutil.which("uv") or ROOT / ".uv/bin/uv"
    venv, export = tmp_path / "venv", tmp_path / "requirements.txt"
    subprocess.run([uv, "build", "-q", "-o", tmp_path, ROOT], check=True)  # the wheel is built from the sdist
    subprocess.run(
        [uv, "export", "-q", "--no-dev", "--no-emit-project", "--no-hashes", "-o", export], cwd=ROOT, check=True
    )
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, venv], check=True)
    subprocess.run(
        [uv, "pip", "install", "-q", "--compile", "-p", venv, "-c", export, *tmp_path.glob("*.whl")], check=True
    )
    # Root can write anywhere, so the home is not a folder, and the installation is watched for new files.
    installed = set(venv.rglob("*"))
    study = Folder.create(tmp_path / "study", programs=venv / "bin", env=slurm | {"HOME": os.devnull})
    del study.env["NUMBA_CACHE_DIR"]
    study.env["XDG_CACHE_HOME"] = str(tmp_path / "cache")  # Snakemake itself does not start without one
    profile = study.path / "slurm/config.yaml"
    profile.write_text(profile.read_text().replace("# slurm_partition: short", "slurm_partition: other"))
    study.run("snakemake", "--profile", "slurm")
    assert results(study) == local
    assert jobs(study, "%P|%C|%T", "-t", "all") == [["other", "1", "COMPLETED"]] * 4
    assert sum(b"Compiling" in log for log in study.contents("logs/cells").values()) == 1
    assert "Missing metadata" not in study.run("snakemake", "--report", "provenance.html")
    assert (study.path / "provenance.html").exists() and set(venv.rglob("*")) == installed

    # A node with another CPU compiles for itself, and gets the same numbers.
    study.env |= {"NUMBA_CPU_NAME": "generic"}
    study.files()["all/20/1/F2.json"].unlink()
    assert study.cells_redone() and study.contents() == local[0]
    assert len(list(study.path.glob(".snakemake/compiled/mixedwood/*/*.done"))) == 2


def test_cancelled_killed_and_out_of_memory_jobs_are_retried(study, local):
    study.inject(
        """
        first = not os.path.exists(mark := cell.replace("/", "-"))
        open(mark, "w").close()
        if first and cell.endswith("1/F2.json"):
            os.system("scancel $SLURM_JOB_ID; sleep 60")
        if first and cell.endswith("2/F2.json"):
            os.kill(os.getpid(), 9)
        if cell.endswith("1/individual.json"):
            ballast = b"x" * 850_000_000  # more than the first request, and less than the second
            time.sleep(3)
            del ballast
        """
    )
    study.run(*SUBMIT_CELLS)
    assert study.contents() == local[0]
    ended = jobs(study, "%T|%k|%m|%l", "-t", "all", "--sort", "i")
    assert [state for state, *_ in ended].count("COMPLETED") == 4 and len(ended) == 7
    first, second = [job[2:] for job in ended if job[1].endswith("1_individual")]
    assert [int(re.match(r"\d+", value)[0]) for value in second] == [2 * int(re.match(r"\d+", v)[0]) for v in first]


def test_status_gives_slurms_reason_for_a_failure(study):
    study.configure(**ONE_CELL)
    study.inject(
        "from mixedwood.study.jobs.logs import announce; announce(); ballast = b'x' * 1_200_000_000; time.sleep(60)"
    )
    study.run(*SUBMIT, "--retries", "0", fails=True)
    assert re.search(r"cause: SLURM: .*exceeded memory limit", study.run("mixedwood", "status"))
    assert set(study.files("tables")) == {"data.txt"} and not (study.path / "results/report.html").exists()


def test_a_run_works_from_the_config_and_data_that_it_started_with(study, local):
    study.configure("mine.yaml")
    study.inject("open('started', 'w').close()\nwhile not os.path.exists('go'): time.sleep(0.2)")
    with study.start(*SUBMIT, "--jobs", "2", "--retries", "0", "--configfile", "mine.yaml") as snakemake:
        try:
            until(lambda: (study.path / "started").exists())
            study.configure("mine.yaml", problems={"all": ["a", "b"]})
            samples.frame(seed=1).to_csv(study.path / "segments.csv", index=False)
            assert study.cells_to_run("--configfile", "mine.yaml") == 4
            status = study.run("mixedwood", "status", "--configfile", "mine.yaml")
            assert re.search("[12] running", status) and "has changed since this run began" in status
            (study.path / "mine.yaml").write_text("seeds: [half typed")
        finally:
            (study.path / "go").touch()
        output, _ = snakemake.communicate(timeout=300)
    assert snakemake.returncode == 0, output
    assert results(study) == local


def test_cells_can_share_jobs(study, local):
    study.run(*SUBMIT_CELLS, "--groups", "cell=cells", "--group-components", "cells=2", "--cores", "1")
    assert study.contents() == local[0]
    assert jobs(study, "%C", "-t", "all") == [["1"]] * 2


def test_a_study_can_run_in_one_allocation(study, local):
    command = "snakemake --cores $SLURM_CPUS_PER_TASK --config pack=true"
    study.run("sbatch", "--wait", "-c", "2", "--mem", "4G", "--wrap", command)
    assert results(study) == local
    assert len(jobs(study, "%i", "-t", "all")) == 1


def listeners(study):
    """The TCP addresses on which this study's own processes listen."""
    for process in psutil.process_iter(["cwd", "cmdline"]):
        if process.info["cwd"] == str(study.path) and re.search("cell.py|dask", " ".join(process.info["cmdline"])):
            yield from (one.laddr for one in process.net_connections("tcp") if one.status == psutil.CONN_LISTEN)


def answers_http(address):
    with socket.create_connection(address, timeout=5) as connection:
        connection.sendall(b"GET /health HTTP/1.0\r\n\r\n")
        try:
            return connection.recv(100).startswith(b"HTTP/1.1 200")
        except ConnectionError:
            return False


def test_dask_on_slurm_is_private_and_survives_a_cancelled_worker(study, local):
    study.configure(**ONE_CELL, dask={"cluster": "slurm", "interface": "lo"})
    # The cell stops after its first result, with the workers in the middle of the rest.
    study.inject(
        """
        from mixedwood.parallel.dask_clusters import DaskWorkers
        result = DaskWorkers._result
        def pause(self, future):
            value = result(self, future)
            if not os.path.exists("go"):
                self.client.wait_for_workers(2)
                with open("addresses", "w") as file:
                    print(self.client.scheduler.address, *self.client.nthreads(), file=file)
            while not os.path.exists("go"):
                time.sleep(0.2)
            return value
        DaskWorkers._result = pause
        """
    )
    with study.start(*SUBMIT_CELLS, "--retries", "0") as snakemake:
        try:
            addresses = until(lambda: (study.path / "addresses").exists() and (study.path / "addresses").read_text())
            assert [address[:6] for address in addresses.split()] == ["tls://"] * 3
            open_ports = list(listeners(study))
            assert len(open_ports) >= 3 and {address.ip for address in open_ports} == {"127.0.0.1"}
            assert not any(map(answers_http, open_ports))
            workers = [job for [job] in jobs(study, "%i", "-n", "mixedwood-dask")]
            study.run("scancel", *workers)
            until(lambda: not set(workers) & {job for [job] in jobs(study, "%i")})
        finally:
            (study.path / "go").touch()
        assert snakemake.communicate(timeout=300) and snakemake.returncode == 0
    assert study.contents()["all/20/1/F2.json"] == local[0]["all/20/1/F2.json"]
    until(lambda: not jobs(study, "%i"), 20)


@pytest.mark.parametrize("ending", ["timeout", "cancel", "scancel"])
def test_dask_workers_that_never_start_leave_the_queue(study, ending):
    settings = {
        "cluster": "slurm",
        "interface": "lo",
        "partition": "closed",
        "timeout": 4 if ending == "timeout" else 99,
    }
    study.configure(**ONE_CELL, dask=settings)
    command = [*SUBMIT, "--retries", "0"] if ending == "scancel" else ["snakemake", "--cores", "1"]
    with study.start(*command) as snakemake:
        until(lambda: len(jobs(study, "%i", "-n", "mixedwood-dask")) == 2)
        if ending == "scancel":
            study.run("scancel", *jobs(study, "%i", "-t", "running")[0])
        if ending == "cancel":
            log = Path(study.files("logs/cells")["all/20/1/F2.log"]).read_text()
            os.kill(int(log.split()[1]), signal.SIGTERM)
        output, _ = snakemake.communicate(timeout=120)
    assert snakemake.returncode and ("No Dask worker has run for 4 s" in output) == (ending == "timeout")
    until(lambda: not jobs(study, "%i"), 20)
