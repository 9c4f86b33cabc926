"""What a cell will cost, from the shape of its data. benchmarks/estimates.py checks this against real jobs."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from mixedwood.data.cohort import Cohort, HoldOut
from mixedwood.data.segments import Segments
from mixedwood.selection.options import Boosting
from mixedwood.strategies import Blend, Recipient, Strategy

START_SECONDS, START_MEGABYTES = 0.5, 150
# A request allows for a slower CPU and noisier labels than were measured, and for Snakemake in the job.
TIME_MARGIN, SPARE_MINUTES = 4, 5
MEMORY_MARGIN, SPARE_MEGABYTES = 1.5, 500


class Cost(NamedTuple):
    seconds: float  # on one core
    megabytes: float

    def minutes_to_request(self, attempt: int) -> int:
        return math.ceil(SPARE_MINUTES + TIME_MARGIN * self.seconds / 60) * 2 ** (attempt - 1)

    def megabytes_to_request(self, attempt: int) -> int:
        return math.ceil(SPARE_MEGABYTES + MEMORY_MARGIN * self.megabytes) * 2 ** (attempt - 1)


def _tree_seconds(cohort: Cohort, cases: float, queries: float, widen: int = 1) -> float:
    """Growing sorts every case at every level, once for each eight features drawn. Voting walks the levels."""
    levels = math.log2(cases + 2)
    passes = math.ceil(math.isqrt(widen * cohort.features.shape[1]) / 8) * (1 + len(cohort.classes) / 3)
    return 1e-9 * (500 + 0.6 * passes * cases * levels**2 + 0.008 * queries * levels**3)


def _donor_sets(cohort: Cohort, strategy: Strategy, folds: int) -> tuple[Counter[int], int]:
    """About how many forests there will be of each number of donors, and how many sets one fold tries."""
    subjects = len(cohort.subjects)
    others = dict(zip(cohort.subjects[1:], cohort.everyone[1:], strict=True))
    proposals = strategy.propose(Recipient(others, lambda _base, _best_first: list(others.values())))
    forests: Counter[int] = Counter()
    replies: Any = None
    tried = 0
    for step in range(subjects):
        try:
            sets = proposals.send(replies)
        except StopIteration:
            break
        replies = [0] * len(sets)
        for size in filter(None, map(len, sets)):
            # Each member needs a version of the set without them. Folds that rank or search differ besides.
            versions = subjects * 3**step if step else (size + 1) * (2 if strategy.needs_scores else 1)
            forests[size] = min(forests[size] + min(math.ceil(versions), folds), math.comb(subjects, size))
            tried += 1
    return forests, tried


class CostModel:
    """The costs of one problem and restriction, at any forest size."""

    def __init__(self, cohort: Cohort, strategy: Strategy, hold_out: HoldOut) -> None:
        sizes, cases, classes = np.diff(cohort.starts).tolist(), len(cohort.labels), len(cohort.classes)
        by_case, mean_size = hold_out == "case", cases / len(sizes)
        folds = sizes if by_case else [len(set(cohort.blocks[cohort.span(one)])) for one in cohort.everyone]
        forests, tried = _donor_sets(cohort, strategy, sum(folds))
        self._per_tree = sum(count * _tree_seconds(cohort, size * mean_size, 64) for size, count in forests.items())
        for size, count in zip(sizes, folds, strict=True):
            queries = cases if strategy.needs_scores else size
            own_forests = (math.e * size / cases if strategy.pooled else math.e) if by_case else count
            own = _tree_seconds(cohort, cases if strategy.pooled else size, queries)
            self._per_tree += (own_forests + strategy.needs_scores) * own + 1e-11 * count * queries * classes
        candidates = tried * len(strategy.alphas()[0])
        per_fold = 5e-5 + 1e-5 * tried + 1e-9 * classes * (candidates * mean_size + strategy.needs_scores * cases)
        self._fixed = START_SECONDS + sum(folds) * per_fold
        # Ballots take a bit for each tree, class and case. Every fold also marks its trees.
        own_trees = math.e if by_case else sum(folds) / len(sizes)
        self._bytes_per_tree = own_trees * cases * (2 * classes + 1) / 8
        lent = 4 * classes * mean_size * min(sum(folds) * len(sizes), max(forests.values(), default=0) * len(sizes))
        self._bytes = 50 * cohort.features.size + 4000 * sum(folds) + 500 * cases + lent
        if isinstance(strategy, Blend):
            self._add_blend(cohort, sum(folds))

    def _add_blend(self, cohort: Cohort, folds: int) -> None:
        (cases, features), subjects, classes = cohort.features.shape, len(cohort.subjects), len(cohort.classes)
        rows, teams = cases * min(folds / subjects, Blend.most_panels(cases)), min(subjects, Blend.teams)
        self._per_tree += teams * _tree_seconds(cohort, cases * (1 - 1 / teams), rows / teams, widen=2)
        self._per_tree += subjects * _tree_seconds(cohort, cases / subjects, rows, widen=2)
        self._fixed += 1e-7 * rows * features + folds * (1e-4 + 3e-8 * classes * cases / subjects)
        self._bytes += 100 * cases * features + rows * (48 * features + 4 * subjects * classes)

    def at(self, forest_size: int) -> Cost:
        megabytes = START_MEGABYTES + (self._bytes + forest_size * self._bytes_per_tree) / 1e6
        return Cost(self._fixed + forest_size * self._per_tree, megabytes)


def selection_cost(segments: Segments, protocol: str, options: Boosting, max_folds: int) -> Cost:
    cases, features = segments.features.shape
    pairs = math.prod(np.unique(segments.labels, return_counts=True)[1].tolist())
    folds, kept = len(set(segments.subjects)) or min(pairs, max_folds), min(options.n_features_to_select, features)

    def eight_fits(columns: float) -> float:
        return 3e-5 + 1.5e-9 * options.n_rounds * cases * (0.6 * columns + 25)

    rosa = math.ceil(options.n_repeats / 8) * eight_fits(features)
    search = {
        "all_features": eight_fits(features),
        "paper": rosa / folds,
        "nested": rosa,
        "forward": features * kept * eight_fits(kept / 2),
        "backward": 0.7 / folds + 0.01 + 1e-7 * cases * features + 0.002 * (options.n_rounds - kept),
        "mutation": 50 * kept * eight_fits(kept),
    }[protocol]
    megabytes = (100 * cases * features + 16 * folds * features + 16 * options.n_repeats * cases) / 1e6
    megabytes += 140 * (protocol == "backward")  # it loads scikit-learn
    return Cost(START_SECONDS + folds * (search + kept * eight_fits(kept / 2) / 2), START_MEGABYTES + megabytes)
