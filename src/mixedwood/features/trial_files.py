"""Default blocks where each trial is saved to a file of its own, so that no recording can be divided."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mixedwood.data.spelling import fold
from mixedwood.features.recording_file import Extract


def deal_trial_files(extracts: Sequence[Extract], count: int) -> list[np.ndarray]:
    """Each recording's blocks. A subject's files of each state are split into `count` blocks, in order."""
    files_of = defaultdict(list)
    for at, extract in enumerate(extracts):
        if extract.account.has_few_trials:
            for state in {fold(label) for label in extract.labels}:
                files_of[extract.account.subject, state].append(at)
    # A subject with one recording of each state would be left with a single block, so theirs stay divided.
    subjects_with_repeats = {subject for (subject, _), files in files_of.items() if len(files) > 1}

    blocks = [extract.blocks for extract in extracts]
    for (subject, state), files in files_of.items():
        if subject not in subjects_with_repeats:
            continue
        for place, at in enumerate(files):
            in_state = [fold(label) == state for label in extracts[at].labels]
            block = 1 + count * place // len(files)
            blocks[at] = np.where(in_state, str(block), blocks[at])
    return blocks
