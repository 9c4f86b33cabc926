"""What the benchmarks share."""

import os
import resource
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(sys.executable).parent


@contextmanager
def cores(count):
    """Keep this thread, and what it starts, on this many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def seconds(work, repeats=3, enough=5):
    """The best of a few runs, or of fewer once they have taken `enough` seconds."""
    times = []
    while len(times) < repeats and sum(times) < enough:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def child_seconds():
    """The CPU time of all the programs that have been run so far."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def command(folder, program, *arguments, **variables):
    """Run one of this environment's programs, and give what it printed."""
    done = subprocess.run(
        [PROGRAMS / program, *arguments], cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    return done.stdout


def heading(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def figure(value):
    """Three digits, without an exponent."""
    return f"{float(f'{value:.3g}'):,.10g}"
