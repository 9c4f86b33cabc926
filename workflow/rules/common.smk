# What the rules need to know of this run, and their input functions.
#
# Snakemake judges a file by its time, and a study judges it by its content. So a file that is missing or outdated takes
# the output of `prepare` as its input, and a file that is right takes none. CONTRIBUTING.md gives the reasons.

import json
import sys
from functools import cache

from mixedwood.errors import plain_errors
from mixedwood.layout import WORKFLOW, shell_prefix
from mixedwood.layout.run import Run, cell_of, cost_name
from mixedwood.study.cells import AnalysisCell, MethodCell, SelectionCell, log_path

end_promptly()
if IN_A_JOB:  # Snakemake reads the workflow again in some jobs
    RUN = Run.join(CONFIG_FILES[0])
else:
    from mixedwood.layout.executor import use_for_slurm
    from mixedwood.layout.new_run import NewRun

    with plain_errors():
        RUN = NewRun(CONFIG_FILES, CONFIG_OVERRIDES)
    hand_config_to_jobs(RUN.snapshot.config_file)

SETTINGS = RUN.settings
SNAPSHOT = RUN.snapshot  # the run's own copy of its config and data
RESULTS = Path(SETTINGS.results)
DATASET = "{dataset}" if SETTINGS.has_datasets else None
METHOD_CELL = MethodCell("{problem}", "{forest_size}", "{seed}", "{restriction}", dataset=DATASET)
SELECTION_CELL = SelectionCell("{name}", "{seed}", "{protocol}")
ANALYSIS_CELL = AnalysisCell("{analysis}", "{problem}", "{seed}", "{restriction}", dataset=DATASET)
ENV = str(WORKFLOW.parent / "envs/mixedwood.yaml")
SHELL_PREFIX = shell_prefix(SETTINGS.dask, IN_CONDA)

shell.prefix(SHELL_PREFIX.replace("{", "{{").replace("}", "}}"))
if not IN_A_JOB:
    use_for_slurm(RUN, SHELL_PREFIX)


@cache
def begin():
    ignore_provenance_of("recording", "cell", "selection_cell", "analysis_cell", "data_summary", "results")
    if jobs_will_run():
        with plain_errors():
            RUN.take_over()


@cache
def lots_to_read():
    if RUN.unfetched:
        checkpoints.fetch.get()
    with plain_errors():
        return RUN.deal_lots(also_finished=draws_graph())


@cache
def surveyed_run():
    """The run, once it knows its cells and which of them are there. A dry run reads the recordings itself."""
    begin()
    if lots_to_read() and jobs_will_run():
        checkpoints.recordings.get()
    with plain_errors():
        RUN.check()
    return RUN


@cache
def save_snapshot():
    run = surveyed_run()
    if jobs_will_run():
        with plain_errors():
            run.save_study()


def unless_right(files):
    """The input of the job that makes these files."""
    if IN_A_JOB:
        return []
    save_snapshot()
    if not RUN.right_files.issuperset(files):
        force(RUN.prepared)
        return [RUN.prepared]
    # The graph of a finished study still shows where its files came from.
    return [ancient(RUN.prepared)] if draws_graph() and not RUN.cells_to_run else []


def prepare_input(_wildcards):
    save_snapshot()
    if jobs_will_run():
        return RUN.claimed
    return lots_to_read() if draws_graph() else []


def cell_input(wildcards):
    return unless_right([cell_of(wildcards).path(RESULTS)])


def pack_input(_wildcards):
    return unless_right([RUN.pack_done])


def pack_of_cell(wildcards):
    """No rule makes the pack "none", so a cell that is in no pack falls to a job of its own."""
    numbers = {} if IN_A_JOB or finished_files_matter() else surveyed_run().pack_numbers
    return RUN.pack_done.format(number=numbers.get(f"{RESULTS}/{wildcards.cell}.json", "none"))


def data_summary_input(_wildcards):
    return unless_right(SETTINGS.data_summary_files)


def results_input(_wildcards):
    if IN_A_JOB:
        return []
    cells = surveyed_run().cell_files(also_finished=finished_files_matter())
    return cells if RUN.cells_to_run else unless_right(SETTINGS.result_files) + cells


def targets(_wildcards):
    """The input of the rule `all` in a study's Snakefile."""
    if IN_A_JOB:  # of a rule of the user's own that waits for the study
        return SETTINGS.result_files
    return surveyed_run().targets(also_finished=finished_files_matter())
