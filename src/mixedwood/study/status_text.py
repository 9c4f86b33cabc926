"""What `mixedwood status` prints."""

import json
import math
import shlex
from collections import Counter

from mixedwood.study.cells import log_path
from mixedwood.study.results_lock import snakemake_holds_lock
from mixedwood.study.status import Status

ALWAYS_COUNTED = ["done", "running", "missing", "failed"]


def _duration(seconds: float) -> str:
    return f"{math.ceil(seconds / 60)} min" if seconds < 2 * 3600 else f"{seconds / 3600:.1f} hours"


def _words(state: str) -> str:
    return "waiting for a retry" if state == "retrying" else state


def _counts(status: Status) -> str:
    parts = []
    for state, count in status.counts.items():
        if count or state in ALWAYS_COUNTED:
            parts.append(f"{count} {_words(state)}" + (" (never submitted)" if count and state == "missing" else ""))
    return f"{len(status.study.cells)} cells: {', '.join(parts)}."


def _progress(status: Status) -> str:
    done = f"{math.floor(100 * status.progress)}% of the work is done"
    if status.seconds_left is None:
        return f"{done}; the rest takes about {_duration(status.cpu_seconds_left)} on one CPU."
    return f"{done}; at this run's pace, about {_duration(status.seconds_left)} left."


def _next_step(status: Status, config_options: list[str]) -> list[str]:
    if status.is_running:
        return ["Snakemake is running."]
    lines = ["Snakemake is not running. This keeps the cells of any jobs that still run, and computes the rest:"]
    if snakemake_holds_lock(status.study.results):
        unlock = shlex.join(["snakemake", "--unlock", *config_options])
        lines.append(f"  {unlock}  # only if Snakemake was killed")
    resume = shlex.join(["snakemake", "--profile", "slurm", *config_options])
    return [*lines, f"  {resume}  # or --cores N, to run here"]


def as_text(status: Status, config_options: list[str]) -> str:
    """The cells in each state, the cause of each failure, and the commands that would finish the study."""
    if not status.unfinished:
        return _counts(status)
    lines = [_counts(status), _progress(status), *status.notes]
    reasons = Counter(one.waits_for for one in status.unfinished.values() if one.waits_for not in ("", "None"))
    if reasons:
        lines.append("Waiting in the queue: " + ", ".join(f"{why} ({count})" for why, count in reasons.most_common()))
    results = status.study.results
    for cell, one in status.unfinished.items():
        if one.cause:
            lines += [
                f"\n{cell.path(results)}: {_words(one.state)}",
                f"  cause: {one.cause}",
                f"  log:   {log_path(cell, results)}",
            ]
    return "\n".join([*lines, "", *_next_step(status, config_options)])


def as_json(status: Status) -> str:
    results = status.study.results
    unfinished = [
        {"cell": cell.path(results), **one._asdict(), "log": log_path(cell, results)}
        for cell, one in status.unfinished.items()
    ]
    content = {
        "cells": len(status.study.cells),
        "counts": status.counts,
        "progress": status.progress,
        "cpu_seconds_left": status.cpu_seconds_left,
        "seconds_left": status.seconds_left,
        "snakemake_is_running": status.is_running,
        "notes": status.notes,
        "unfinished": unfinished,
    }
    return json.dumps(content, indent=1)
