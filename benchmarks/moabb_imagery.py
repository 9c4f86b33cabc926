"""The public motor imagery under MIXEDWOOD_DATA as one of MOABB's data sets. It downloads nothing."""

import os
from pathlib import Path

import mne
import pandas as pd
from moabb.datasets.base import BaseDataset


class Imagery(BaseDataset):
    """Each run is a session, so that CrossSessionEvaluation holds out runs."""

    def __init__(self, manifest=None):
        self.manifest = Path(manifest or Path(os.environ["MIXEDWOOD_DATA"], "imagery/manifest.csv"))
        self.files = [list(rows["file"]) for _, rows in pd.read_csv(self.manifest).groupby("subject", sort=False)]
        super().__init__(
            subjects=list(range(1, len(self.files) + 1)),
            sessions_per_subject=3,
            events={"left_hand": 1, "right_hand": 2},
            code="Imagery",
            interval=[0, 4],
            paradigm="imagery",
        )

    def data_path(self, subject, path=None, force_update=False, update_path=None, verbose=None):
        return [self.manifest.parent / name for name in self.files[subject - 1]]

    def _get_single_subject_data(self, subject):
        sessions = {}
        for number, file in enumerate(self.data_path(subject)):
            raw = mne.io.read_raw_edf(file, preload=True, verbose="ERROR")
            raw.annotations.rename({"left": "left_hand", "right": "right_hand"})
            sessions[str(number)] = {"0": raw}
        return sessions
