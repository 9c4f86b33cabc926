"""A run's jobs on their way through SLURM. Snakemake decides what runs and what is retried; this keeps the books."""

import time
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path

from mixedwood.parallel.slurm.commands import ListedJob, cancel_named, list_jobs
from mixedwood.parallel.slurm.endings import VANISHED, Ending, judge
from mixedwood.study.jobs.logs import cause_of_failure, read_log
from mixedwood.study.results.runs import Entry, Ledger

Job = Hashable  # one of Snakemake's
MOST_REPEATS = 20  # after that, an interruption counts as a failure: the job may be what brings its nodes down
# Seconds for which sbatch may refuse while the user has no job at all. A cap that is shared with others can clear
# in that time, and one of zero never does.
PATIENCE = 3600


class Submissions:
    def __init__(self, name: str, ledger: Ledger, latency: float) -> None:
        """`latency` is the seconds that a file may take to show up on a shared disk."""
        self.name, self.ledger, self.latency = name, ledger, latency
        self._entries: dict[Job, Entry] = {}  # of the jobs that wait or are submitted
        self._causes: dict[Job, str] = {}
        self._repeats: Counter[Job] = Counter()
        self._clusters: set[str] = set()
        self._queue: dict[tuple[str, str], ListedJob] = {}  # by cluster and id
        self._missed_since: dict[Job, float] = {}
        self._refused_since: float | None = None
        self._is_held_back = self._is_cancelled = False

    def _note(self, job: Job, entry: Entry) -> None:
        self._entries[job] = entry
        self.ledger.add(entry)

    def add(self, job: Job, cells: dict[str, str], clusters: str, retries: int) -> None:
        self._clusters.add(clusters)
        self._note(job, Entry(self.name, clusters, cells, "waiting", retries, self._causes.get(job, "")))

    def next_to_submit(self) -> Job | None:
        if self._is_held_back or self._is_cancelled:
            return None
        return next((job for job, entry in self._entries.items() if entry.state == "waiting"), None)

    def accepted(self, job: Job, job_id: str, slurm_log: Path) -> None:
        self._refused_since = None
        entry = self._entries[job]
        self._note(job, entry._replace(state="submitted", refusal="", job_id=job_id, slurm_log=str(slurm_log)))

    def hold_back(self, job: Job, refusal: str) -> None:
        """Submit nothing until the next look at the queue."""
        self._is_held_back = True
        if self._refused_since is None:
            self._refused_since = time.monotonic()
        if self._entries[job].refusal != refusal:
            self._note(job, self._entries[job]._replace(refusal=refusal))

    def is_worth_waiting(self) -> bool:
        """Whether room for a job may yet come free."""
        return self._refused_since is None or time.monotonic() - self._refused_since < PATIENCE

    def repeat(self, job: Job, cause: str) -> None:
        self._repeats[job] += 1
        self._note(job, self._entries[job]._replace(state="waiting", cause=cause, job_id="", slurm_log=""))

    def ended(self, job: Job, cause: str = "") -> None:
        """Note that the job has ended. With a cause, it has failed."""
        self._causes[job] = cause
        self.ledger.add(self._entries.pop(job)._replace(state="ended", cause=cause, refusal=""))

    def look_at_queue(self) -> None:
        if not self._entries:
            return
        self._queue = {
            (clusters, job.id): job for clusters in self._clusters for job in list_jobs(self.name, clusters).values()
        }
        known = {(entry.clusters, entry.job_id) for entry in self._entries.values()}
        for (clusters, job_id), job in self._queue.items():
            # An unknown job is one that SLURM took although sbatch gave up waiting for its answer.
            is_stray = not job.has_ended and (clusters, job_id) not in known
            if is_stray or job.can_never_start or job.failed_to_launch:
                cancel_named(self.name, job_id, clusters=clusters)
        if self._refused_since is not None and self._user_has_jobs():
            self._refused_since = time.monotonic()
        self._is_held_back = False

    def _user_has_jobs(self) -> bool:
        jobs = [job for clusters in self._clusters for job in list_jobs(clusters=clusters).values()]
        return any(not job.has_ended for job in jobs)

    def _slurms_verdict(self, job: Job) -> Ending | None:
        entry = self._entries[job]
        listed = self._queue.get((entry.clusters, entry.job_id))
        if listed and listed.can_never_start:
            return Ending("failed", f"SLURM would never start the job: {listed.reason}")
        if listed and listed.failed_to_launch:
            return judge("BOOT_FAIL", "")
        if listed and not listed.has_ended:
            return None
        ending = judge(listed.state if listed else "", read_log(entry.slurm_log))
        # The end of the log may not have reached this machine yet.
        if (
            ending == VANISHED
            and time.monotonic() - self._missed_since.setdefault(job, time.monotonic()) < self.latency
        ):
            return None
        self._missed_since.pop(job, None)
        return ending

    def ending(self, job: Job, logs: Sequence[str], proof: Sequence[str]) -> Ending | None:
        """How the job ended, as of the last look at the queue. If the files in `proof` are there, it succeeded."""
        ending = self._slurms_verdict(job)
        if ending is None or ending.outcome == "succeeded":
            return ending
        if proof and all(Path(file).exists() for file in proof):
            return Ending("succeeded")
        if ending.outcome == "interrupted" and self._repeats[job] < MOST_REPEATS:
            return ending
        return Ending("failed", ending.cause or cause_of_failure("".join(map(read_log, logs))))

    def cancel_all(self) -> None:
        self._is_cancelled = True
        for clusters in self._clusters:
            cancel_named(self.name, clusters=clusters)

    def close(self) -> None:
        if not self._entries:
            self.ledger.close()
