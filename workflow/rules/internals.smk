# Snakemake has no public interface for these. They are used nowhere else, and pyproject.toml bounds its version.

from snakemake.io import IOFile
from snakemake.settings.types import DeploymentMethod
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

IN_A_JOB = not workflow.is_main_process
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
# There is no `configfile:` in the workflow, because Snakemake would merge it into the user's.
CONFIG_FILES = [Path(file) for file in workflow.config_settings.configfiles]
CONFIG_OVERRIDES = workflow.config_settings.config


def hand_config_to_jobs(file):
    """Snakemake gives this file to its jobs as their --configfile."""
    workflow.config_settings.configfiles = [file.resolve()]


def jobs_will_run():
    return workflow.executor_plugin is not None and not workflow.dryrun


def finished_files_matter():
    """They do to --forcerun and --forceall, and to options that run nothing, such as --summary."""
    settings = workflow.dag_settings
    return workflow.executor_plugin is None or settings.forceall or bool(settings.forcerun)


def forget_provenance(file):
    """Snakemake would make a file again if the rule's inputs or code are not those that it has on record."""
    workflow.persistence.cleanup_metadata(IOFile(str(file), rule=next(iter(workflow.rules))))


def use_for_slurm(executor):
    """Under the plugin's own name, so that every profile and every --slurm option stays as it is."""
    ExecutorPluginRegistry().get_plugin("slurm").executor = executor


def jobs_to_run():
    return workflow.dag.needrun_jobs()


def latency_wait():
    return workflow.execution_settings.latency_wait


def retries_left(job):
    return job.restart_times - (job.attempt - 1)


def set_request(job, minutes, megabytes):
    job.resources.runtime, job.resources.mem_mb = minutes, megabytes


def jobs_need_snakemake():
    """To set up their software, or to move their files."""
    return bool(workflow.deployment_settings.deployment_method or workflow.storage_settings.default_storage_provider)
