"""Settle what a config leaves to the recordings: which channels `all` and `average` stand for, and the rate."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mixedwood.errors import InputError, listing, naming
from mixedwood.features.filters import check_band
from mixedwood.features.sets import FEATURE_SETS, feature_sets
from mixedwood.io.recordings.channels import Channel, electrode, find_channel, matching_channels, short_name
from mixedwood.io.recordings.edf_header import ANNOTATION_LABELS
from mixedwood.io.recordings.formats import Contents
from mixedwood.io.settings import ALL, AVERAGE, Extraction, Recordings

if TYPE_CHECKING:
    from mixedwood.io.recordings.manifest import Recording


def _highest_frequency(data: Extraction) -> float:
    return max(one.highest_frequency() for one in feature_sets(data))


def check_settings(data: Extraction) -> None:
    if 2 * _highest_frequency(data) > data.rate:
        raise InputError(f"a rate of {data.rate:g} shows frequencies up to {data.rate / 2:g} Hz only.")
    if data.band_pass:
        check_band("band_pass", data.band_pass, data.rate)
    for feature_set in feature_sets(data):
        feature_set.check()


def _positions(names: Sequence[str], labels: list[str]) -> set[int]:
    return {at for name in names for at in matching_channels(name, labels)}


def marked_bad(names: Sequence[str], also_bad: Sequence[str], channels: list[Channel]) -> list[str]:
    """Those of these names whose channels the file marks as bad, or that are `also_bad`, however those are spelt."""
    labels = [channel.label for channel in channels]
    bad = {at for at, one in enumerate(channels) if one.is_bad} | _positions(also_bad, labels)
    return [name for name in names if bad and bad.intersection(matching_channels(name, labels))]


def _eeg_names(recording: Recording, channels: list[Channel]) -> list[str]:
    """Short, where that leaves no doubt about the channel."""
    names, labels = [], [channel.label for channel in channels]
    others = _positions(recording.non_eeg_channels, labels)
    for position, channel in enumerate(channels):
        if channel.is_eeg and position not in others:
            short = short_name(channel.label)
            meant = {labels[at] for at in matching_channels(short, labels)}
            names.append(short if meant == {channel.label} else channel.label)
    return list(dict.fromkeys(names))


def shared_eeg(
    recordings: Sequence[Recording], all_channels: Sequence[list[Channel]], unwanted: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The EEG channels that are sound in every recording, and notes on the others."""
    each_ones = [_eeg_names(recording, channels) for recording, channels in zip(recordings, all_channels, strict=True)]
    everywhere = set.intersection(*({electrode(name) for name in names} for names in each_ones))
    shared = [name for name in each_ones[0] if electrode(name) in everywhere]
    partial = sorted({name for names in each_ones for name in names if electrode(name) not in everywhere})
    bad = {shared[at] for name in unwanted for at in matching_channels(name, shared)}
    for recording, channels in zip(recordings, all_channels, strict=True):
        bad.update(marked_bad(shared, recording.bad_channels, channels))
    labels = {one.label for channels in all_channels for one in channels} - set(ANNOTATION_LABELS)
    any_eeg = {electrode(name) for names in each_ones for name in names}
    others = sorted(label for label in labels if electrode(label) not in any_eeg)

    sound = [name for name in shared if name not in bad]
    causes = {"that some recordings lack": partial, "marked as bad somewhere": sorted(bad), "that are not EEG": others}
    notes = [f"Channels left out, {cause}: {listing(names, 40)}." for cause, names in causes.items() if names]
    if not sound:
        raise InputError(" ".join(["No EEG channel is in all the recordings. List `channels` by name.", *notes]))
    return sound, notes


def _settle_channels(
    data: Recordings, recordings: Sequence[Recording], all_contents: Sequence[Contents]
) -> tuple[Recordings, list[str]]:
    channels, reference = data.channels, data.reference
    notes: list[str] = []
    if channels == ALL or reference == AVERAGE:
        eeg, notes = shared_eeg(recordings, [one.channels for one in all_contents], data.bad_channels)
        channels = eeg if channels == ALL else channels
        reference = eeg if reference == AVERAGE else reference
    if reference and len(reference) == 1:  # which is then zero throughout
        itself = [channels[at] for at in matching_channels(reference[0], channels)]
        if itself and (data.channels != ALL or len(channels) == 1):
            raise InputError(f"data.reference: {itself[0]!r} would be subtracted from itself. Leave it out of one.")
        channels = [name for name in channels if name not in itself]
    return data.model_copy(update={"channels": channels, "reference": reference}), notes


def channel_rates(file: Path, channels: list[Channel], data: Extraction) -> dict[str, float]:
    """By name, for the channels that are read. A header that gives the sampling interval has rounded it."""
    labels = [channel.label for channel in channels]
    return {name: round(channels[find_channel(file, name, labels)[0]].rate, 3) for name in data.all_channels}


def slowest_channel(file: Path, channels: list[Channel], data: Extraction) -> tuple[float, str]:
    """Its rate and name."""
    return min((rate, name) for name, rate in channel_rates(file, channels, data).items())


def _settle_rate(
    data: Recordings, recordings: Sequence[Recording], all_contents: Sequence[Contents]
) -> tuple[Recordings, list[str]]:
    """Upsampling would leave the top of the band empty, which bends a Burg spectrum and gives the recorder away.

    So the whole study is read at the rate of its slowest channel.
    """
    rates, highest = [], _highest_frequency(data)
    for recording, contents in zip(recordings, all_contents, strict=True):
        rate, name = slowest_channel(recording.file, contents.channels, data)
        if rate < 2 * highest:
            raise InputError(f"{recording.file}: {name}, at {rate:g} Hz, is too slow for {highest:g} Hz.")
        rates.append(rate)
    rate = float(min(data.rate, *rates))
    changes = {key: value for one in feature_sets(data) for key, value in one.settle(rate).items()}
    settled = data.model_copy(update={"rate": rate, **changes})
    if rate == data.rate:
        return settled, []
    slowest = listing([one.file for one, own_rate in zip(recordings, rates, strict=True) if own_rate == rate], 5)
    with naming(f"The recordings are read at {rate:g} Hz, the rate of {slowest}"):
        check_settings(settled)
    rescaled = [key for key, value in changes.items() if type(value) is int and value != getattr(data, key)]
    also = "".join(f"with {key} {changes[key]}, " for key in rescaled)
    return settled, [f"All recordings are read at {rate:g} Hz, {also}since that is the rate of {slowest}."]


def _idle_keys(data: Extraction) -> Iterator[str]:
    used = {key for one in feature_sets(data) for key in one.keys}
    idle = data.model_fields_set & {key for one in FEATURE_SETS.values() for key in one.keys} - used
    if idle:
        yield f"These keys have no effect with the features {listing(data.features)}: {listing(sorted(idle))}."


def settle(
    data: Recordings, recordings: Sequence[Recording], all_contents: Sequence[Contents]
) -> tuple[Recordings, list[str]]:
    """The settings that every recording's job gets, and notes for the user on how they came about."""
    settled, channel_notes = _settle_channels(data, recordings, all_contents)
    settled, rate_notes = _settle_rate(settled, recordings, all_contents)
    return settled, [*rate_notes, *channel_notes, *_idle_keys(data)]
