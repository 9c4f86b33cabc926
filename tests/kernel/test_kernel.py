import numba
import numpy as np
import plain_forest
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mixedwood.kernel.draws import assign_trees
from mixedwood.kernel.growing import LEAF, Training, grow_trees
from mixedwood.kernel.ranking import order_donors, rank_forests
from mixedwood.kernel.ranks import rank_features
from mixedwood.kernel.sorting import sort_lanes
from mixedwood.kernel.voting import cast_ballots, tally
from mixedwood.kernel.walking import walk_trees

KEY = np.uint64(12345)
GOLDEN = (5**0.5 - 1) / 2


def training_of(features, labels, classes):
    return Training(rank_features(features), labels.astype(np.int64), classes)


def as_nodes(trees):
    return [
        int(target) if feature == LEAF else (int(feature), float(threshold), node + int(target))
        for node, (feature, threshold, target) in enumerate(zip(*trees[1:], strict=True))
    ]


def bits(words):
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1, bitorder="little")


@st.composite
def data_sets(draw):
    """From continuous features to heavily tied and constant ones, some wider than one set of lanes."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    cases, columns = draw(st.integers(1, 45)), draw(st.sampled_from([1, 2, 5, 17, 64, 90]))
    levels = rng.choice(draw(st.sampled_from([[1, 1, 1, 1, 2], [1, 2, 3], [4], [10**6]])), columns)
    classes = draw(st.integers(1, 6))
    return rng.integers(levels, size=(cases, columns)) / 7 - 0.2, rng.integers(classes, size=cases), classes


@settings(max_examples=150)
@given(data_sets(), st.integers(0, 10**6))
def test_a_tree_is_the_one_that_brute_force_grows(data, number):
    features, labels, classes = data
    cases = np.arange(len(labels))
    trees, absent, _ = grow_trees(training_of(*data), cases, len(cases), KEY, number, 1)
    key = plain_forest.splitmix(KEY, number)
    bag = plain_forest.bag_of(key, cases.tolist(), len(cases))
    nodes = plain_forest.grow(features.tolist(), labels.tolist(), classes, bag, key)
    assert as_nodes(trees) == nodes
    assert set(np.flatnonzero(absent[0] == 0)) == set(bag)
    queries = np.vstack([features, features[::-1] + 1 / 14, features - 0.01])
    ballots = cast_ballots(trees, rank_features(queries), np.arange(len(queries)), classes)
    assert ballots[0].argmax(axis=0).tolist() == [plain_forest.classify(nodes, row) for row in queries.tolist()]


def leaf_classes(trees, queries):
    """(trees, queries), by walking down with the thresholds themselves."""
    nodes = np.repeat(trees.roots[:, None], len(queries), axis=1)
    while (is_split := trees.feature[nodes] != LEAF).any():
        goes_right = queries[np.arange(len(queries)), trees.feature[nodes]] > trees.threshold[nodes]
        nodes = nodes + is_split * (trees.target[nodes] + goes_right)
    return trees.target[nodes]


@pytest.mark.parametrize("count", [1, 63, 1024, 1025, 2**16 - 1, 2**16])
def test_ballots_are_the_classes_of_the_leaves_for_any_number_of_queries(count):
    rng = np.random.default_rng(count)
    features, labels = rng.integers(30, size=(80, 4)) * 2.0, rng.integers(5, size=80)
    trees, *_ = grow_trees(training_of(features, labels, 5), np.arange(80), 80, KEY, 0, 70)
    # Odd numbers lie on thresholds. The last two features send every query the same way.
    queries = rng.integers(-1, 60, size=(count, 4)) + [0.0, 0.0, -100.0, 100.0]
    rows = rng.permutation(count)[:3000]
    ballots = bits(cast_ballots(trees, rank_features(queries), rows, 5).transpose(1, 2, 0))
    expected = np.arange(5)[:, None, None] == leaf_classes(trees, queries[rows]).T
    assert np.array_equal(ballots[:, :, :70], expected)
    assert not ballots[:, :, 70:].any()
    votes = np.zeros((5, len(rows)), np.int32)
    walk_trees(trees, queries[rows], votes)
    assert np.array_equal(votes, expected.sum(axis=2))


def test_a_tree_is_the_same_among_more_cases_than_short_ranks_can_count():
    rng = np.random.default_rng(4)
    features, labels, cases = rng.normal(size=(70_000, 4)), rng.integers(3, size=70_000), np.arange(200)
    among_all, alone = (training_of(features[:count], labels[:count], 3) for count in (70_000, 200))
    grown = [as_nodes(grow_trees(training, cases, 200, KEY, 0, 1).trees) for training in (among_all, alone)]
    assert grown[0] == grown[1]


@numba.njit
def sort(keys, rows):
    sort_lanes(keys, rows)


def test_the_network_sorts_every_length():
    rng = np.random.default_rng(0)
    for rows in [*range(300), 511, 513, 1023, 1025, 2100, 5000, 33_000]:
        keys = rng.integers(2**32, size=(rows + 16, 8), dtype=np.uint32)
        expected = np.sort(keys[:rows], axis=0)
        sort(keys, rows)
        assert np.array_equal(keys[:rows], expected)


@pytest.mark.parametrize(
    "lower, upper",
    [(1 + 2**-52, 1 + 2**-51), (1.6e308, 1.7e308), (-1.7e308, 1.7e308), (5e-324, 1e-323), (0.0, 5e-324)],
)
def test_a_threshold_separates_values_at_the_limits_of_float64(lower, upper):
    features, labels = np.array([[lower], [upper]] * 20), np.arange(40) % 2
    trees, *_ = grow_trees(training_of(features, labels, 2), np.arange(40), 40, KEY, 0, 1)
    assert lower <= trees.threshold[0] < upper


def test_ties_favour_no_class_and_no_column():
    labels = np.arange(3)
    trees, *_ = grow_trees(training_of(np.zeros((3, 1)), labels, 3), labels, 3, KEY, 0, 9000)
    assert np.bincount(trees.target) == pytest.approx([3000] * 3, abs=150)
    empty, *_ = grow_trees(training_of(np.zeros((3, 1)), labels, 3), labels[:1], 0, KEY, 0, 9000)
    assert np.bincount(empty.target) == pytest.approx([3000] * 3, abs=150)
    twins = np.tile(np.arange(40.0)[:, None], 4)
    trees, *_ = grow_trees(training_of(twins, np.arange(40) // 20, 2), np.arange(40), 40, KEY, 0, 8000)
    assert np.bincount(trees.feature[trees.roots]) == pytest.approx([2000] * 4, abs=150)


def test_a_tree_ignores_cases_outside_its_bag():
    rng = np.random.default_rng(1)
    features, labels, cases = rng.normal(size=(60, 9)), rng.integers(3, size=60), np.arange(60)
    trees, absent, _ = grow_trees(training_of(features, labels, 3), cases, 60, KEY, 0, 1)
    outside = absent[0] == 1
    features[outside], labels[outside] = rng.normal(size=(outside.sum(), 9)), 0
    assert as_nodes(grow_trees(training_of(features, labels, 3), cases, 60, KEY, 0, 1)[0]) == as_nodes(trees)


def test_a_small_forest_is_the_start_of_a_large_one_and_keys_share_no_trees():
    rng = np.random.default_rng(2)
    training = training_of(rng.normal(size=(200, 4)), rng.integers(2, size=200), 2)

    def bags(key, first, count):
        return bits(grow_trees(training, np.arange(200), 200, key, first, count)[1].T).T[:count]

    assert np.array_equal(bags(KEY, 0, 150), np.vstack([bags(KEY, 0, 70), bags(KEY, 70, 80)]))
    assert len(np.unique(np.vstack([bags(KEY, 0, 150), bags(KEY + np.uint64(1), 0, 150)]), axis=0)) == 300


@pytest.mark.parametrize("cases", [1, 2, 38])
def test_each_fold_takes_the_first_trees_that_miss_its_case(cases):
    chosen, pool_size = assign_trees(KEY, cases, 100)
    training = training_of(np.zeros((cases, 1)), np.zeros(cases), 1)
    absent = bits(grow_trees(training, np.arange(cases), cases - 1, KEY, 0, pool_size)[1].T)
    assert np.array_equal(bits(chosen), absent * (absent.cumsum(axis=1) <= 100))
    assert set(bits(chosen).sum(axis=1)) == {100}


def test_tally_counts_the_chosen_trees():
    rng = np.random.default_rng(3)
    ballots, chosen = (rng.integers(2**64, size=shape, dtype=np.uint64) for shape in [(3, 2, 37), (5, 3)])
    expected = np.einsum("kct,ft->fkc", bits(ballots.transpose(1, 2, 0)), bits(chosen), dtype=int)
    assert np.array_equal(tally(ballots, chosen), expected)


def test_scores_that_the_golden_ratio_makes_equal_keep_the_subjects_order():
    # Ranks (1, 4, 5) and (2, 3, 3) give one sum. On the last two subjects all five forests tie.
    ranks = np.array([[1, 2, 3, 4, 5], [4, 3, 1, 2, 5], [5, 3, 1, 2, 4], [1] * 5, [1] * 5], float)
    for errors in (ranks, ranks[:, [1, 0, 2, 3, 4]].copy()):
        assert order_donors(rank_forests(errors), 0, errors[0], errors[:, 0], GOLDEN, True).tolist() == [2, 3, 0, 1, 4]
        assert order_donors(rank_forests(errors), 0, errors[0], errors[:, 0], GOLDEN, False).tolist() == [4, 0, 1, 3, 2]
