"""What was done to the recordings, in sentences from which a reader could do it again."""

from collections.abc import Iterator

from mixedwood.data.segments import Origin
from mixedwood.data.words import counted, hertz, in_words
from mixedwood.features.filters import NOTCH_QUALITY, ORDER
from mixedwood.io.settings import Extraction

MOST_NAMES = 300


def describe_signals(data: Extraction, origin: Origin | None) -> Iterator[str]:
    channels = f"The channels were {in_words(data.channels, MOST_NAMES)}"
    if origin is None:
        yield f"{channels}, read at {data.rate:g} Hz."
    elif origin.rates == [round(data.rate, 3)]:
        yield f"{channels}, recorded at {data.rate:g} Hz and not resampled."
    else:
        yield f"{channels}, recorded at {hertz(origin.rates)} and downsampled to {data.rate:g} Hz by Fourier transform."
    if data.scale:
        yield f"The stored values were multiplied by {data.scale:g}."


def describe_cleaning(data: Extraction) -> Iterator[str]:
    """It also says what was not done."""
    notches = [one for one in data.notch or [] if one < data.rate / 2]
    if data.reference:
        yield f"The signals were referenced to the mean of {in_words(data.reference, MOST_NAMES)}."
    if data.band_pass:
        low, high = data.band_pass
        yield f"They were filtered to {low:g}–{high:g} Hz by a Butterworth filter of order {ORDER}, run both ways."
    if notches:
        yield f"A notch filter of quality {NOTCH_QUALITY}, run both ways, removed {hertz(notches)}."
    undone = ["re-referenced"] * (not data.reference) + ["filtered"] * (not data.band_pass and not notches)
    if undone:
        yield f"The signals were not {' or '.join(undone)} before their features were made."


def describe_cutting(data: Extraction) -> Iterator[str]:
    if data.window:
        yield f"A segment ran from {data.window[0]:g} to {data.window[1]:g} s after its trial's marker."
    else:
        yield f"Each stretch of one class was cut into adjacent segments of {data.segment_seconds:g} s."
    if renamed := [f"{event} ({state})" for event, state in data.states.items() if event != state]:
        yield f"The classes came from the events {in_words(renamed, MOST_NAMES)}."


def describe_losses(data: Extraction, origin: Origin | None) -> Iterator[str]:
    if data.reject:
        how_many = f" ({origin.rejected:,} of them)" if origin else ""
        yield f"Segments in which a channel spanned more than {data.reject:g} µV were left out{how_many}."
    else:
        yield "No segment was rejected for its amplitude."
    if origin is None:
        return
    losses = [f"{seconds:,.0f} s {cause}" for cause, seconds in origin.seconds_left_out.items() if seconds >= 0.5]
    yield (
        f"Of the labelled time, this was left out: {'; '.join(losses)}." if losses else "No labelled time was left out."
    )
    if lost := origin.subjects_left_out:
        yield f"{counted(len(lost), 'subject')} had no usable segment: {in_words(lost)}."
