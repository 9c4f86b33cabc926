"""How often a study of several data sets claims an effect on simulated noise, for docs/datasets.md.

Real methods are run on data sets of the battery's designs, and studies are drawn from among those.
"""

import runpy
import sys

import numpy as np
from joblib import Parallel, delayed
from timing import ROOT, heading, row

from mixedwood.evaluation.meta_analysis import MetaAnalysis

sys.path.append(str(ROOT / "tests"))
METHODS = ["individual", "blend", "hierarchical", "lda"]
SETS_A_DESIGN, STUDIES = 16, 400


def rankings_of(title):
    battery = runpy.run_path(str(ROOT / "tests/battery.py"))
    layout, methods = battery["LAYOUTS"][title], {name: battery["ALL_METHODS"][name] for name in METHODS}
    if "block" not in battery["hold_outs"](layout):
        return []
    seeds = [1000 * list(battery["LAYOUTS"]).index(title) + seed for seed in range(SETS_A_DESIGN)]
    return [battery["assess"](battery["design_of"](layout, "block", seed), methods, seed)[2].ranking for seed in seeds]


if __name__ == "__main__":
    titles = runpy.run_path(str(ROOT / "tests/battery.py"))["LAYOUTS"]
    pool = [one for some in Parallel(-1)(map(delayed(rankings_of), titles)) for one in some]
    heading(f"{STUDIES} studies, from {len(pool)} data sets", "Data sets", "Any method differs from the baseline")
    rng = np.random.default_rng(0)
    for count in (2, 3, 5, 10, 20):
        claims = []
        for _ in range(STUDIES):
            rankings = {str(at): [pool[at]] for at in rng.choice(len(pool), count, replace=False)}
            effects = MetaAnalysis(rankings, [[name] for name in rankings], "individual").overall
            claims.append(any(one.p_value < 0.05 for one in effects.values()))
        row(count, f"{np.mean(claims):.3f}")
