"""`blend` against the individual forests and the F-strategy, on data that its constants were not settled on.

They were settled on simulated cohorts of seeds 101 to 103, and on the errors of the first, third, ... subjects
of the public ones. Here the seeds are others, and only the second, fourth, ... subjects count.
"""

import time

import numpy as np
from cohorts import PUBLIC, REAL, SIMULATED, outcome_of
from timing import heading, row

from mixedwood.parallel.workers import threads
from mixedwood.strategies.blend import Blend
from mixedwood.strategies.individual import Individual
from mixedwood.strategies.ranked import Ranked

SEEDS, LARGE_SEEDS = range(1, 11), range(1, 4)


def trials(name):
    """For each seed, a cohort and the cases that count."""
    if name in SIMULATED:
        return [(SIMULATED[name](seed), slice(None)) for seed in SEEDS]
    cohort = REAL[name]()
    return [(cohort, cohort.cases(cohort.everyone[1::2]))] * len(SEEDS)


def run(cohorts, strategy, hold_out, trees, seeds=SEEDS):
    """Each seed's error, and the CPU-seconds of them all."""
    start, errors = time.process_time(), []
    for seed, (cohort, counted) in zip(seeds, cohorts, strict=False):
        outcome = outcome_of(cohort, strategy, hold_out, trees, seed, threads(2))
        errors.append(np.mean((outcome.predicted != cohort.labels)[counted]))
    return np.array(errors), time.process_time() - start


def main():
    columns = [
        "individual",
        "F9",
        "blend",
        "Against individual",
        "Against F9",
        "Cost against F9",
        "500 to 20,000 trees",
    ]
    heading("Error at 500 trees", "Data", "Hold-out", *columns)
    for strategy in (Ranked(), Blend()):
        run(trials("alike"), strategy, "case", 1, [1])
    against_ranked = []
    for name in [*(REAL if PUBLIC else []), *SIMULATED]:
        cohorts = trials(name)
        for hold_out in ("case", "block"):
            runs = [run(cohorts, strategy, hold_out, 500) for strategy in (Individual(), Ranked(), Blend())]
            own, ranked, blend = (errors.mean() for errors, _ in runs)
            rise = run(cohorts, Blend(), hold_out, 20_000, LARGE_SEEDS)[0] - runs[2][0][: len(LARGE_SEEDS)]
            against_ranked.append(blend / ranked - 1)
            errors, changes = [f"{one:.3f}" for one in (own, ranked, blend)], [blend / own - 1, blend / ranked - 1]
            cost, rise = runs[2][1] / runs[1][1], f"{rise.mean():+.3f} ± {2 * rise.std(ddof=1) / len(rise) ** 0.5:.3f}"
            title = f"Simulated: {name}" if name in SIMULATED else name
            row(title, hold_out, *errors, *(f"{change:+.0%}" for change in changes), f"{cost:.1f}×", rise)
    print(f"\nAgainst F9, on average: {np.mean(against_ranked):+.1%}")


if __name__ == "__main__":
    main()
