import json
from functools import cache

from mixedwood.errors import plain_errors
from mixedwood.layout import WORKFLOW, shell_prefix
from mixedwood.layout.run import Run, cost_name
from mixedwood.study.cells import KINDS, AnalysisCell, MethodCell, SelectionCell, log_path

if IN_A_JOB:
    RUN = Run.join(CONFIG_FILES[0])
else:
    from mixedwood.layout.new_run import NewRun

    with plain_errors():
        RUN = NewRun(CONFIG_FILES, CONFIG_OVERRIDES)
    hand_config_to_jobs(RUN.snapshot.config_file)

SETTINGS = RUN.settings
SNAPSHOT = RUN.snapshot
RESULTS = Path(SETTINGS.results)
METHOD_CELL = MethodCell("{problem}", "{forest_size}", "{seed}", "{restriction}")
SELECTION_CELL = SelectionCell("{name}", "{seed}", "{protocol}")
ANALYSIS_CELL = AnalysisCell("{analysis}", "{problem}", "{seed}", "{restriction}")
ENV = str(WORKFLOW.parent / "envs/mixedwood.yaml")
SHELL_PREFIX = shell_prefix(SETTINGS.dask, IN_CONDA)

shell.prefix(SHELL_PREFIX.replace("{", "{{").replace("}", "}}"))


@cache
def take_over():
    if jobs_will_run():
        with plain_errors():
            RUN.take_over()


@cache
def surveyed_run():
    take_over()
    # The cells depend on what the recordings turn out to hold. A dry run reads them itself, as `mixedwood plan` does.
    if RUN.unread_recordings and jobs_will_run():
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


def targets(_wildcards):
    if IN_A_JOB:  # of a rule of the user's own that waits for the study
        return SETTINGS.result_files
    return surveyed_run().targets(also_finished=finished_files_matter())


def unless_right(outputs):
    """The input that makes a job run, or none if its outputs are right already."""
    if IN_A_JOB:
        return []
    run = surveyed_run()
    save_snapshot()
    if not run.right_files.issuperset(outputs):
        return [RUN.tidied]
    for file in outputs:
        forget_provenance(file)
    return []


def tidy_input(_wildcards):
    save_snapshot()
    return [RUN.claimed]


def pack_input(_wildcards):
    return unless_right([RUN.pack_done])


def results_input(_wildcards):
    if IN_A_JOB:
        return []
    return unless_right(SETTINGS.result_files) + surveyed_run().cell_files(also_finished=finished_files_matter())


def cell_of(wildcards):
    """A rule's wildcards are the fields of its kind of cell."""
    [kind] = [kind for kind in KINDS if set(kind.__match_args__) == set(wildcards.keys())]
    return kind(**wildcards)


def recording_request(wildcards, resource):
    job = json.loads(SNAPSHOT.recording_job_file(wildcards.checksum).read_bytes())
    return job["request"][resource]
