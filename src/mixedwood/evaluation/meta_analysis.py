"""One answer across data sets: each method's effect against a rival, by a random-effects meta-analysis.

An effect is a difference in error, so a negative one is a gain.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from mixedwood.evaluation.ranking import Ranking
from mixedwood.evaluation.statistics import LEVEL, estimate, p_values_across_subjects

# A few subjects can agree exactly, as where no method makes an error. Their data set would then get all the weight.
LEAST_SPREAD = 0.01


class Effect(NamedTuple):
    difference: float
    lower: float  # of the 95% interval
    upper: float
    se: float
    subjects: int
    # The rest belong to an effect across data sets.
    p_value: float = np.nan
    tau: float = np.nan  # the standard deviation of the true effects between data sets
    i_squared: float = np.nan  # the share of the effects' variance that is not chance

    @property
    def shows_gain(self) -> bool:
        return self.p_value < LEVEL and self.difference < 0

    @property
    def shows_loss(self) -> bool:
        return self.p_value < LEVEL and self.difference > 0


def differences_by_person(problems: Sequence[Ranking], name: str, rival: str) -> pd.Series:
    """One number a person, however many problems they are in. Their mean is that of the problems' effects."""
    by_problem = [
        one.by_size[name][one.sizes[name]] - one.by_size[rival][one.sizes[rival]]
        for one in problems
        if name in one.methods and rival in one.methods
    ]
    if not by_problem:
        return pd.Series(dtype=float)
    table = pd.concat(by_problem, axis=1, ignore_index=True)
    return (table / table.notna().mean()).fillna(0).mean(axis=1).round(12)


def effect_within(differences: pd.Series) -> Effect:
    """With Student's interval across the people of one data set."""
    difference, lower, upper, _ = estimate(differences.to_numpy())
    return Effect(difference, lower, upper, differences.std() / np.sqrt(len(differences)), len(differences))


def random_effects(effects: Sequence[Effect]) -> Effect:
    """Combine two or more independent effects, with DerSimonian and Laird's variance between them.

    The interval and the test are Hartung and Knapp's, and are never let shrink because a few effects agree by luck.
    """
    values, count = np.array([one.difference for one in effects]), len(effects)
    variances = np.array([max(one.se**2, LEAST_SPREAD**2 / one.subjects) for one in effects])
    precisions = 1 / variances
    cochran_q = precisions @ (values - np.average(values, weights=precisions)) ** 2
    excess = max(cochran_q - (count - 1), 0)
    tau_squared = excess / (precisions.sum() - precisions @ precisions / precisions.sum())

    weights = 1 / (variances + tau_squared)
    mean = np.average(values, weights=weights)
    scatter = weights @ (values - mean) ** 2 / (count - 1)
    se = np.sqrt(max(scatter, 1) / weights.sum())
    margin, p_value = stdtrit(count - 1, 1 - LEVEL / 2) * se, 2 * stdtr(count - 1, -abs(mean) / se)
    subjects, i_squared = sum(one.subjects for one in effects), excess / cochran_q if excess else 0.0
    return Effect(mean, mean - margin, mean + margin, se, subjects, p_value, np.sqrt(tau_squared), i_squared)


def effect_across(cohorts: Sequence[pd.Series]) -> Effect | None:
    """From each independent cohort's `differences_by_person`. One of a single person has no variance, and no part."""
    cohorts = [one for one in cohorts if len(one) > 1]
    if len(cohorts) > 1:
        return random_effects([effect_within(one) for one in cohorts])
    if not cohorts:
        return None
    [p_value] = p_values_across_subjects(cohorts[0].to_numpy()[:, None])
    return effect_within(cohorts[0])._replace(p_value=p_value)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Correct a family of p-values."""
    order, corrected = np.argsort(p_values, kind="stable"), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1)


class MetaAnalysis:
    """Every other method against one rival.

    Parameters
    ----------
    rankings : dict
        By data set, those of its problems.
    same_people : list of list of str
        The data sets, in groups that count as one.

    Attributes
    ----------
    within : dict
        By method and then data set, wherever both it and the rival ran.
    overall : dict
        By method, the lowest first, with p-values that are corrected for their number.
    """

    def __init__(
        self, rankings: Mapping[str, Sequence[Ranking]], same_people: Sequence[Sequence[str]], rival: str
    ) -> None:
        self.rival = rival
        self.within: dict[str, dict[str, Effect]] = {}
        overall = {}
        names = dict.fromkeys(name for problems in rankings.values() for one in problems for name in one.methods)
        for name in [name for name in names if name != rival]:
            by_set = {dataset: differences_by_person(problems, name, rival) for dataset, problems in rankings.items()}
            if within := {dataset: effect_within(one) for dataset, one in by_set.items() if len(one)}:
                self.within[name] = within
            groups = [[one for dataset in group for one in rankings.get(dataset, [])] for group in same_people]
            if effect := effect_across([differences_by_person(problems, name, rival) for problems in groups]):
                overall[name] = effect
        corrected = dict(zip(overall, holm(np.array([one.p_value for one in overall.values()])), strict=True))
        lowest_first = sorted(overall, key=lambda name: overall[name].difference)
        self.overall = {name: overall[name]._replace(p_value=corrected[name]) for name in lowest_first}

    def table(self) -> pd.DataFrame:
        """For each method, a row for each data set, and then one across them whose `dataset` is empty."""
        rows: list[tuple] = []
        for name, within in self.within.items():
            rows += [(name, self.rival, dataset, *effect) for dataset, effect in within.items()]
            if name in self.overall:
                rows.append((name, self.rival, None, *self.overall[name]))
        return pd.DataFrame(rows, columns=["restriction", "baseline", "dataset", *Effect._fields])
