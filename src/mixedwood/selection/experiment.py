"""Cross-validate one protocol of feature selection."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mixedwood.kernel.boosting import boost, sort_features
from mixedwood.kernel.draws import generator
from mixedwood.parallel.workers import Workers, serial
from mixedwood.selection import rivals
from mixedwood.selection.options import Boosting, Protocol
from mixedwood.selection.rosa import rank_by_boosting, round_votes


def held_out_sets(labels: np.ndarray, groups: np.ndarray, max_folds: int, seed: int) -> list[np.ndarray]:
    """One group a fold, or else one case of each class: all pairs, or a sample that uses the cases evenly."""
    if len(groups):
        return [np.flatnonzero(groups == group) for group in np.unique(groups)]
    rng = generator(seed, "pairs")
    first = rng.permutation(np.flatnonzero(labels == 0))
    second = rng.permutation(np.flatnonzero(labels == 1))
    fold = np.arange(min(max_folds, len(first) * len(second)))
    # Both lists are cycled through in step. Before a pair would repeat, the second shifts by one.
    shift = fold // math.lcm(len(first), len(second))
    from_first = first[fold % len(first)]
    from_second = second[(fold + shift) % len(second)]
    return list(np.column_stack([from_first, from_second]))


def credit(margins: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """1 for a right answer and 0 for a wrong one. A tie earns the half that a fair draw would.

    `margins` and the result are (cases, models), and `signs`, the true classes as -1 or 1, is (cases,).
    """
    return (1 + np.sign(margins) * signs[:, None]) / 2


class FoldResult(NamedTuple):
    kept: np.ndarray
    by_size: np.ndarray  # (held-out cases, sizes) credit with the best 1, 2, ... features; the last has them all
    by_round: np.ndarray  # (held-out cases, rounds) credit after each round
    training: np.ndarray  # (rounds,) balanced accuracy on the training cases


@dataclass
class Experiment:
    """One protocol on one table."""

    features: np.ndarray  # (cases, features)
    labels: np.ndarray  # (cases,) of 0 and 1
    groups: np.ndarray  # (cases,) or empty
    protocol: Protocol
    options: Boosting
    seed: int

    def __post_init__(self) -> None:
        self.units = self.groups if len(self.groups) else np.arange(len(self.labels))
        self.data = sort_features(self.features, self.labels)
        self.ranked = self.protocol in ("nested", "paper", "forward")
        # The paper's protocol selects once, on all the cases, including those that are held out later.
        self.selected_on_all_cases = None
        if self.protocol == "paper":
            all_cases = np.ones(len(self.labels), bool)
            self.selected_on_all_cases = self._rosa(all_cases, [])

    def _rosa(self, training: np.ndarray, held_out: list[int]) -> np.ndarray:
        rng = generator(self.seed, "repeats", held_out)
        ranking = rank_by_boosting(self.data, training, self.options, rng)
        return ranking.order[: self.options.n_features_to_select]

    def _select(self, training: np.ndarray, held_out: list[int]) -> Any:
        count = self.features.shape[1]
        match self.protocol:
            case "all_features":
                return range(count)
            case "paper":
                return self.selected_on_all_cases
            case "nested":
                return self._rosa(training, held_out)
        features = self.features[training]
        labels = self.labels[training]
        rng = generator(self.seed, "inner", held_out)
        if self.protocol == "backward":
            return rivals.backward(features, labels, self.options)
        folds = rivals.inner_folds(labels, self.units[training], rng)
        score = rivals.cross_validated(features, labels, folds, self.options.n_rounds)
        if self.protocol == "forward":
            return rivals.forward(score, count, self.options)
        return rivals.mutation(score, count, self.options, rng)

    def fold(self, held_out: np.ndarray) -> FoldResult:
        """Select and boost without the `held_out` rows, and then predict them."""
        signs = self.data.signs
        training = np.ones(len(self.labels), bool)
        training[held_out] = False
        kept = np.array(self._select(training, held_out.tolist()), int)

        sizes = range(1, self.options.n_features_to_select + 1) if self.ranked else [len(kept)]
        queries = self.features[held_out]
        fits = []
        margins_by_size = []
        for size in sizes:
            fit = boost(self.data, np.sort(kept[:size]), training[None], self.options.n_rounds)
            fits.append(fit)
            # A running sum, as below: `sum` adds in another order, and could round a tie differently.
            margins_by_size.append(round_votes(fit, queries).cumsum(axis=1)[:, -1])
        by_size = credit(np.column_stack(margins_by_size), signs[held_out])

        margins_by_round = round_votes(fits[-1], self.features).cumsum(axis=1)
        by_round = credit(margins_by_round, signs)
        training_recalls = [by_round[training & (signs == sign)].mean(axis=0) for sign in (-1, 1)]
        return FoldResult(kept, by_size, by_round[held_out], np.mean(training_recalls, axis=0))


def evaluate(experiment: Experiment, folds: list[np.ndarray], workers: Workers = serial) -> dict[str, Any]:
    """A selection cell's results. A case counts once, by its mean over the folds that hold it out."""
    results = list(workers(Experiment.fold, experiment, [(fold,) for fold in folds]))
    rows, case_of_prediction, times_held_out = np.unique(np.concatenate(folds), return_inverse=True, return_counts=True)
    labels = experiment.labels[rows]

    def by_case(credits: list[np.ndarray]) -> np.ndarray:
        predictions = np.concatenate(credits)
        sums = [np.bincount(case_of_prediction, weights=column) for column in predictions.T]
        return np.column_stack(sums) / times_held_out[:, None]

    def balanced(credits: np.ndarray) -> list[float]:
        recalls = [credits[labels == label].mean(axis=0) for label in (0, 1)]
        return np.mean(recalls, axis=0).tolist()

    by_size = by_case([result.by_size for result in results])
    by_round = by_case([result.by_round for result in results])
    kept = np.concatenate([result.kept for result in results])
    columns, column_of_kept, times_kept = np.unique(kept, return_inverse=True, return_counts=True)
    if experiment.ranked:
        ranks = np.concatenate([1 + np.arange(len(result.kept)) for result in results])
        mean_ranks = (np.bincount(column_of_kept, weights=ranks) / times_kept).tolist()
        accuracy_by_size = balanced(by_size)
    else:
        mean_ranks = [None] * len(columns)
        accuracy_by_size = []
    return {
        "folds": len(folds),
        "cases": {"row": rows.tolist(), "label": labels.tolist(), "credit": by_size[:, -1].tolist()},
        "features": {"column": columns.tolist(), "folds": times_kept.tolist(), "mean_rank": mean_ranks},
        "accuracy_by_size": accuracy_by_size,
        "held_out_accuracy_by_round": balanced(by_round),
        "training_accuracy_by_round": np.mean([result.training for result in results], axis=0).tolist(),
    }
