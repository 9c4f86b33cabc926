"""Every method × hold-out × design, on simulated noise and on a twin with a planted signal, for docs/accuracy.md.

It takes the hold-outs to run, and the methods, by default all of each.
"""

import runpy
import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from timing import ROOT, heading, row

# The designs are those of the tests, which run a quick part of this.
BATTERY = str(ROOT / "tests/battery.py")
sys.path.append(str(ROOT / "tests"))
STUDIES, TWINS = 30, 6  # of each design
FIRST_SEED = 10_000  # the tests' levels were settled on lower seeds


def wanted(names):
    return [name for name in names if name in sys.argv[1:]] or list(names)


def run(title, hold_out, names, studies, signal):
    battery, seeds = runpy.run_path(BATTERY), range(FIRST_SEED, FIRST_SEED + studies)
    methods = {name: battery["ALL_METHODS"][name] for name in names}
    found = battery["run_studies"](battery["LAYOUTS"][title], hold_out, methods, seeds, signal)
    return [{"design": title, "hold_out": hold_out, **one._asdict()} for one in found]


def run_all(studies, signal):
    battery = runpy.run_path(BATTERY)
    designs = [(title, one) for title, layout in battery["LAYOUTS"].items() for one in battery["hold_outs"](layout)]
    designs = [(title, one) for title, one in designs if one in wanted(battery["SPLITTERS"])]
    names = wanted(battery["ALL_METHODS"])
    found = Parallel(-1)(delayed(run)(*design, names, studies, signal) for design in designs)
    table = pd.DataFrame([one for some in found for one in some])
    return table.assign(
        any_channel=table["channels"].map(bool),
        planted=["O1" in one for one in table["channels"]],
        unplanted=["C3" in one for one in table["channels"]],
    )


def show(title, table, columns):
    heading(title, "Design", "Hold-out", "Studies", "Error less chance (points), by method", *columns.values())
    by_design = list(table.groupby(["design", "hold_out"], sort=False))
    by_hold_out = [(("All", name), rows) for name, rows in table.groupby("hold_out")]
    for names, rows in by_design + by_hold_out:
        off = 100 * pd.DataFrame(rows["off_chance"].tolist()).mean()
        shares = (f"{np.mean(rows[name]):.3f}" for name in columns)
        row(*names, len(rows), f"{off.min():+.1f} to {off.max():+.1f}", *shares)


if __name__ == "__main__":
    claims = {"is_advised": "A method is advised", "has_difference": "A pair differs", "served": "People served"}
    show(
        "Noise", run_all(STUDIES, 0), claims | {"any_channel": "Anything matters", "has_importance": "Or has p < 0.05"}
    )
    show("A planted signal", run_all(TWINS, 1), claims | {"planted": "It matters", "unplanted": "Noise matters"})
