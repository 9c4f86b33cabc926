"""Every metric, interval and test of one problem, from its held-out predictions."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mixedwood.evaluation.chance import (
    FEWEST_SHUFFLES,
    against_shuffled_labels,
    constant_guess,
    error_intervals,
    share_following_errors,
)
from mixedwood.evaluation.design import Design
from mixedwood.evaluation.metrics import ERROR, METRICS, HeldOut, Scores, count_confusions, kappa_of
from mixedwood.evaluation.over_time import over_time_table
from mixedwood.evaluation.ranking import Ranking
from mixedwood.evaluation.statistics import LEVEL, at_largest_size, error_across_subjects
from mixedwood.strategies.base.method import Method

Setting = tuple[str, int]  # a restriction and a forest size
SETTING = ["restriction", "forest_size"]


class Assessment:
    """All that one problem's predictions show.

    Parameters
    ----------
    design : Design
    methods : dict
        By restriction.
    baseline : str
    seeds : dict
        By restriction and forest size, those that have run. A method that draws nothing has the one seed None.
    held_out : callable
        Gives the predictions of a restriction and forest size. They can be large, so they are asked for in turn.
    permutations : DataFrame
        A `permutation_table`. If it has every method and enough shuffles, it takes the place of the quicker test.

    Attributes
    ----------
    cohort : Cohort
        The cases that were predicted, which may be only some of the design's.
    scores : dict
        By restriction and forest size, and then by metric, with a row for each seed.
    size : int
        The forest size at which methods are compared.
    chance : DataFrame
        For each method, the cohort's row, whose subject is empty, and then each subject's.
    optimism : DataFrame
        (subjects, methods): held-out less inner errors, scaled so that a column's mean is the overall optimism.
    over_time : DataFrame
        An `over_time_table`, or None unless the splitter follows time.
    ranking : Ranking
    is_testable : bool
        Whether the cohort has enough independent parts for any method to be shown to beat chance.
    has_reruns : bool
        Whether the tests against chance are those of `permutations`.
    """

    def __init__(
        self,
        design: Design,
        methods: Mapping[str, Method],
        baseline: str,
        seeds: Mapping[Setting, list[int | None]],
        held_out: Callable[[str, int], HeldOut],
        permutations: pd.DataFrame,
    ) -> None:
        self.design, self.cohort, self.metric, self.seeds = design, design.predicted, design.metric, seeds
        self.permutations = permutations
        self.size = at_largest_size(size for _, size in seeds)
        self.scores: dict[Setting, dict[str, Scores]] = {}
        compared = {}
        for name, size in seeds:
            predictions = held_out(name, size)
            self.scores[name, size] = {key: metric.scores(self.cohort, predictions) for key, metric in METRICS.items()}
            if size == self.size:
                compared[name] = predictions

        fold, knows_own_cases = next(iter(compared.values())).fold, design.splitter.leaves_own_cases
        self.guess = constant_guess(self.cohort, fold, self.metric, knows_own_cases)
        self.chance = self._chance_table(compared, constant_guess(self.cohort, fold, ERROR, knows_own_cases))
        with_inner_errors = {name: one for name, one in compared.items() if np.isfinite(one.inner_errors).any()}
        optimism = {name: self._optimism(one) for name, one in with_inner_errors.items()}
        self.optimism = pd.DataFrame(optimism, index=self.cohort.subjects)

        self.over_time = over_time_table(design, compared) if design.splitter.follows_time else None
        self.ranking = self._ranking(methods, baseline)
        # The cohort has one answer, which also goes by the interval across subjects.
        is_cohort = self.chance["subject"].isna()
        self.chance.loc[is_cohort, "above_chance"] = [self.ranking.beats_chance(name) for name in compared]

    def _ranking(self, methods: Mapping[str, Method], baseline: str) -> Ranking:
        weights = pd.Series(self.guess.weights, self.cohort.subjects)
        totals = {
            setting: self.metric.contributions(self.cohort, scores[self.metric.name].mean())
            for setting, scores in self.scores.items()
        }
        # A subject for whom the metric has no meaning takes no part.
        counts = weights > 0
        errors = pd.DataFrame(totals, weights.index)[counts].rename_axis(columns=SETTING) / weights[counts].mean()
        cohorts = self.chance[self.chance["subject"].isna()]
        beat_shuffles = set(cohorts["restriction"][cohorts["above_chance"]])
        return Ranking(errors, weights, float(self.guess.overall), beat_shuffles, methods, baseline, self.metric)

    def _optimism(self, held_out: HeldOut) -> np.ndarray:
        cohort = self.cohort
        gaps = np.nan_to_num((held_out.predicted != cohort.labels) - held_out.inner_errors).mean(axis=0)
        return np.bincount(cohort.subject_of_case, gaps * cohort.case_weights) / cohort.sizes.mean()

    def _chance_table(self, compared: dict[str, HeldOut], plain_guess: Scores) -> pd.DataFrame:
        cohort, chance = self.cohort, self.guess.with_cohort()
        tests = against_shuffled_labels(cohort, self.metric, list(compared.values()), self.guess)
        reruns = self.permutations[self.permutations["shuffles"] >= FEWEST_SHUFFLES]
        self.has_reruns = set(reruns["restriction"]) == set(compared)
        p_values = dict(zip(compared, tests.p_values.T, strict=True))
        if self.has_reruns:
            p_values = {name: reruns["p_value"][reruns["restriction"] == name].to_numpy() for name in compared}
        # A test that has shown something has thereby shown that it can.
        is_testable = tests.has_power | (np.min(list(p_values.values()), axis=0) <= LEVEL)
        is_testable[1:] &= ~cohort.has_one_class
        self.is_testable = bool(is_testable[0])
        whole = self.design.cohort
        errors = share_following_errors(whole, self.design.splits)[np.isin(whole.subjects, cohort.subjects)]
        by_shares = Scores(errors / cohort.sizes, cohort.sizes)
        tables = []
        for name, held_out in compared.items():
            means = {key: one.mean().with_cohort() for key, one in self.scores[name, self.size].items()}
            lower, upper = self._error_intervals(held_out).T
            score, p_value = means[self.metric.name], p_values[name]
            columns = {
                "restriction": name,
                "forest_size": self.size,
                "subject": [None, *cohort.subjects],
                "cases": [len(cohort.labels), *cohort.sizes],
                "error": means["error"],
                "lower": lower,
                "upper": upper,
                "chance": plain_guess.with_cohort(),
                "chance_by_shares": by_shares.with_cohort(),
                "above_chance": is_testable & (p_value <= LEVEL) & (score < chance),
                "balanced_accuracy": 1 - means["balanced_error"],
                "kappa": self._kappas(held_out),
                "auc": 1 - means["auc"],
                "score": score,
                "score_by_chance": chance,
                "testable": is_testable,
                "p_value": np.where(is_testable, p_value, np.nan),
            }
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)

    def _error_intervals(self, held_out: HeldOut) -> np.ndarray:
        """(1 + subjects, 2)"""
        cohort = self.cohort
        wrong = (held_out.predicted != cohort.labels).mean(axis=0)
        _, *of_cohort = error_across_subjects(np.bincount(cohort.subject_of_case, wrong), cohort.sizes)
        return np.vstack([of_cohort, error_intervals(cohort, wrong)])

    def _kappas(self, held_out: HeldOut) -> np.ndarray:
        """(1 + subjects,) means over seeds. The cohort's is of all the cases together."""
        cohort, kappas = self.cohort, []
        for predicted in held_out.predicted:
            confusions = count_confusions(cohort.labels, predicted, len(cohort.classes), cohort.subject_of_case)
            kappas.append(np.append(kappa_of(confusions.sum(axis=0)), kappa_of(confusions)))
        return np.mean(kappas, axis=0)

    def subject_errors(self) -> pd.DataFrame:
        """(subjects, methods) by the metric, at the sizes where they are judged. It may mean nothing for some."""
        errors = {
            name: self.scores[name, size][self.metric.name].mean().errors for name, size in self.ranking.sizes.items()
        }
        return pd.DataFrame(errors, self.cohort.subjects).dropna()

    def subjects(self) -> pd.DataFrame:
        """A row for each restriction, forest size, seed and subject."""
        cohort = self.cohort
        runs = pd.DataFrame(
            [(*setting, seed) for setting, seeds in self.seeds.items() for seed in seeds], columns=[*SETTING, "seed"]
        )
        errors = {
            key: np.concatenate([scores[key].errors.ravel() for scores in self.scores.values()]) for key in METRICS
        }
        cases = np.tile(cohort.sizes, len(runs))
        return (
            runs.astype({"seed": "Int64"})
            .loc[runs.index.repeat(len(cohort.subjects))]
            .assign(
                subject=cohort.subjects * len(runs),
                cases=cases,
                errors=np.rint(errors["error"] * cases).astype(int),
                balanced_error=errors["balanced_error"],
                auc=1 - errors["auc"],
            )
        )

    def as_moabb_scores(self) -> pd.DataFrame:
        """A row for each method and subject, with the AUC of two classes or else the accuracy, as MOABB scores them."""
        cohort, tables = self.cohort, []
        blocks = pd.Series(cohort.blocks if len(cohort.blocks) else "", range(len(cohort.labels)))
        has_auc = len(cohort.classes) == 2 and not cohort.is_between_subjects
        for name, size in self.ranking.sizes.items():
            columns = {
                "score": 1 - self.scores[name, size]["auc" if has_auc else "error"].mean().errors,
                "time": np.nan,
                "samples": cohort.sizes,
                "samples_test": cohort.sizes,
                "n_classes": len(cohort.classes),
                "subject": cohort.subjects,
                "session": "all",
                "n_sessions": blocks.groupby(cohort.subject_of_case).nunique(),
                "pipeline": name,
            }
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True).dropna(subset="score")

    def summary(self) -> pd.DataFrame:
        """A row for each restriction and forest size. The `score` is by the problem's metric, as an error."""
        rows: list[dict[str, Any]] = []
        for (name, size), scores in self.scores.items():
            by_seed, plain = {key: pd.Series(one.overall) for key, one in scores.items()}, scores["error"].mean()
            mean, se = by_seed["error"].mean(), by_seed["error"].std() / np.sqrt(len(self.seeds[name, size]))
            _, lower, upper = error_across_subjects(plain.totals, plain.weights)
            rows.append(
                {
                    "restriction": name,
                    "forest_size": size,
                    "seeds": sum(seed is not None for seed in self.seeds[name, size]) or None,
                    "mean_error": mean,
                    "se": se,
                    "lower": mean - 2 * se,
                    "upper": mean + 2 * se,
                    "subject_lower": lower,
                    "subject_upper": upper,
                    "balanced_error": by_seed["balanced_error"].mean(),
                    "auc": 1 - by_seed["auc"].mean(),
                    "score": by_seed[self.metric.name].mean(),
                    "score_se": by_seed[self.metric.name].sem(),
                }
            )
        return pd.DataFrame(rows).astype({"seeds": "Int64"})

    def trends(self) -> pd.DataFrame:
        rows = [(name, one.difference, one.lower, one.upper) for name, one in self.ranking.trends.items()]
        return pd.DataFrame(rows, columns=["restriction", "slope", "lower", "upper"])
