"""From the files of the public motor imagery to its scores, through mixedwood and through MOABB, side by side.

It takes the comparisons to run: `small`, `large` and `shuffled`. By default it runs all three.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import command, cores, figure, heading, row

IMAGERY = Path(os.environ["MIXEDWOOD_DATA"], "imagery")
METHODS = {
    "csp": {"strategy": "csp", "bands": [[8, 30]]},
    "xdawn": {"strategy": "xdawn"},
    "tangent": {"strategy": "tangent"},
}
EVALUATIONS = {"block": "CrossSessionEvaluation", "subject": "CrossSubjectEvaluation"}
SHUFFLES, SUBJECTS_SHUFFLED = 99, 4


def pipeline(name):
    from pyriemann.estimation import Covariances, XdawnCovariances
    from pyriemann.spatialfilters import CSP
    from pyriemann.tangentspace import TangentSpace
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    if name == "csp":
        return make_pipeline(Covariances("lwf"), CSP(4), LinearDiscriminantAnalysis("lsqr", "auto"))
    first = Covariances("lwf") if name == "tangent" else XdawnCovariances(3, estimator="lwf", xdawn_estimator="lwf")
    return make_pipeline(first, TangentSpace(), LogisticRegression(max_iter=1000))


def paradigm(name):
    """As in mixedwood, xDAWN takes the first second of the window, and slow waves."""
    from moabb.paradigms import LeftRightImagery

    if name == "xdawn":
        return LeftRightImagery(fmin=0.5, fmax=20, tmin=0.5, tmax=1.5)
    return LeftRightImagery(fmin=8, fmax=30, tmin=0.5, tmax=4)


def run_moabb(hold_out, jobs, *names):
    from moabb import evaluations
    from moabb_imagery import Imagery

    results = []
    for group in filter(
        None, [[name for name in names if name != "xdawn"], [name for name in names if name == "xdawn"]]
    ):
        evaluation = getattr(evaluations, EVALUATIONS[hold_out])(
            paradigm=paradigm(group[0]),
            datasets=[Imagery("manifest.csv")],
            hdf5_path=".",
            overwrite=True,
            n_jobs=int(jobs),
        )
        results.append(evaluation.process({name: pipeline(name) for name in group}))
    pd.concat(results).to_csv("moabb.csv")


def time_shuffles():
    """The seconds that scikit-learn takes on two cores for one subject's test by run, under all three methods."""
    from moabb_imagery import Imagery
    from sklearn.model_selection import LeaveOneGroupOut, permutation_test_score

    spent = 0
    for name in METHODS:
        for subject in range(SUBJECTS_SHUFFLED + 1):
            X, y, about = paradigm(name).get_data(Imagery("manifest.csv"), [1 + subject])
            start = time.perf_counter()
            options = {"groups": about["session"], "cv": LeaveOneGroupOut(), "scoring": "roc_auc", "n_jobs": 2}
            permutation_test_score(pipeline(name), X, y, n_permutations=SHUFFLES, **options)
            spent += (time.perf_counter() - start) * bool(subject)  # the first starts the workers
    print(spent / SUBJECTS_SHUFFLED)


def lay_out(folder, times):
    """So many times the subjects. Each further copy has simulated noise of its own, so that no two are alike."""
    import edfio

    manifest, rows = pd.read_csv(IMAGERY / "manifest.csv"), []
    for copy in range(times):
        for file, subject, block in manifest.itertuples(index=False):
            edf, rng = edfio.read_edf(IMAGERY / file), np.random.default_rng([copy, len(rows)])
            for signal in edf.signals if copy else ():
                signal.update_data(signal.data + rng.normal(0, 0.1 * signal.data.std(), len(signal.data)))
            edf.write(folder / f"{copy}_{file}")
            rows.append((f"{copy}_{file}", f"{copy}_{subject}", block))
    pd.DataFrame(rows, columns=manifest.columns).to_csv(folder / "manifest.csv", index=False)


def timed(*arguments):
    start = time.perf_counter()
    command(*arguments)
    return time.perf_counter() - start


def ours(folder, restrictions, features=None, **keys):
    """The seconds to the report in a new study folder, and each method's AUC."""
    study = Path(tempfile.mkdtemp(dir=folder))
    command(study, "mixedwood", "init", ".")
    data = {"recordings": str(folder / "manifest.csv"), "channels": "all", "window": [0.5, 4]}
    data |= {"features": features} if features else {"features": "covariance", "bands": [[8, 30]]}
    (study / "config.yaml").write_text(str({"data": data, "restrictions": restrictions, **keys}))
    seconds = timed(study, "snakemake", "--cores", "2")
    return seconds, pd.read_csv(study / "results/tables/moabb.csv").groupby("pipeline")["score"].mean()


def theirs(folder, names, hold_out, jobs):
    seconds = timed(folder, "python", __file__, "moabb", hold_out, str(jobs), *names)
    return seconds, pd.read_csv(folder / "moabb.csv").groupby("pipeline")["score"].mean()


def show(title, our_run, their_run):
    (our_seconds, our_scores), (their_seconds, their_scores) = our_run, their_run
    scores = (", ".join(f"{name} {score:.3f}" for name, score in one.items()) for one in (our_scores, their_scores))
    row(title, figure(our_seconds), figure(their_seconds), f"{figure(our_seconds / their_seconds)}×", *scores)


def compare(wanted):
    heading("Seconds on two cores", "Study", "mixedwood", "MOABB", "Ours over theirs", "Our AUC", "MOABB's AUC")
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large, cores(2):
        small, large = Path(small), Path(large)
        if "small" in wanted:
            lay_out(small, 1)
            tangent, ensemble = {"tangent": METHODS["tangent"]}, {"ensemble": {"strategy": "ensemble"}}
            runs = [(ours(small, tangent), theirs(small, tangent, "block", 1)) for _ in range(3)]
            show("16 subjects, by run", *(min(some, key=lambda run: run[0]) for some in zip(*runs, strict=True)))
            with_auto = ours(small, ensemble, "auto", forest_sizes=[500], seeds=1)
            show("The ensemble, beside MOABB's three", with_auto, theirs(small, METHODS, "block", 1))
        if {"large", "shuffled"} & wanted:
            lay_out(large, 10)
        for hold_out in EVALUATIONS if "large" in wanted else ():
            show(
                f"160 subjects, by {hold_out}",
                ours(large, METHODS, hold_out=hold_out),
                theirs(large, METHODS, hold_out, 2),
            )
        if "shuffled" in wanted:
            each = float(command(large, "python", __file__, "shuffles").split()[-1])
            show(
                "160 subjects, by block, 99 shuffles; theirs extrapolated",
                ours(large, METHODS, permutations=SHUFFLES),
                (160 * each, {}),
            )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["moabb", *arguments]:
            run_moabb(*arguments)
        case ["shuffles"]:
            time_shuffles()
        case names:
            compare(set(names or ["small", "large", "shuffled"]))
