"""MOABB's data sets. Each subject is fetched once and kept as FIF files, so that no job needs MOABB or a network."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mixedwood.errors import InputError, check_known, listing
from mixedwood.io.files import checksum, content_checksum, write_text
from mixedwood.io.settings import Recordings
from mixedwood.io.user_code import load_object, source_files, typed

if TYPE_CHECKING:
    from mixedwood.io.recordings.manifest import Recording


class About(NamedTuple):
    """What MOABB says of a data set."""

    subjects: list[int]
    events: list[str]
    seconds: float  # of a trial
    simulated: bool
    credit: str


class Run(NamedTuple):
    session: str
    name: str
    file: str


def _number_of(name: str) -> int:
    """The names of MOABB's sessions and runs begin with their place in time."""
    return int(re.sub(r"\D.*", "", name) or 0)


def _plain_copy(raw: Any, dataset: Any) -> Any:
    """The signals in volts, with the trials and the bad time as annotations. None if the run has no trial."""
    import mne

    rate, trials = raw.info["sfreq"], raw.annotations
    onsets = trials.onset - raw.first_time
    is_trial = [name in dataset.event_id for name in trials.description]
    # MNE cuts short a trial that began before the recording, and its marker would then be in the wrong place.
    is_cut = (onsets <= 0) & (trials.duration < dataset.interval[1] - dataset.interval[0] - 1 / rate)
    if not (is_trial & ~is_cut).any():
        return None
    kinds = {name: kind for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True) if kind != "stim"}
    info = mne.create_info(list(kinds), rate, list(kinds.values()))
    info["bads"] = [name for name in raw.info["bads"] if name in kinds]
    copy = mne.io.RawArray(raw.get_data(list(kinds)) * dataset.unit_factor / 1e6, info)
    kept = ~(is_trial & is_cut)
    return copy.set_annotations(mne.Annotations(onsets[kept], trials.duration[kept], trials.description[kept]))


class MoabbCopy:
    """One data set under a results folder. A subject counts as fetched once the list of their runs is there."""

    def __init__(self, data: Recordings, results: Path) -> None:
        self.data, self.name = data, str(data.moabb)
        module, is_own, self.class_name = self.name.rpartition(":")
        own_code = {}
        if is_own:
            load_object(self.name, Path.cwd())
            own_code = {name: content_checksum(file) for name, file in source_files(module).items()}
        label = re.sub(r"\W", "_", self.class_name)
        self.folder = results / f"moabb/{label}-{checksum([self.name, data.options, own_code])}"

    def find_class(self) -> Any:
        """This makes no data set, and so downloads nothing."""
        if ":" in self.name:
            return load_object(self.name, Path.cwd())
        try:
            known = vars(import_module("moabb.datasets"))
        except ImportError as error:
            raise InputError(f"`moabb: {self.name}` needs MOABB: pip install 'mixedwood[moabb]'. {error}") from error
        check_known("MOABB data set", [self.name], [name for name in known if hasattr(known[name], "get_data")])
        return known[self.name]

    def _runs_file(self, subject: int) -> Path:
        return self.folder / f"{subject}/runs.json"

    @cached_property
    def about(self) -> About:
        return About(**json.loads((self.folder / "about.json").read_bytes()))

    def _subjects(self) -> list[int]:
        if unknown := [subject for subject in self.data.subjects or [] if subject not in self.about.subjects]:
            raise InputError(f"{self.name} has no subject {listing(unknown)}. It has {listing(self.about.subjects)}.")
        return self.data.subjects or self.about.subjects

    def _runs(self, subject: int) -> list[Run]:
        return [Run(*run) for run in json.loads(self._runs_file(subject).read_bytes())]

    def _lacks(self, subject: int) -> bool:
        file = self._runs_file(subject)
        return not file.exists() or not all(file.with_name(run.file).exists() for run in self._runs(subject))

    @property
    def is_whole(self) -> bool:
        return (self.folder / "about.json").exists() and not any(map(self._lacks, self._subjects()))

    @contextmanager
    def _fetching(self, what: str) -> Iterator[None]:
        """A data set's own code may fail in any way."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise InputError(
                f"MOABB could not fetch {what}. {cause.removesuffix('.')}. "
                "The subjects fetched so far are kept, so run again to resume."
            ) from error

    def _describe(self, dataset: Any) -> About:
        import moabb
        from moabb.datasets.fake import FakeDataset

        doi = f", doi:{dataset.doi}" if dataset.doi else ""
        return About(
            subjects=list(map(int, dataset.subject_list)),
            events=list(dataset.event_id),
            seconds=float(dataset.interval[1] - dataset.interval[0]),
            simulated=isinstance(dataset, FakeDataset),
            credit=f"{self.class_name} of MOABB {moabb.__version__}{doi}",
        )

    def _fetch_subject(self, dataset: Any, subject: int) -> None:
        sessions, runs = dataset.get_data([subject])[subject], []
        runs_file = self._runs_file(subject)
        runs_file.unlink(missing_ok=True)
        runs_file.parent.mkdir(parents=True, exist_ok=True)
        for session in sorted(sessions, key=_number_of):
            for name in sorted(sessions[session], key=_number_of):
                if (raw := _plain_copy(sessions[session][name], dataset)) is not None:
                    runs.append(Run(session, name, f"ses-{session}_run-{name}_raw.fif"))
                    raw.save(runs_file.with_name(runs[-1].file), overwrite=True)
        write_text(runs_file, json.dumps(runs))

    def fetch(self) -> None:
        """Fetch the subjects who are not here yet. MOABB downloads the files that it does not have."""
        import mne

        if self.is_whole:
            return
        make = self.find_class()
        with self._fetching(self.name):
            dataset = make(**typed(self.data.options or {}))
            write_text(self.folder / "about.json", json.dumps(self._describe(dataset)._asdict()))
        for subject in filter(self._lacks, self._subjects()):
            print(f"Fetching subject {subject} of {self.name}.", flush=True)
            with self._fetching(f"subject {subject} of {self.name}"), mne.use_log_level("ERROR"):
                self._fetch_subject(dataset, subject)

    def settings(self) -> Recordings:
        """The config's, with the data set's own events and window where it gives none."""
        if not self.is_whole:
            raise InputError(f"{self.name} is not fetched yet. Run the study, or `mixedwood fetch`.")
        data = self.data
        changes: dict[str, Any] = {"states": data.states or {event: event for event in self.about.events}}
        if not data.model_fields_set & {"window", "segment_seconds"}:
            changes |= {"window": [0.0, self.about.seconds], "segment_seconds": self.about.seconds}
        return data.model_copy(update=changes)

    def recordings(self) -> list[Recording]:
        """A block is a session, or else a run. A subject's only run is divided like any other recording."""
        from mixedwood.io.recordings.manifest import Part, Recording, check_exclusions, is_excluded

        recordings, listed = [], []
        for subject in self._subjects():
            files = {run: self._runs_file(subject).with_name(run.file) for run in self._runs(subject)}
            listed += [(str(subject), file) for file in files.values()]
            runs = [run for run, file in files.items() if not is_excluded(self.data.exclude, str(subject), file)]
            has_sessions = len({run.session for run in runs}) > 1
            by_session = self.data.block == "session" or (self.data.block != "run" and has_sessions)
            for run in runs:
                block = run.session if by_session else f"{run.session}_{run.name}" if len(runs) > 1 else ""
                recordings.append(Recording(file=files[run], subject=str(subject), parts=[Part(block=block)]))
        check_exclusions(self.data, listed)
        return recordings
