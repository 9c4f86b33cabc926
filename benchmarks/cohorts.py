"""The cohorts that the benchmarks run on: simulated ones, built in different ways, and public ones."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.segments import Segments
from mixedwood.data.views import Views
from mixedwood.evaluation.cross_validation import cross_validate
from mixedwood.evaluation.splitters import SPLITTERS
from mixedwood.forest.task import Task
from mixedwood.io.settings import Table
from mixedwood.io.tables.reading import read_table
from mixedwood.parallel.workers import serial
from mixedwood.simulate import STATES, SUBJECT_SIZES, simulate_cohort

PUBLIC = Path(os.environ["MIXEDWOOD_DATA"]) if "MIXEDWOOD_DATA" in os.environ else None
BLOCKS = 4


def outcome_of(cohort, method, hold_out, trees, seed, workers=serial):
    return cross_validate(Task(cohort, trees, seed, workers), method, SPLITTERS[hold_out]().splits(cohort))


def paper_shaped(seed=0, sizes=SUBJECT_SIZES, classes=tuple(STATES)):
    """The built-in cohort, with each subject's segments dealt into blocks."""
    blocks = np.concatenate([np.arange(size) % BLOCKS for size in sizes]).astype(str)
    return Cohort.of(replace(simulate_cohort(seed, sizes), blocks=blocks), classes)


def gaussian(seed, subjects=16, cases=40, features=30, classes=3, shared=0.4, personal=0.15, offset=0.3, drift=0.1):
    """Class effects are partly shared and partly personal, each subject has an offset, and classes drift by block."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(subjects), cases)
    block = np.tile(np.arange(cases) * BLOCKS // cases, subjects)
    mixes = rng.dirichlet(np.full(classes, 100), subjects)
    label = np.concatenate([rng.choice(classes, cases, p=mix) for mix in mixes])

    def normal(spread, *shape):
        return rng.normal(0, spread, (*shape, features))

    values = normal(shared, classes)[label] + normal(personal, subjects, classes)[person, label]
    values += normal(drift, subjects, BLOCKS, classes)[person, block, label]
    values += normal(1, len(label)) + normal(offset, subjects)[person]
    values *= np.exp(normal(offset / 4, subjects))[person]
    names = np.char.zfill(person.astype(str), 3)
    segments = Segments(Views(values), np.empty(0, str), names, label.astype(str), block.astype(str), simulated=True)
    return Cohort.of(segments, segments.classes)


def public(table, classes=None):
    segments = read_table(Table(table=PUBLIC / table))
    return Cohort.of(segments, classes or segments.classes)


SUITE = {
    "eegmat": "eegmat/segments.csv",
    "Sleep-EDF": "sleepedf/segments.csv",
    "SSVEP": "suite/ssvep_exo.csv",
    "SAM 40": "suite/sam40.csv",
    "EMG": "suite/emg_myo.csv",
    "Speech": "suite/speech_digits.csv",
    "Motion": "suite/accel_wisdm.csv",
}
