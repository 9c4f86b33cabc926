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

# The path of the scripts is kept out of `params`, so that moving the installation redoes nothing.
shell.prefix(
    shell_prefix(
        DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
    )
)


def recipe_text(wildcards, output):
    return FILES.recipe_texts[output[0]]


def cell_recipe(wildcards):
    return FILES.cell_recipes[wildcards.problem, wildcards.restriction]
