from snakemake.settings.types import DeploymentMethod

from mixedwood.cells import Cell
from mixedwood.config import read_config
from mixedwood.errors import plain_errors
from mixedwood.layout import WORKFLOW, Layout, shell_prefix
from mixedwood.study import Study

# There is no `configfile:` here, because Snakemake would merge it into the user's.
with plain_errors():
    STUDY = Study(
        read_config(workflow.overwrite_configfiles, workflow.config_settings.config)
    )
FILES = Layout(STUDY)
RESULTS = STUDY.results
CELL = Cell("{problem}", "{forest_size}", "{seed}", "{restriction}")

ENV = str(WORKFLOW / "envs/mixedwood.yaml")

IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
shell.prefix(shell_prefix(STUDY.config, IN_CONDA))

# Local Dask workers share the job's CPUs and memory. Those on SLURM are jobs of their own.
DASK = STUDY.config.dask
PROCESSES = DASK.workers if DASK and DASK.cluster == "local" else 0


def recipe_text(wildcards, output):
    return FILES.recipe_texts[output[0]]


def cell_recipe(wildcards):
    return FILES.cell_recipes[wildcards.problem, wildcards.restriction]


def cell_minutes(wildcards, attempt):
    waiting = DASK.timeout / 60 if DASK and DASK.cluster == "slurm" else 0
    return STUDY.cost(Cell(**wildcards)).minutes_to_request(attempt) + round(waiting)


def cell_megabytes(wildcards, attempt):
    return STUDY.cost(Cell(**wildcards)).megabytes_to_request(attempt) * (1 + PROCESSES)
