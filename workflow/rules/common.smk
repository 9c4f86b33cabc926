import json
from functools import cache

from snakemake.settings.types import DeploymentMethod

from mixedwood import layout
from mixedwood.cells import ForestCell, SelectionCell, log_path
from mixedwood.config import Recordings, read_config
from mixedwood.errors import plain_errors
from mixedwood.files import checksum
from mixedwood.recordings import recording_jobs
from mixedwood.study import Study

# There is no `configfile:` here, because Snakemake would merge it into the user's.
with plain_errors():
    CONFIG = read_config(workflow.overwrite_configfiles, workflow.config_settings.config)
    RECORDINGS = recording_jobs(CONFIG.data, CONFIG.results) if isinstance(CONFIG.data, Recordings) else {}

RESULTS = CONFIG.results
FOREST_CELL = ForestCell("{problem}", "{forest_size}", "{seed}", "{restriction}")
SELECTION_CELL = SelectionCell("{name}", "{seed}", "{protocol}")
ENV = str(layout.WORKFLOW / "envs/mixedwood.yaml")

IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
shell.prefix(layout.shell_prefix(CONFIG, IN_CONDA))

# Local Dask workers share the job's CPUs and memory. Those on SLURM are jobs of their own, and may queue.
DASK = CONFIG.dask
PROCESSES = DASK.workers if DASK and DASK.cluster == "local" else 0
QUEUE_MINUTES = round(DASK.timeout / 60) if DASK and DASK.cluster == "slurm" else 0


@cache
def files():
    with plain_errors():
        return layout.Layout(Study(CONFIG))


# A table can be checked at once. Recordings have to become segments first.
if not RECORDINGS:
    files()


def targets(_wildcards):
    done = checkpoints.recordings.get().output if RECORDINGS else []
    return [*done, *files().targets]


def snapshot(_wildcards):
    return files().recipes["study"]


def cell_of(wildcards):
    return (SelectionCell if "protocol" in wildcards.keys() else ForestCell)(**wildcards)


def cell_minutes(wildcards, attempt):
    return files().study.cost(cell_of(wildcards)).minutes_to_request(attempt) + QUEUE_MINUTES


def cell_megabytes(wildcards, attempt):
    return files().study.cost(cell_of(wildcards)).megabytes_to_request(attempt) * (1 + PROCESSES)


def recording_job(wildcards):
    return RECORDINGS[f"{RESULTS}/recordings/{wildcards.checksum}.npz"]
