"""The jackknife as the method states it, one fold at a time. A tree here is (its bag, its class for every case)."""

from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import count, islice

import numpy as np
import plain_forest
import samples
from scipy.stats import rankdata
from sklearn.tree import DecisionTreeClassifier

from mixedwood.forest.voting import draw_tie_order
from mixedwood.kernel.draws import random_key


class SameTrees:
    """Plain trees from the product's keys, which makes them the trees that the product should grow."""

    def __init__(self, cohort, size, seed):
        self.cohort, self.size = cohort, size
        self.seed, self.tie_order = seed, draw_tie_order(cohort, seed)
        self.tree = cache(self._tree)

    def key(self, role, group, *held_out):
        return random_key(self.seed, role, self.cohort.names(group), *held_out)

    def _tree(self, key, number, cases, bag_size):
        features, labels = self.cohort.features.tolist(), self.cohort.labels.tolist()
        tree_key = plain_forest.splitmix(key, number)
        bag = plain_forest.bag_of(tree_key, cases, bag_size)
        nodes = plain_forest.grow(features, labels, len(self.cohort.classes), bag, tree_key)
        return set(bag), [plain_forest.classify(nodes, values) for values in features]

    def _trees(self, key, cases, bag_size):
        return (self.tree(int(key), number, tuple(cases), bag_size) for number in count())

    def forest(self, group, cases):
        return list(islice(self._trees(self.key("forest", group), cases, len(cases)), self.size))

    def own(self, group, cases, subject, unseen, name):
        if not name:
            pool = self._trees(self.key("pool", group), cases, len(cases) - 1)
            trees = (tree for tree in pool if unseen[0] not in tree[0])
        else:
            rest = [case for case in cases if case not in unseen]
            trees = self._trees(self.key("block", group, self.cohort.subjects[subject], *name), rest, len(rest))
        return list(islice(trees, self.size))


class FreshTrees:
    """scikit-learn's trees, with a new own forest for every fold."""

    def __init__(self, cohort, size, seed):
        self.cohort, self.size, self.rng = cohort, size, np.random.RandomState(seed)
        self.tie_order = self.rng.random((len(cohort.classes), len(cohort.labels)))
        self.features = cohort.features.astype(np.float32)

    def forest(self, group, cases):
        trees = []
        for bag in self.rng.choice(cases, (self.size, len(cases))):
            tree = DecisionTreeClassifier(max_features="sqrt", random_state=self.rng)
            tree.fit(self.features[bag], self.cohort.labels[bag], check_input=False)
            trees.append((set(bag), tree.predict(self.features, check_input=False)))
        return trees

    def own(self, group, cases, subject, unseen, name):
        return self.forest(group, [case for case in cases if case not in unseen])


class PlainJackknife:
    def __init__(self, trees, options):
        self.trees, self.options, self.cohort = trees, options, trees.cohort
        self.classes, self.subjects = range(len(self.cohort.classes)), range(len(self.cohort.subjects))
        self.forest = cache(lambda group: trees.forest(group, self.cases(group)))

    def cases(self, group):
        return [case for one in group for case in range(self.cohort.starts[one], self.cohort.starts[one + 1])]

    def votes(self, forest, case):
        """Shares of the trees that did not see the case; None if all did."""
        ballots = [classes[case] for bag, classes in forest if case not in bag]
        return [Fraction(ballots.count(label), len(ballots)) for label in self.classes] if ballots else None

    def predict(self, own, donors, alpha, case):
        votes = self.votes(own, case)
        if votes is None:
            return None
        if donors:
            lent = self.votes(self.forest(donors), case)
            votes = [(1 - alpha) * mine + alpha * theirs for mine, theirs in zip(votes, lent, strict=True)]
        return max(self.classes, key=lambda label: (votes[label], self.trees.tie_order[label, case]))

    def errors(self, own, donors, alpha, cases):
        predicted = {case: self.predict(own, donors, alpha, case) for case in cases}
        return [label != self.cohort.labels[case] for case, label in predicted.items() if label is not None]

    def by_score(self, subject, own, unseen):
        forests = [own if one == subject else self.forest((one,)) for one in self.subjects]
        base = Decimal(self.options["base"]) if "base" in self.options else (Decimal(5).sqrt() - 1) / 2
        scores = [0] * len(forests)
        for target in self.subjects:
            cases = [case for case in self.cases([target]) if case not in unseen]
            wrong = [self.errors(forest, (), 0, cases) for forest in forests]
            for one, rank in enumerate(rankdata([np.mean(errors) if errors else np.inf for errors in wrong])):
                scores[one] += base ** Decimal(rank)
        sign = 1 if self.options.get("donor_order") == "worst_first" else -1
        order = sorted(self.subjects, key=lambda one: sign * round(scores[one], 20))
        return [one for one in order if one != subject]

    def donor_sets(self, subject, own, unseen, lowest_error):
        strategy, most = self.options["strategy"], self.options.get("max_donors")
        others = [one for one in self.subjects if one != subject]
        if strategy == "all_others":
            return [others]
        if strategy == "fixed":
            return [[one for one in others if self.cohort.subjects[one] in self.options["donors"]]]
        path = self.by_score(subject, own, unseen)[: most or 9] if strategy == "ranked" else []
        while strategy == "stepwise" and others and len(path) != most:
            path.append(min(others, key=lambda one: lowest_error(tuple(sorted([*path, one])))))
            others.remove(path[-1])
        return [path[: size + 1] for size in range(len(path))]

    def fold(self, split):
        subject, held_out = split.subject, split.held_out_cases(self.cohort).tolist()
        unseen = split.unseen_cases(self.cohort).tolist()
        group = tuple(self.subjects) if self.options["strategy"] == "global" else (subject,)
        own = self.trees.own(group, self.cases(group), subject, unseen, split.name)
        training = [case for case in self.cases([subject]) if case not in unseen]
        step, most = (Fraction(str(self.options.get(*option))) for option in [("alpha_step", 0.1), ("max_alpha", 1)])
        alphas = [step * times for times in range(1, int(most / step) + 1)]

        def inner(donors, alpha):
            return sum(self.errors(own, donors, alpha, training))

        sets = self.donor_sets(subject, own, unseen, lambda donors: min(inner(donors, alpha) for alpha in alphas))
        candidates = [((), 0)] + [(tuple(sorted(donors)), alpha) for donors in sets if donors for alpha in alphas]
        donors, alpha = min(candidates, key=lambda one: (inner(*one), len(one[0]), one[1]))
        predicted = [self.predict(own, donors, alpha, case) for case in held_out]
        return held_out, donors, float(alpha), inner(donors, alpha), predicted

    def run(self, hold_out):
        """For each fold: its held-out cases, donors, α, inner errors and predictions."""
        return map(self.fold, samples.splits_of(self.cohort, hold_out))
