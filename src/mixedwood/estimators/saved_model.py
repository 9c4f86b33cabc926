"""A model file, opened to predict and to calibrate. The commands of those names use this too."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mixedwood.data.batches import as_features
from mixedwood.data.validation import validate
from mixedwood.data.views import Views
from mixedwood.errors import InputError, check_known, listing
from mixedwood.estimators.fitted import Drifts, FittedMethod
from mixedwood.estimators.model_file import About, read_model, save_model
from mixedwood.forest.voting import winners_of_new_rows
from mixedwood.io.settings import Recordings
from mixedwood.io.sidecar import saved_extraction
from mixedwood.parallel.workers import serial
from mixedwood.strategies.base.forest_method import ForestMethod

if TYPE_CHECKING:
    from mixedwood.features.unlabelled import Placing
    from mixedwood.io.recordings.signals import Signals

# MNE and scikit-learn are slow to import, and a table does without. So what needs them is imported where it is used.


class SavedModel:
    """What `load_model` gives.

    Attributes
    ----------
    classes, subjects : list of str
    """

    def __init__(self, about: About, fitted: FittedMethod) -> None:
        self.about, self.fitted, self.classes = about, fitted, about.classes
        self._drifts: Drifts = {}  # of the blocks that a caller has named

    @property
    def subjects(self) -> list[str]:
        return list(self.fitted.models)

    def settings(self, source: Path, **file_options: Any) -> Recordings:
        """How the features were made, for a further recording."""
        if not self.about.extraction:
            raise InputError(
                f"{source} is a recording, and the model does not know how its features were made. "
                "Fit it to `recordings` or `bids`, or to a segments.csv that has its segments.json beside it."
            )
        extraction = saved_extraction(self.about.extraction).model_dump(exclude_none=True)
        return validate(Recordings, {"recordings": source, **extraction, **file_options})

    def whose(self, subject: object, how_to_say: str) -> str:
        """The name under which a recording is predicted."""
        known = self.subjects
        if subject is None and len(known) > 1:
            raise InputError(f"Say whose recording it is, with {how_to_say}. The model has {listing(known)}.")
        name = next(iter(known), "a new person") if subject is None else str(subject)
        if name not in known and self.fitted.newcomer is None:  # before the long wait for the features
            raise InputError(f"The model does not know the subject {name!r}. It has {listing(known)}.")
        return name

    @cached_property
    def columns(self) -> np.ndarray:
        """Those of the model's features among all that its settings make. A table may have had some left out."""
        from mixedwood.features.sets import feature_names

        column_of = {name: column for column, name in enumerate(feature_names(self._settings))}
        if unknown := [name for name in self.about.features if name not in column_of]:
            raise InputError(f"The model needs features that its settings do not make: {listing(unknown)}.")
        return np.array([column_of[name] for name in self.about.features])

    @cached_property
    def _settings(self) -> Recordings:
        return self.settings(Path("X"))

    def classify(
        self, cases: Views, subjects: np.ndarray, blocks: np.ndarray | None = None
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Each row's class, and the classes' shares of its votes. Blocks that are named go on from earlier calls."""
        drifts = None if blocks is None else self._drifts
        votes = self.fitted.votes(cases.features, subjects, serial, cases.epochs, blocks, drifts)
        predicted = np.array(self.classes)[winners_of_new_rows(votes, cases.features, self.fitted.seed)]
        return predicted, dict(zip(self.classes, votes.T / votes.sum(axis=1), strict=True))

    def _labelled(self, cases: Views, subject: str, block: Any) -> pd.DataFrame:
        from mixedwood.data.arguments import as_names

        count = len(cases.features)
        blocks = None if block is None else as_names(block, "block", count)[0]
        predicted, shares = self.classify(cases, np.full(count, subject), blocks)
        return pd.DataFrame({"trial_type": predicted} | {f"probability_{name}": one for name, one in shares.items()})

    def label_recording(
        self, signals: Signals, data: Recordings, subject: str, placing: Placing, block: Any = None
    ) -> pd.DataFrame:
        """One row a segment. Its `attrs` have notes on where those lie, and on what was left out."""
        from mixedwood.features.unlabelled import extract_unlabelled

        columns, markers = self.columns, list(data.states) or self.classes
        if self.fitted.method.adapts:  # the trials of another problem's classes would pass for drift
            markers = [marker for marker in markers if data.states.get(marker, marker) in self.classes]
        found = extract_unlabelled(signals, data, markers, placing, self.fitted.method.reads_epochs)
        times = pd.DataFrame({"onset": found.onsets.round(6), "duration": round(data.samples / data.rate, 6)})
        cases = Views(found.features.take(columns, axis=1), epochs=found.epochs)
        events = times.join(self._labelled(cases, subject, block))
        if found.markers is not None:
            events["marker"] = found.markers
        events.attrs["notes"] = found.notes
        return events

    def _cases(self, X: Any, sampling_rate: float | None) -> Views:
        from sklearn.utils import check_array

        from mixedwood.data.arguments import QUERY_LAYOUT
        from mixedwood.estimators.cases import new_cases

        data = self._settings if self.about.extraction else None
        cases, names = new_cases(X, self.fitted.method, data, sampling_rate), self.about.features
        table = cases.table
        if data and cases.extraction:
            table = table[:, self.columns]
        elif isinstance(table, pd.DataFrame):
            check_known("column", names, table.columns, "X")
            table = table[names]
        features = check_array(table, **QUERY_LAYOUT)
        if features.shape[1] != len(names):
            raise InputError(f"X has {features.shape[1]} features, and the model takes {len(names)}.")
        return Views(features, epochs=cases.epochs)

    def predict(
        self,
        X: Any,
        subject: Any = None,
        *,
        block: Any = None,
        markers: Sequence[str] = (),
        step: float | None = None,
        sampling_rate: float | None = None,
    ) -> pd.DataFrame:
        """Label one person's recording, epochs or features.

        Parameters
        ----------
        X : mne.io.Raw, mne.Epochs or array-like
            An array of epochs has the model's channels, in order, and just its window.
        subject : str, optional
            Needed if the model has several. A person whom it does not know is predicted from the others.
        block : str or array-like of shape (n_cases,), optional
            For a model that adapts, the session or run. A block goes on where the last call with its name left off,
            so its cases may come one at a time. Without a name, X is a new block. Cases must be in time order.
        markers : sequence of str, optional
            In a Raw, the annotations at which to make a segment. By default those that the study used.
        step : float, optional
            In a Raw, the seconds from one segment to the next, in place of markers.
        sampling_rate : float, optional
            In Hz, of an array of epochs. By default that of the data that the model was fitted to.

        Returns
        -------
        DataFrame
            One row a segment: its class, `trial_type`, and `probability_<class>`. For a Raw, also its `onset` and
            `duration` in seconds from the first sample, and any `marker`; `attrs["notes"]` tells what was left out.
        """
        name = self.whose(subject, "subject=")
        if not hasattr(X, "first_samp"):
            cases = self._cases(X, sampling_rate)
            if self.fitted.method.adapts and block is None and len(cases.features) == 1:
                raise InputError(
                    "The model adapts to a block's earlier cases, and X has only one. Name its session or run with "
                    "block=, so that each call goes on from the last."
                )
            return self._labelled(cases, name, block)
        from mixedwood.features.unlabelled import Placing
        from mixedwood.io.recordings.formats.other_mne import MneRaw
        from mixedwood.io.recordings.signals import Signals

        data = self._settings
        signals = Signals(MneRaw(data.source, data).holding(X), data.all_channels)
        wanted = [markers] if isinstance(markers, str) else list(markers)
        return self.label_recording(signals, data, name, Placing(wanted, None, step), block)

    def add_cases(self, name: str, cases: Views, labels: np.ndarray, blocks: np.ndarray) -> None:
        """`labels` are the names of classes."""
        if not self.subjects:
            raise InputError(
                "In this model the class goes with the person, so their own labels would only give it away."
            )
        if type(self.fitted.method) is ForestMethod:  # it stands in for a strategy that cannot be loaded
            raise InputError("The model's strategy is one of your own, and a model file runs no code. Fit it again.")
        check_known("class", np.unique(labels).tolist(), self.classes)
        self.fitted.add_subject(name, cases, np.array(list(map(self.classes.index, labels))), blocks, serial)
        self._drifts.pop(name, None)  # they were measured from the old model's reference

    def calibrate(self, X: Any, y: Any, subject: Any, blocks: Any = None, sampling_rate: float | None = None) -> None:
        """Give one person a model from these labelled cases, in place of any that they had.

        Parameters
        ----------
        X : mne.Epochs or array-like
        y : array-like of shape (n_cases,)
        subject : str
        blocks : array-like of shape (n_cases,), optional
        sampling_rate : float, optional
            As in `predict`.
        """
        from mixedwood.data.arguments import as_names

        cases = self._cases(X, sampling_rate)
        cases = replace(cases, features=as_features(cases.features))
        labels = as_names(y, "y", len(cases.features))[0]
        self.add_cases(
            str(subject), cases, labels, as_names("" if blocks is None else blocks, "blocks", len(labels))[0]
        )

    def save(self, path: str | Path) -> None:
        """Write it to a file, with everyone who has been calibrated since."""
        save_model(Path(path), self.about, self.fitted)


def load_model(path: str | Path) -> SavedModel:
    """Open a file that `mixedwood fit`, or a classifier's `save`, has written. This runs no code from the file.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from mixedwood import EnsembleClassifier, load_model
    >>> X, y = [[0.1], [0.2], [0.8], [0.9]], ["rest", "rest", "task", "task"]
    >>> with TemporaryDirectory() as folder:
    ...     EnsembleClassifier(100, random_state=0).fit(X, y).save(f"{folder}/model.npz")
    ...     model = load_model(f"{folder}/model.npz")
    >>> model.predict([[0.0], [1.0]])["trial_type"].tolist()
    ['rest', 'task']
    """
    return SavedModel(*read_model(Path(path), to_extend=True))
