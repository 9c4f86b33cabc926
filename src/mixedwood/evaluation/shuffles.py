"""Labels that say nothing of the features, and are laid out as the real ones are."""

from collections.abc import Iterator

import numpy as np

from mixedwood.data.cohort import Cohort
from mixedwood.data.groups import count_classes


def _numbered(*columns: np.ndarray) -> np.ndarray:
    """(cases,) numbers from 0, which go up wherever any of the columns changes."""
    changes = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return np.append(0, np.cumsum(changes))


def _permuted_within(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An order of the items in which each gives its place to one of its own group."""
    order = np.empty(len(groups), int)
    order[np.argsort(groups, kind="stable")] = np.lexsort((rng.random(len(groups)), groups))
    return order


def describe_shuffles(cohort: Cohort) -> Iterator[str]:
    """Sentences on what a `Shuffler` does with this cohort."""
    if cohort.has_one_class.any():
        yield "In a shuffle, subjects with a single class exchanged it with each other."
    if cohort.has_one_class.all():
        return
    if not cohort.has_blocks:
        yield "A shuffle permuted the labels within each subject."
        return
    yield "A shuffle reordered the unbroken runs of one label, as wholes, within each block."
    if any(map(cohort.count_pure_blocks, cohort.everyone)):
        yield "Blocks of a single class exchanged it with the subject's other such blocks."


class Shuffler:
    """Subjects with one class exchange it with each other, and so do a subject's blocks with one class.

    In any other block, the runs of one class change places as wholes, since a run may be one trial, whose cases
    resemble each other. Without blocks, a subject's cases are shuffled singly.
    """

    def __init__(self, cohort: Cohort) -> None:
        subjects = cohort.subject_of_case
        blocks = np.unique(cohort.blocks, return_inverse=True)[1] if cohort.has_blocks else np.arange(len(subjects))
        # A subject with one class counts as a single block.
        blocks = np.where(cohort.has_one_class[subjects], 0, blocks)
        self._by_block = np.lexsort((blocks, subjects))
        labels, block_of_case = cohort.labels[self._by_block], _numbered(subjects, blocks[self._by_block])

        _, firsts, self._lengths = np.unique(_numbered(block_of_case, labels), return_index=True, return_counts=True)
        self._labels, block_of_run, owners = labels[firsts], block_of_case[firsts], subjects[firsts]
        classes_in_block = np.count_nonzero(count_classes(labels, block_of_case, len(cohort.classes)), axis=1)
        self._is_whole_block = classes_in_block[block_of_run] == 1
        # A run is shuffled among those of its block, or if it fills that, among those of its subject or the cohort.
        among_blocks = np.where(cohort.has_one_class[owners], -1, -2 - owners)
        self._groups = np.where(self._is_whole_block, among_blocks, block_of_run)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """(cases,)"""
        order = _permuted_within(self._groups, rng)
        lengths = np.where(self._is_whole_block, self._lengths, self._lengths[order])
        labels = np.empty(len(self._by_block), int)
        labels[self._by_block] = np.repeat(self._labels[order], lengths)
        return labels
