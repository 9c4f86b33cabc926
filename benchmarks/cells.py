"""One cell: beside the literal jackknife on scikit-learn, at ten times the size, and on two cores."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from cohorts import PUBLIC, outcome_of, paper_shaped, public
from literal import seconds_a_tree
from timing import cores, figure, heading, row, seconds

from mixedwood.io.settings import Dask
from mixedwood.parallel.workers import serial, threads
from mixedwood.simulate import SUBJECT_SIZES
from mixedwood.strategies.base.method import METHODS
from mixedwood.study.jobs.cell_content import describe


def cell_seconds(cohort, strategy, hold_out, trees, workers=serial):
    outcome_of(paper_shaped(sizes=[8, 8]), strategy, hold_out, 1, 1, workers)
    return seconds(lambda: describe(cohort, outcome_of(cohort, strategy, hold_out, trees, 1, workers)))


def _with_memory(*cell):
    status = Path("/proc/self/status")
    return cell_seconds(*cell), int(status.read_text().split("VmHWM:")[1].split()[0]) // 1024


def in_new_process(*cell):
    """Seconds, and the whole process's peak memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_memory, *cell).result()


def against_literal():
    heading("Against scikit-learn", "Data", "Strategy", "Hold-out", "Trees", "Seconds", "MB", "Literal hours", "Ratio")
    paper = paper_shaped()
    work = [("paper-shaped", paper, "ranked", "case", trees) for trees in (500, 20_000)]
    work += [("paper-shaped", paper, name, "case", 500) for name in ("individual", "global", "all_others", "stepwise")]
    work += [("paper-shaped", paper, name, "block", 500) for name in ("individual", "global", "ranked", "stepwise")]
    if PUBLIC:
        work.append(("Sleep-EDF, 20,230 rows", public("sleepedf/segments_full.csv"), "ranked", "case", 500))
    for data, cohort, name, hold_out, trees in work:
        ours, megabytes = in_new_process(cohort, METHODS[name](), hold_out, trees)
        theirs = trees * seconds_a_tree(cohort, METHODS[name](), hold_out)
        row(
            data,
            name,
            hold_out,
            f"{trees:,}",
            figure(ours),
            megabytes,
            figure(theirs / 3600),
            f"{figure(theirs / ours)}×",
        )


def at_ten_times():
    heading("Ten times the size: seconds (growth), MB", "Cell", "ranked", "blend")
    work = {
        "18 subjects of 38 cases, 2,000 trees": (SUBJECT_SIZES, 2000),
        "180 subjects": (SUBJECT_SIZES * 10, 2000),
        "380 cases a subject": ([10 * size for size in SUBJECT_SIZES], 2000),
        "20,000 trees": (SUBJECT_SIZES, 20_000),
    }
    first = None
    for title, (sizes, trees) in work.items():
        runs = [
            in_new_process(paper_shaped(sizes=sizes), METHODS[name](), "case", trees) for name in ("ranked", "blend")
        ]
        first = first or runs
        row(title, *(f"{figure(t)} ({t / base:.1f}×), {mb}" for (t, mb), (base, _) in zip(runs, first, strict=True)))


def on_two_cores():
    from mixedwood.parallel.dask_clusters import dask_workers

    heading("Two cores", "Workers", "Cell", "Seconds on one", "Seconds on two", "Ratio")
    cohort = paper_shaped()
    for name, trees in [("ranked", 5000), ("blend", 5000), ("global", 20_000)]:
        one, two = (cell_seconds(cohort, METHODS[name](), "case", trees, threads(count)) for count in (1, 2))
        row("threads", f"{name}, {trees:,} trees", figure(one), figure(two), f"{one / two:.2f}×")
    times = []
    for count in (1, 2):
        with dask_workers(Dask(cluster="local", workers=count), count, 0, 0, Path()) as workers:
            times.append(cell_seconds(cohort, METHODS["ranked"](), "case", 40_000, workers))
    row("Dask", "ranked, 40,000 trees", *map(figure, times), f"{times[0] / times[1]:.2f}×")


if __name__ == "__main__":
    with cores(1):
        against_literal()
        at_ten_times()
    with cores(2):
        on_two_cores()
