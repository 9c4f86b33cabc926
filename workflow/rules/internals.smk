# Snakemake has no public interface for these. pyproject.toml bounds its version.

import atexit
import gc
import threading

from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.settings.types import DeploymentMethod

IN_A_JOB = not workflow.is_main_process
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
# There is no `configfile:` in the workflow, because Snakemake would merge it into the user's.
CONFIG_FILES = [Path(file) for file in workflow.config_settings.configfiles]
CONFIG_OVERRIDES = workflow.config_settings.config


def end_promptly():
    """Python would wait a second for the scheduler's last timer, and half a second more for a last collection."""

    def look_again_later(scheduler, delay):
        timer = threading.Timer(delay, scheduler._open_jobs.release)
        timer.daemon = True
        timer.start()

    JobScheduler._schedule_reevalutation = look_again_later
    atexit.register(gc.freeze)


def hand_config_to_jobs(file):
    """Snakemake gives this file to its jobs as their --configfile."""
    workflow.config_settings.configfiles = [file.resolve()]


def jobs_will_run():
    return workflow.executor_plugin is not None and not workflow.dryrun


def finished_files_matter():
    """They do to --forcerun and --forceall, and to options that run nothing, such as --summary."""
    settings = workflow.dag_settings
    return workflow.executor_plugin is None or settings.forceall or bool(settings.forcerun)


def draws_graph():
    """As --rulegraph and --dag do."""
    return workflow.dag_settings.print_dag_as is not None and workflow.executor_plugin is None


def ignore_provenance_of(*rules):
    """Snakemake would make a file again whenever its rule's inputs, params or code differ from those on record."""

    def for_other_rules(check):
        return lambda job, **options: [] if job.rule.name in rules else check(job, **options)

    for name in ("input_changed", "params_changed", "code_changed", "software_stack_changed"):
        setattr(workflow.persistence, name, for_other_rules(getattr(workflow.persistence, name)))


def force(file):
    """As --forcerun does. Snakemake would not make a missing input for the sake of an output that is there."""
    workflow.dag.forcefiles.add(file)


def local_cores():
    """On a cluster, those that may be used on the login node."""
    settings = workflow.resource_settings
    return (settings.local_cores if jobs_will_run() and workflow.non_local_exec else settings.cores) or 1


def latency_wait():
    return workflow.execution_settings.latency_wait if jobs_will_run() else 0
