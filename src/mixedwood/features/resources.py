"""How much of a recording is held at once, and what its job therefore asks the cluster for."""

import math

from mixedwood.features.sets import feature_sets
from mixedwood.io.recordings.contents import Contents
from mixedwood.io.settings import Extraction

BATCH_SAMPLES = 50_000  # of each channel, at the study's rate
READ_VALUES = 16_000_000  # are read from the file at a time
START_MEGABYTES = 700  # for the libraries, and for Snakemake in the job
START_MINUTES, BYTES_A_MINUTE = 10, 1e8


def job_request(contents: Contents, data: Extraction, features: int, stored_bytes: int) -> dict[str, int]:
    """Under Snakemake's names. Samples are read in batches, so beyond a few minutes only the features grow."""
    channels, fastest = len(data.all_channels), max(channel.rate for channel in contents.channels)
    # MNE makes two more copies of what it reads.
    reading = 3 * 8 * min(channels * contents.seconds * fastest, READ_VALUES)
    copies = 3 + max(one.copies() for one in feature_sets(data))
    batch = copies * 8 * channels * min(contents.seconds * data.rate, 1.5 * BATCH_SAMPLES)  # with its margins
    # In single precision: all segments' features, and a copy of those that are kept.
    output = 2 * 4 * features * contents.seconds / data.segment_seconds
    return {
        "mem_mb": math.ceil(START_MEGABYTES + (contents.memory + reading + batch + output) / 1e6),
        "runtime": math.ceil(START_MINUTES + stored_bytes / BYTES_A_MINUTE),
    }
