"""From one recording to labelled segments and their features."""

import hashlib
from collections import Counter

from mixedwood.errors import InputError, listing
from mixedwood.features.accounting import window_advice
from mixedwood.features.blocks import cut_into_blocks, has_few_trials
from mixedwood.features.computing import REJECTED, compute_features
from mixedwood.features.cutting import Cuts
from mixedwood.features.recording_file import Account, Extract
from mixedwood.features.settling import marked_bad
from mixedwood.io.recordings.manifest import Recording
from mixedwood.io.recordings.signals import open_signals
from mixedwood.io.recordings.states import Scoring, score
from mixedwood.io.settings import Recordings


def _check_has_states(recording: Recording, scoring: Scoring, names: list[str], data: Recordings) -> None:
    """A recording whose annotations are merely not in `states` is accounted for, and is no fault."""
    annotations = scoring.wanted + scoring.unlisted
    if scoring.spans or any(event.duration or data.window for event in annotations):
        return
    if names:
        advice = window_advice(data)
    elif data.bids:
        advice = " If each task is a state, set `label: task`."
    else:
        advice = " Give its `state` or its `events` in the manifest, or name its `trigger` channel."
    raise InputError(
        f"{recording.file} has no state that lasts a segment of {data.segment_seconds:g} s. "
        f"Its annotations are: {listing(names) or 'none'}.{advice}"
    )


def _without_segments(cuts: Cuts, cause: str, data: Recordings) -> Cuts:
    left_out = cuts.left_out | {cause: len(cuts.starts) * data.samples / data.rate}
    return Cuts(cuts.starts[:0], cuts.states[:0], cuts.blocks[:0], left_out)


def extract(recording: Recording, data: Recordings, with_epochs: bool = False) -> Extract:
    """`data` is settled: it lists its channels, and its rate is one that none of them is below."""
    with open_signals(recording.file, data.all_channels, data) as signals:
        scoring = score(recording, signals, data)
        names = sorted({event.name for event in scoring.wanted + scoring.unlisted})
        _check_has_states(recording, scoring, names, data)
        cuts = cut_into_blocks(scoring, signals.pieces, data)
        bad_channels = marked_bad(data.all_channels, recording.bad_channels, signals.reader.channels)
        if bad_channels:
            cuts = _without_segments(cuts, "in recordings with a bad channel", data)
            signals.remarks["Some wanted channels are marked as bad"] = listing(bad_channels)
        features, epochs, usable, dropped = compute_features(signals, scoring.bad, cuts.starts, data, with_epochs)

    seconds = data.samples / data.rate
    left_out = {cause: seconds * int(which.sum()) for cause, which in dropped.items() if which.any()}
    account = Account(
        file=str(recording.file),
        subject=recording.subject,
        used=seconds * int(usable.sum()),
        left_out=cuts.left_out | left_out,
        remarks=signals.remarks,
        annotations=names,
        states=sorted({span.state for span in scoring.spans}),
        has_few_trials=has_few_trials(scoring, data.blocks),
        rejected=Counter(cuts.states[dropped[REJECTED]].tolist()),
        epochs_checksum="" if epochs is None else hashlib.sha256(epochs.data).hexdigest(),
    )
    return Extract(features, cuts.states[usable], cuts.blocks[usable], cuts.starts[usable] / data.rate, account, epochs)
