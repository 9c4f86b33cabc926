"""Klaschka's scores: how well each subject's forest carries over to the others."""

from functools import cached_property

import numpy as np

from mixedwood.errors import InputError
from mixedwood.forest.own_forests import OwnForest, error_rates
from mixedwood.forest.task import Task
from mixedwood.kernel.deciding import decide
from mixedwood.kernel.ranking import Standings, order_donors, rank_forests


class DonorScores:
    """Every individual forest's class for every case, from which each split ranks the donors anew."""

    def __init__(self, task: Task) -> None:
        self.task, self.cohort = task, task.cohort

    @cached_property
    def _individual_forests(self) -> tuple[np.ndarray, Standings]:
        """Which forests get each case wrong, (cases, subjects), and their ranks on each subject."""
        everyone = self.cohort.everyone
        polled = self.task.poll([((subject,), everyone) for subject in everyone])
        predicted = np.array([decide(votes, self.task.tie_order) for votes in polled])
        is_wrong = predicted != self.cohort.labels
        return is_wrong.T.copy(), rank_forests(error_rates(self.cohort, predicted).T.copy())

    def by_score(self, own: OwnForest, base: float, best_first: bool) -> list[int]:
        """The other subjects, with the errors and ranks that the split's unseen cases touch found without them."""
        if own.transfer_errors is None:
            raise InputError("A strategy that calls by_score must set `needs_scores = True`.")
        subject, unseen = own.split.subject, own.split.unseen
        is_wrong, standings = self._individual_forests
        is_wrong = is_wrong[self.cohort.span(subject)]
        training_cases = max(1, len(is_wrong) - len(unseen))
        errors = (is_wrong.sum(axis=0) - is_wrong[unseen].sum(axis=0)) / training_cases
        errors[subject] = own.transfer_errors[subject]
        order = order_donors(standings, subject, errors, own.transfer_errors, base, best_first)
        return order[order != subject].tolist()
