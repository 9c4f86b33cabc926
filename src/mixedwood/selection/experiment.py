"""Cross-validate one protocol of feature selection."""

import math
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
    first, second = (rng.permutation(np.flatnonzero(labels == label)) for label in (0, 1))
    turn = np.arange(min(max_folds, len(first) * len(second)))
    # Both lists go round in step. Before a pair would repeat, the second slips by one.
    slip = turn // math.lcm(len(first), len(second))
    return list(np.column_stack([first[turn % len(first)], second[(turn + slip) % len(second)]]))


def credit(margins: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """1 for a right answer and 0 for a wrong one. A tie earns the half that a fair draw would."""
    return (1 + np.sign(margins) * signs[:, None]) / 2


class FoldResult(NamedTuple):
    kept: np.ndarray
    by_size: np.ndarray  # (held-out cases, sizes) credit with the best 1, 2, ... features; the last has them all
    by_round: np.ndarray  # (held-out cases, rounds) credit after each round
    training: np.ndarray  # (rounds,) balanced accuracy on the training cases


class Experiment:
    def __init__(
        self,
        features: np.ndarray,
        labels: np.ndarray,
        groups: np.ndarray,
        protocol: Protocol,
        options: Boosting,
        seed: int,
    ) -> None:
        self.features, self.labels, self.protocol, self.options, self.seed = features, labels, protocol, options, seed
        self.units = groups if len(groups) else np.arange(len(labels))
        self.data = sort_features(features, labels)
        self.ranked = protocol in ("nested", "paper", "forward")
        self.once = self._rosa(np.ones(len(labels), bool), []) if protocol == "paper" else None

    def _rosa(self, training: np.ndarray, held_out: list[int]) -> np.ndarray:
        ranking = rank_by_boosting(self.data, training, self.options, generator(self.seed, "repeats", held_out))
        return ranking.order[: self.options.n_features_to_select]

    def _select(self, training: np.ndarray, held_out: list[int]) -> Any:
        count = self.features.shape[1]
        match self.protocol:
            case "all_features":
                return range(count)
            case "paper":
                return self.once
            case "nested":
                return self._rosa(training, held_out)
        features, labels, rng = self.features[training], self.labels[training], generator(self.seed, "inner", held_out)
        if self.protocol == "backward":
            return rivals.backward(features, labels, self.options)
        folds = rivals.inner_folds(labels, self.units[training], rng)
        score = rivals.cross_validated(features, labels, folds, self.options.n_rounds)
        if self.protocol == "forward":
            return rivals.forward(score, count, self.options)
        return rivals.mutation(score, count, self.options, rng)

    def fold(self, held_out: np.ndarray) -> FoldResult:
        training, signs = np.ones(len(self.labels), bool), self.data.signs
        training[held_out] = False
        kept = np.array(self._select(training, held_out.tolist()), int)
        sizes = range(1, self.options.n_features_to_select + 1) if self.ranked else [len(kept)]
        fits = [boost(self.data, np.sort(kept[:size]), training[None], self.options.n_rounds) for size in sizes]
        queries = self.features[held_out]
        margins = np.column_stack([round_votes(fit, queries).cumsum(axis=1)[:, -1] for fit in fits])
        by_round = credit(round_votes(fits[-1], self.features).cumsum(axis=1), signs)
        recalls = [by_round[training & (signs == sign)].mean(axis=0) for sign in (-1, 1)]
        return FoldResult(kept, credit(margins, signs[held_out]), by_round[held_out], np.mean(recalls, axis=0))


def evaluate(experiment: Experiment, folds: list[np.ndarray], workers: Workers = serial) -> dict[str, Any]:
    """A selection cell's results. A case counts once, by its mean over the folds that hold it out."""
    results = list(workers(Experiment.fold, experiment, [(fold,) for fold in folds]))
    rows, which, times = np.unique(np.concatenate(folds), return_inverse=True, return_counts=True)
    labels = experiment.labels[rows]

    def by_case(credits: list[np.ndarray]) -> np.ndarray:
        return np.column_stack([np.bincount(which, column) / times for column in np.concatenate(credits).T])

    def balanced(credits: np.ndarray) -> list[float]:
        return np.mean([credits[labels == label].mean(axis=0) for label in (0, 1)], axis=0).tolist()

    by_size = by_case([one.by_size for one in results])
    kept = np.concatenate([one.kept for one in results])
    places = np.concatenate([1 + np.arange(len(one.kept)) for one in results])
    chosen, choice, counts = np.unique(kept, return_inverse=True, return_counts=True)
    return {
        "folds": len(folds),
        "cases": {"row": rows.tolist(), "label": labels.tolist(), "credit": by_size[:, -1].tolist()},
        "features": {
            "column": chosen.tolist(),
            "folds": counts.tolist(),
            "mean_rank": (np.bincount(choice, places) / counts).tolist() if experiment.ranked else [None] * len(chosen),
        },
        "accuracy_by_size": balanced(by_size) if experiment.ranked else [],
        "held_out_accuracy_by_round": balanced(by_case([one.by_round for one in results])),
        "training_accuracy_by_round": np.mean([one.training for one in results], axis=0).tolist(),
    }
