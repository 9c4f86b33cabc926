"""The methods, one to a module, and `Mixing`, the base of those that search for donors."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Le

from mixedwood.data.cohort import Cohort, Group
from mixedwood.data.splits import Split
from mixedwood.errors import InputError
from mixedwood.forest.own_forests import OwnForest
from mixedwood.forest.task import Task
from mixedwood.parallel.costs import Effort
from mixedwood.strategies.base.forest_method import ForestMethod, Mix
from mixedwood.strategies.base.search import AlphaGrid, Proposals, Recipient, search, search_effort

SMALLEST_ALPHA = 0.001


def group(subjects: Iterable[int]) -> Group:
    """A set of donors, from their numbers.

    Examples
    --------
    >>> group([4, 1, 4])
    (1, 4)
    """
    return tuple(sorted(set(subjects)))


@dataclass(frozen=True, kw_only=True)
class Mixing(ForestMethod):
    """A search among mixed forests, which vote (1 - α) own + α donors.

    A subclass has a `name`, and a `propose` that says which sets of donors to try. Each is tried at every α, and
    the candidate with the fewest out-of-bag errors wins. The subclass's fields are further options.

    Parameters
    ----------
    max_alpha : float, default=1.0
        The most weight that the donors' forest may get.
    alpha_step : float, default=0.1
        The spacing of the weights that are tried, or `max_alpha` if that is less.

    References
    ----------
    .. [1] J. Klaschka, "Avoiding overfit by restricted model search in tree-based EEG classification".

    Examples
    --------
    >>> @dataclass(frozen=True, kw_only=True)
    ... class OneDonor(Mixing):
    ...     def propose(self, recipient):
    ...         yield [group([one]) for one in recipient.others.values()]
    >>> OneDonor(max_alpha=0.3).alphas()
    AlphaGrid(numerators=array([1, 2, 3]), denominator=10)
    """

    borrows = True

    max_alpha: Annotated[float, Ge(0), Le(1)] = 1.0
    alpha_step: Annotated[float, Ge(SMALLEST_ALPHA), Le(1)] = 0.1

    def __post_init__(self) -> None:
        if 0 < self.max_alpha < SMALLEST_ALPHA:
            raise InputError(f"max_alpha must be 0, or at least {SMALLEST_ALPHA}; got {self.max_alpha}.")

    @abstractmethod
    def propose(self, recipient: Recipient) -> Proposals:
        """Yield lists of donor sets, smallest first. Each yield gives back the lowest inner error of each set."""

    def _step(self) -> float:
        """A step beyond `max_alpha` would leave no weight but 0."""
        return min(self.alpha_step, self.max_alpha) if self.max_alpha else self.alpha_step

    def alphas(self) -> AlphaGrid:
        step = Fraction(self._step()).limit_denominator(1000)
        most = Fraction(self.max_alpha).limit_denominator(1000)
        return AlphaGrid(step.numerator * np.arange(1, most // step + 1), step.denominator)

    def mix(self, task: Task, own_forests: Sequence[OwnForest]) -> list[Mix]:
        return search(task, own_forests, self.scorings(task, own_forests), self.propose, self.alphas())

    def effort(self, cohort: Cohort, splits: Sequence[Split]) -> Effort:
        searching = search_effort(cohort, len(splits), self.propose, self.alphas(), self.needs_scores)
        return super().effort(cohort, splits) + searching

    def options(self) -> dict[str, Any]:
        return super().options() | {"alpha_step": self._step()}

    def limits(self) -> list[str]:
        most_donors = self.options().get("max_donors")
        on_donors = [f"|J| ≤ {most_donors}"] if most_donors else []
        return [*on_donors, f"α ≤ {self.max_alpha:g}"]
