import json
from functools import cache

from mixedwood import layout
from mixedwood.study.cells import ForestCell, SelectionCell, log_path
from mixedwood.study.config import DEFAULT_FILE, read_config
from mixedwood.errors import plain_errors
from mixedwood.study.output_files import data_summary_files, result_files

with plain_errors():
    if IN_A_JOB:
        RUN = layout.Run.join(CONFIG_FILES[0])
    else:
        RUN = layout.NewRun(read_config(CONFIG_FILES, CONFIG_OVERRIDES), CONFIG_FILES or [DEFAULT_FILE])
        hand_config_to_jobs(RUN.snapshot.config_file)

CONFIG = RUN.config
RESULTS = CONFIG.results
SNAPSHOT = RUN.snapshot
FOREST_CELL = ForestCell("{problem}", "{forest_size}", "{seed}", "{restriction}")
SELECTION_CELL = SelectionCell("{name}", "{seed}", "{protocol}")
ENV = str(layout.WORKFLOW.parent / "envs/mixedwood.yaml")

shell.prefix(layout.shell_prefix(CONFIG, IN_CONDA))

# Local Dask workers share the job's CPUs and memory. Those on SLURM are jobs of their own, and may queue.
DASK = CONFIG.dask
PROCESSES = DASK.workers if DASK and DASK.cluster == "local" else 0
QUEUE_MINUTES = round(DASK.timeout / 60) if DASK and DASK.cluster == "slurm" else 0


@cache
def surveyed_run():
    # The cells depend on what the recordings turn out to hold. A dry run reads them itself, as `mixedwood plan` does.
    if RUN.unread_recordings and jobs_will_run():
        checkpoints.recordings.get()
    with plain_errors():
        RUN.tidying
    return RUN


@cache
def save_snapshot():
    run = surveyed_run()
    if jobs_will_run():
        with plain_errors():
            SNAPSHOT.save_study(run.study)


def targets(_wildcards):
    return surveyed_run().targets(also_finished=finished_files_matter())


def unless_right(outputs):
    """The input that makes a job run, or none if its outputs are right already."""
    if IN_A_JOB:
        return []
    run = surveyed_run()
    save_snapshot()
    if not run.right_files.issuperset(map(str, outputs)):
        return [RUN.tidied]
    for file in outputs:
        forget_provenance(file)
    return []


def tidy_input(_wildcards):
    save_snapshot()
    return [RUN.claimed]


def results_input(_wildcards):
    return unless_right(result_files(CONFIG)) + surveyed_run().cell_files(also_finished=finished_files_matter())


def cell_of(wildcards):
    return (SelectionCell if "protocol" in wildcards.keys() else ForestCell)(**wildcards)


def cell_minutes(wildcards, attempt):
    return RUN.cost(cell_of(wildcards)).minutes_to_request(attempt) + QUEUE_MINUTES


def cell_megabytes(wildcards, attempt):
    return RUN.cost(cell_of(wildcards)).megabytes_to_request(attempt) * (1 + PROCESSES)
