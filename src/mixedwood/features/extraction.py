"""From one recording to labelled segments with Burg spectra."""

import numpy as np

from mixedwood.errors import InputError, listing
from mixedwood.features.blocks import cut_into_blocks, has_few_trials
from mixedwood.features.burg import Spectra, channel_spectra
from mixedwood.features.cutting import piece_samples
from mixedwood.features.recording_file import Account, Extract
from mixedwood.io.recordings.manifest import Recording
from mixedwood.io.recordings.signals import Channel, Signals, read_signals
from mixedwood.io.recordings.states import Scoring, score
from mixedwood.io.settings import Recordings


def _spectra(signals: Signals, scoring: Scoring, starts: np.ndarray, data: Recordings) -> Spectra:
    """The spectra of all channels, side by side."""
    densities = np.empty((len(starts), len(signals.channels), len(data.frequencies)))
    missing = np.zeros(len(starts), bool)
    breaks = np.array([(event.onset, event.end) for event in scoring.bad]).ravel()
    for piece in signals.pieces:
        clock = piece_samples(piece, data.rate)
        inside = (clock.start <= starts) & (starts < clock.stop)
        if not inside.any():
            continue
        for at, (microvolts, rate) in enumerate(signals.channels):
            stored = Channel(microvolts[round(piece.start * rate) : round(piece.stop * rate)], rate)
            spectra = channel_spectra(stored, starts[inside] - clock.start, breaks - piece.onset, data)
            densities[inside, at] = spectra.densities
            missing[inside] |= spectra.missing
    return Spectra(densities.reshape(len(starts), len(signals.channels) * len(data.frequencies)), missing)


def extract(recording: Recording, data: Recordings) -> Extract:
    """`data.rate` is the study's rate, which no wanted channel is below."""
    signals = read_signals(recording.file, data.channels)
    scoring = score(recording, signals, data)
    annotations = scoring.wanted + scoring.unlisted
    names = sorted({event.name for event in annotations})
    if not scoring.spans and not any(event.duration for event in annotations):
        raise InputError(
            f"{recording.file} has no state that lasts a segment of {data.segment_seconds:g} s. "
            f"Its annotations are: {listing(names) or 'none'}."
        )
    cuts = cut_into_blocks(scoring, signals.pieces, data)
    densities, missing = _spectra(signals, scoring, cuts.starts, data)
    # Single precision holds all that an EEG does, and hides the last bits, which differ between CPUs.
    features = densities.astype(np.float32)
    usable = np.isfinite(features).all(axis=1)

    seconds = data.samples / data.rate
    left_out = dict(cuts.left_out)
    for cause, dropped in [("in segments with missing samples", missing), ("in flat segments", ~usable & ~missing)]:
        if dropped.any():
            left_out[cause] = seconds * int(dropped.sum())
    account = Account(
        file=str(recording.file),
        subject=recording.subject,
        used=seconds * int(usable.sum()),
        left_out=left_out,
        remarks=scoring.remarks,
        annotations=names,
        states=sorted({span.state for span in scoring.spans}),
        has_few_trials=has_few_trials(scoring, data.blocks),
    )
    return Extract(features[usable], cuts.states[usable], cuts.blocks[usable], account)
