"""How a job ended, and why. SLURM soon forgets that, so the job's own SLURM log must be able to tell."""

import re
from typing import Literal, NamedTuple

BEGUN, SUCCEEDED, FAILED = "The job has begun.", "The job has succeeded.", "The job has failed."
# SLURM kills what is left of a job once its shell has ended. With this, a shell waits while its command cleans up.
OUTLAST_SIGTERM = "trap : TERM"
# What SLURM logs when it ends a job, the most telling first: a job that is out of memory is also cancelled.
LOGGED_STATES = {
    "OUT_OF_MEMORY": r"error: .*(oom[-_]kill|exceeded (job |step )?memory limit|Out Of Memory)",
    "TIMEOUT": r"error: .*DUE TO TIME LIMIT",
    "PREEMPTED": r"error: .*DUE TO PREEMPTION",
    "NODE_FAIL": r"error: .*DUE TO NODE FAILURE",
    "CANCELLED": r"error: \*\*\* (JOB|STEP) .* CANCELLED",
}
MEANINGS = {
    "OUT_OF_MEMORY": "out of memory",
    "TIMEOUT": "out of time",
    "PREEMPTED": "preempted",
    "NODE_FAIL": "its node failed",
    "BOOT_FAIL": "its node did not start",
    "CANCELLED": "cancelled",
    "DEADLINE": "past its deadline",
}
NOT_THE_JOBS_FAULT = {"PREEMPTED", "NODE_FAIL", "BOOT_FAIL"}
SYSTEM_ERROR = re.compile(r"^.*(?:Disk quota exceeded|No space left on device|Read-only file system).*$", re.MULTILINE)


class Ending(NamedTuple):
    outcome: Literal["succeeded", "interrupted", "failed"]
    cause: str = ""  # none if only the log of the job's command can tell


VANISHED = Ending("interrupted", "SLURM no longer lists the job, and its log tells of no end.")


def with_marks(command: str) -> str:
    """A line of sh that runs the command, and says in the job's log how that went."""
    return f"{OUTLAST_SIGTERM}; echo {BEGUN}; if {command}; then echo {SUCCEEDED}; else echo {FAILED}; exit 1; fi"


def _logged_state(log: str) -> tuple[str, str]:
    """The state, and SLURM's words for it."""
    for state, pattern in LOGGED_STATES.items():
        if found := re.search(pattern + ".*", log, re.IGNORECASE):
            return state, found[0].removeprefix("error: ").strip("* ")
    return "", ""


def judge(state: str, log: str) -> Ending:
    """`state` is empty if SLURM no longer lists the job."""
    log = log.rpartition(BEGUN)[2]  # a job that SLURM requeued may have added to the log of its first start
    if state == "COMPLETED" or SUCCEEDED in log:
        return Ending("succeeded")
    logged_state, words = _logged_state(log)
    if logged_state and state in ("", "FAILED", "CANCELLED"):
        state = logged_state
    if state in MEANINGS:
        cause = f"SLURM: {MEANINGS[state]}" + (f" ({words})" if state == logged_state else "")
        return Ending("interrupted" if state in NOT_THE_JOBS_FAULT else "failed", cause)
    if system_errors := SYSTEM_ERROR.findall(log):
        return Ending("failed", system_errors[-1].strip())
    return Ending("failed") if state or FAILED in log else VANISHED
