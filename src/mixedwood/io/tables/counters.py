"""Recognise columns that only count rows or tell the time. In a sorted table they give the class away."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from mixedwood.data.groups import number_groups
from mixedwood.data.segments import Segments
from mixedwood.errors import InputError

# With fewer steps than this, a real feature could look like a counter by chance.
CONVINCING_STEPS = 10
LOOKED_AT = 2000  # rows
EVEN_STEPS = 0.8  # the share of a shuffled column of times whose steps are equal, once it is sorted


def counts_rows(features: np.ndarray) -> np.ndarray:
    """Which columns hold whole numbers that rise with every row."""
    if len(features) <= 2:
        return np.zeros(features.shape[1], bool)
    rises = (np.diff(features, axis=0) > 0).all(axis=0)
    is_whole = (features == features.round()).all(axis=0)
    return rises & is_whole


def _steps_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The differences between successive rows of each group."""
    order = np.argsort(groups, kind="stable")
    same_group = np.diff(groups[order]) == 0
    return np.diff(values[order])[same_group]


def _counts_within(values: np.ndarray, groups: np.ndarray) -> bool:
    steps = _steps_within(values, groups)
    if len(steps) < CONVINCING_STEPS:
        return len(steps) >= 2 and bool((steps == 1).all())
    if (steps > 0).all():  # some rows may have been deleted since
        return True
    by_value = np.argsort(values)  # or the rows may have been shuffled
    return bool((_steps_within(values[by_value], groups[by_value]) == 1).all())


def _counts_and_restarts(values: np.ndarray) -> bool:
    """Whether the values count up and start again, as when files are joined that no column tells apart."""
    counts_on = np.diff(values) == 1
    restarts = values[1:] == values[0]
    only_counts_or_restarts = (counts_on | restarts).all()
    mostly_counts = counts_on.sum() >= CONVINCING_STEPS and counts_on.mean() > 0.75
    return bool(only_counts_or_restarts and mostly_counts)


def is_row_counter(values: np.ndarray, keys: Sequence[np.ndarray]) -> bool:
    """Whether a column counts the rows of the table, or of each group that some of the `keys` columns make."""
    if (values != values.round()).any():
        return False
    if counts_rows(values[:, None])[0] or _counts_and_restarts(values):
        return True
    groupings = [np.zeros(len(values), int)]
    groupings += [number_groups(*chosen) for size in range(len(keys)) for chosen in combinations(keys, size + 1)]
    return any(_counts_within(values, groups) for groups in groupings)


def _share_of_even(steps: np.ndarray) -> np.ndarray:
    return np.isclose(steps, np.median(steps, axis=0), rtol=0.01, atol=0).mean(axis=0)


def _runs_in_time(values: np.ndarray, groups: np.ndarray, classes: int) -> bool:
    """Whether a column only rises, or only falls, within each group of rows, or takes even steps once it is sorted."""
    # A feature that has one value for each class also rises in a sorted table, but in fewer steps.
    fewest = max(2 * CONVINCING_STEPS, (classes + 1) * len(np.unique(groups)))
    steps = _steps_within(values, groups)
    if np.count_nonzero(steps) >= fewest and ((steps >= 0).all() or (steps <= 0).all()):
        return True
    by_value = np.argsort(values)
    steps = _steps_within(values[by_value], groups[by_value])
    return bool(len(steps) >= fewest and steps.all() and _share_of_even(steps) > EVEN_STEPS)


def _sorts_the_classes(values: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> bool:
    """Whether, in the column's order, the class changes less than half as often as it would in a random one."""
    by_value, at_random = np.argsort(values, kind="stable"), np.random.default_rng(0).permutation(len(values))
    changes = [np.count_nonzero(_steps_within(labels[order], groups[order])) for order in (by_value, at_random)]
    return bool(changes[0] < changes[1] / 2)


def _could_be_positions(features: np.ndarray) -> np.ndarray:
    """A quick look at one group's rows, which rules out nearly every true feature."""
    steps, sorted_steps = np.diff(features, axis=0), np.diff(np.sort(features, axis=0), axis=0)
    if len(steps) < 2:
        return np.ones(features.shape[1], bool)
    is_even = sorted_steps.all(axis=0) & (_share_of_even(sorted_steps) > EVEN_STEPS / 2)
    return (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0) | is_even


def find_positions(segments: Segments) -> list[int]:
    """The columns that tell where a row lies in time, such as onsets, and that thereby give its class away."""
    features = segments.features
    if features.shape[1] == 1:  # a lone column was surely meant as the feature
        return []
    labels = number_groups(segments.labels)
    whole_table = np.zeros(len(labels), int)
    subjects = number_groups(segments.subjects) if len(segments.subjects) else whole_table
    # A count through the whole table rises within each subject too, but may sort patients from controls.
    groupings = [whole_table, subjects]
    if len(segments.blocks):
        groupings.append(number_groups(subjects, segments.blocks))
    found = set()
    for groups in groupings:
        first_rows = np.flatnonzero(groups == groups[0])[:LOOKED_AT]
        for column in np.flatnonzero(_could_be_positions(features[first_rows])).tolist():
            values = features[:, column]
            if _runs_in_time(values, groups, len(segments.classes)) and _sorts_the_classes(values, labels, groups):
                found.add(column)
    return sorted(found)


def refuse_positions(segments: Segments, way_out: str) -> None:
    for column in find_positions(segments):
        name = repr(str(segments.feature_names[column])) if len(segments.feature_names) else column
        raise InputError(
            f"The column {name} runs on like a time or a count, and the classes follow each other along it, so it "
            f"would give them away. {way_out} If it is a true feature that the rows were sorted by, put them back in "
            "the order of time."
        )
