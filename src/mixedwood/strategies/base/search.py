"""Choose each fold's donors and α by the error on its out-of-bag votes.

All folds search in step. Each round gathers the sets that any of them wants, so a donor forest is grown once,
and polled only on the subjects who asked for it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from mixedwood.data.cohort import Group
from mixedwood.errors import InputError
from mixedwood.forest.forests import Forests, Poll
from mixedwood.forest.own_forests import Fold, Scoreboard
from mixedwood.kernel.deciding import decide, mixed_errors
from mixedwood.parallel.workers import Workers, share_out
from mixedwood.strategies import Recipient, Strategy, group


class Search:
    """One fold's search. When it has ended, its attributes describe the winner."""

    def __init__(self, fold: Fold, labels: np.ndarray, tie_order: np.ndarray, alphas: tuple[np.ndarray, int]) -> None:
        self.fold, self.labels, self.tie_order = fold, labels, tie_order
        self.shares, self.whole = alphas
        own, self.own_votes = self.split_votes()
        predicted = decide(own, tie_order)
        self.inner_cases = int(np.count_nonzero(predicted >= 0))
        self.inner_errors = self.inner_cases - int(np.count_nonzero(predicted == labels))
        self.errors_alone = self.inner_errors
        self.donors: Group = ()
        self.share, self.lent_votes = 0, self.own_votes
        self.ties = 1  # candidates with the winner's inner error, the winner included

    def split_votes(self) -> tuple[np.ndarray, np.ndarray]:
        """The own forest's votes with the held-out cases blanked, and its votes on those cases."""
        votes = self.fold.votes()
        held_out = votes.take(self.fold.held_out, axis=1)
        votes[:, self.fold.held_out] = 0
        return votes, held_out

    def consider(self, offers: Iterable[tuple[Group, np.ndarray | None]]) -> list[int]:
        """Try these donors' votes at every α, and give each set's lowest error. A tie keeps the earlier winner."""
        # Counted again each round: keeping every fold's votes would take memory in the square of the cases.
        own, _ = self.split_votes()
        lowest = []
        for donors, lent in offers:
            if lent is None:  # the empty set: the own forest alone
                lowest.append(self.errors_alone)
                continue
            errors = mixed_errors(own, lent, self.shares, self.whole, self.labels, self.tie_order).tolist()
            lowest.append(best := min(errors))
            if best < self.inner_errors:
                self.donors, self.share = donors, int(self.shares[errors.index(best)])
                self.inner_errors, self.ties = best, 0
                self.lent_votes = lent.take(self.fold.held_out, axis=1)
            self.ties += errors.count(self.inner_errors)
        return lowest

    @property
    def alpha(self) -> float:
        return self.share / self.whole

    def held_out_votes(self) -> np.ndarray:
        """(classes, held-out cases): the winner's votes, as whole numbers."""
        return (self.whole - self.share) * self.own_votes + self.share * self.lent_votes


def _collect_votes(
    wanted: dict[Search, list[Group]], starts: np.ndarray, poll: Poll
) -> dict[tuple[Group, int], np.ndarray]:
    """The votes of each set of donors on each subject who wants them."""
    audiences: dict[Group, set[int]] = defaultdict(set)
    for one, sets in wanted.items():
        for donors in filter(None, sets):
            audiences[donors].add(one.fold.subject)
    # Large forests go first, so that workers finish together.
    jobs = [(donors, tuple(sorted(audiences[donors]))) for donors in sorted(audiences, key=len, reverse=True)]
    sizes, lent = np.diff(starts).tolist(), {}
    for (donors, audience), votes in zip(jobs, poll(jobs), strict=True):
        for subject in audience:
            lent[donors, subject], votes = votes[:, : sizes[subject]].copy(), votes[:, sizes[subject] :]
    return lent


def _checked(donors: Iterable[int], others: set[int]) -> Group:
    """A recipient among their own donors would bring the held-out cases into the fold."""
    donors = group(donors)
    if not others.issuperset(donors):
        raise InputError(f"The strategy proposed the donors {donors}, but they must be among `recipient.others`.")
    return donors


def search(forests: Forests, folds: Sequence[Fold], strategy: Strategy, workers: Workers) -> list[Search]:
    poll = partial(share_out, workers, Forests.votes, forests)
    cohort, alphas, scores = forests.cohort, strategy.alphas(), Scoreboard(forests, poll)
    subjects = {fold.subject: cohort.span(fold.subject) for fold in folds}
    truth = {one: (cohort.labels[span], forests.tie_order[:, span].copy()) for one, span in subjects.items()}
    others = {one: {name: k for k, name in enumerate(cohort.subjects) if k != one} for one in subjects}
    allowed = {one: set(others[one].values()) for one in subjects}
    searches = [Search(fold, *truth[fold.subject], alphas) for fold in folds]
    proposals = {
        one: strategy.propose(Recipient(others[one.fold.subject], partial(scores.by_score, one.fold)))
        for one in searches
        if len(alphas[0])
    }
    replies: dict = dict.fromkeys(proposals)
    while replies:
        wanted = {}
        for one, reply in replies.items():
            try:
                wanted[one] = [_checked(donors, allowed[one.fold.subject]) for donors in proposals[one].send(reply)]
            except StopIteration:
                continue
        lent = _collect_votes(wanted, cohort.starts, poll)
        replies = {
            one: one.consider((donors, lent.get((donors, one.fold.subject))) for donors in sets)
            for one, sets in wanted.items()
        }
    return searches
