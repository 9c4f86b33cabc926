"""`blend` against its description. test_crossval.py puts it through the same leak tests as the other strategies."""

from dataclasses import replace
from functools import cache

import numpy as np
import plain_forest
import pytest
import samples
from plain_jackknife import PlainJackknife, SameTrees

from mixedwood import MixedForestClassifier, jackknife
from mixedwood.kernel.ranks import align, scale_of
from mixedwood.simulate import simulate_cohort
from mixedwood.strategies.blend import Blend
from mixedwood.strategies.individual import Individual


def plain_align(features, labels, queries):
    signs = np.sign(queries[:, None] - features)
    ranks = np.mean([signs[:, labels == label].mean(axis=1) for label in set(labels)], axis=0)
    return np.hstack([queries, ranks])


def soft(briers):
    return np.exp(-np.array(briers)) / np.exp(-np.array(briers)).sum()


class PlainBlend:
    """One subject at a time, with plain trees. Ranks come from `align`, since rounding would decide their ties."""

    def __init__(self, cohort, size, seed):
        self.cohort, self.size, self.eye = cohort, size, np.eye(len(cohort.classes))
        self.plain = PlainJackknife(SameTrees(cohort, size, seed), {"strategy": "individual"})
        self.aligned = np.vstack(
            [self.view(cases, cases) for cases in (cohort.cases([one]) for one in cohort.everyone)]
        )
        self.forest = cache(self._forest)

    def view(self, known, cases):
        return align(scale_of(self.cohort.features[known], self.cohort.labels[known]), self.cohort.features[cases])

    def _forest(self, group):
        cases, key = self.plain.cases(group), self.plain.trees.key("forest", group)
        data = self.aligned.tolist(), self.cohort.labels.tolist(), len(self.eye)
        keys = [plain_forest.splitmix(key, number) for number in range(self.size)]
        return [plain_forest.grow(*data, plain_forest.bag_of(one, cases, len(cases)), one) for one in keys]

    def lent(self, subject, known):
        cases = self.plain.cases([subject])
        rows, others = self.view(known, cases).tolist(), [one for one in self.cohort.everyone if one != subject]

        def votes(group):
            return self.eye[[[plain_forest.classify(tree, row) for row in rows] for tree in self.forest(group)]].mean(0)

        singles, truth = np.array([votes((one,)) for one in others]), self.eye[self.cohort.labels[cases]]
        weights = soft([((one - truth)[np.isin(cases, known)] ** 2).sum() for one in singles])
        pooled = votes(tuple(one for one in others if (one - subject) % 5))
        return dict(zip(cases, (np.tensordot(weights, singles, 1) + pooled) / 2, strict=True))

    def mix(self, own, lent, training):
        """α, and the votes on every case that has some."""
        mine = {case: np.array(votes, float) for case in lent if (votes := self.plain.votes(own, case))}
        misses = [(mine[case], lent[case], self.eye[self.cohort.labels[case]]) for case in training if case in mine]
        alphas = np.arange(11) / 10
        alpha = soft([sum((((1 - a) * x + a * z - y) ** 2).sum() for x, z, y in misses) for a in alphas]) @ alphas
        return alpha, {case: (1 - alpha) * mine[case] + alpha * lent[case] for case in mine}


def test_aligning_gives_mid_ranks_with_classes_weighted_equally():
    rng = np.random.default_rng(0)
    for cases in range(1, 40):
        features, queries = rng.integers(6, size=(cases, 3)) / 3, rng.integers(-1, 14, size=(20, 3)) / 6
        labels = rng.choice([0, 2, 3], cases, p=[0.7, 0.2, 0.1])
        expected = plain_align(features, labels, queries)
        assert align(scale_of(features, labels), queries) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("hold_out", ["case", "block"])
def test_every_fold_is_the_plain_blend_given_the_same_trees(hold_out):
    cohort = samples.cohort(sizes=(13, 6, 9, 7, 5, 8, 6))
    outcome, blend = samples.outcome(cohort, Blend(), hold_out, 12, 1), PlainBlend(cohort, 12, 1)
    for subject in cohort.everyone:
        cases = cohort.cases([subject])
        folds = outcome.fold[cases]
        for fold in set(folds):
            held_out = cases[folds == fold].tolist()
            split = outcome.splits[fold]
            training = split.training_cases(cohort)
            own = blend.plain.trees.own(
                (subject,), cases.tolist(), subject, split.unseen_cases(cohort).tolist(), split.name
            )
            lent = blend.lent(subject, np.intersect1d(training, cases[(folds - fold) % 10 != 0]))
            alpha, votes = blend.mix(own, lent, training)
            assert outcome.choices[fold].alpha == pytest.approx(alpha, abs=0.007)
            assert outcome.votes[held_out] == pytest.approx(np.array([votes[case] for case in held_out]), abs=0.007)


def test_a_fit_is_the_plain_blend_with_nothing_held_out():
    table = samples.frame(sizes=(13, 6, 9, 7, 5, 8))
    features, cohort = table.filter(regex=r"^f\d"), samples.cohort_of(table)
    model, blend = MixedForestClassifier(12, random_state=1), PlainBlend(cohort, 12, 1)
    model.fit(features, table["state"], table["subject"])
    for subject, name in enumerate(cohort.subjects):
        cases, own = cohort.cases([subject]), blend.plain.forest((subject,))
        lent = blend.lent(subject, cases)
        alpha, _ = blend.mix(own, lent, cases)
        mine = blend.eye[[tree[1] for tree in own]].mean(axis=0)[cases]
        assert model.alphas_[name] == pytest.approx(alpha, abs=0.007)
        expected = (1 - alpha) * mine + alpha * np.array(list(lent.values()))
        assert model.predict_proba(features.iloc[cases], name) == pytest.approx(expected, abs=0.007)


def test_a_lone_subject_keeps_their_own_forest_and_one_with_a_single_case_borrows():
    alone = samples.cohort(sizes=[9])
    blended, own = (samples.outcome(alone, one, "case", 20, 1) for one in (Blend(), Individual()))
    assert np.array_equal(blended.votes, own.votes)
    outcome = samples.outcome(samples.cohort(sizes=(1, 2, 9)), Blend(), "case", 20, 1)
    assert outcome.choices[0].alpha == 0.5 and outcome.choices[0].donors


def test_it_borrows_from_relatives_and_not_from_strangers():
    segments = simulate_cohort(seed=7)
    data = segments.features, segments.labels, segments.subjects
    errors = {
        name: jackknife(*data, strategy=name, n_estimators=200, random_state=1)["error"].mean()
        for name in ("individual", "ranked", "blend")
    }
    assert errors["blend"] < 0.95 * min(errors["individual"], errors["ranked"])

    cohort = samples.cohort(sizes=[40] * 2, classes=2, signal=1.5)
    opposed = replace(cohort, labels=np.append(cohort.labels[:40], 1 - cohort.labels[40:]))
    assert max(one.alpha for one in samples.outcome(opposed, Blend(), "case", 100, 1).choices) < 0.2
