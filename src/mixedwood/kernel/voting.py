"""Send cases down trees a thousand at a time, as bits, and count the votes with bit operations.

*Ballots* have shape (words, classes, cases): bit t of word w is set where tree 64 w + t votes for the class.
"""

from typing import NamedTuple

import numpy as np

from mixedwood.kernel.growing import LEAF, Trees
from mixedwood.kernel.jit import entry, inner
from mixedwood.kernel.lanes import LANES, WORD, aligned_zeros, count_bits, load, load_word, store, to_bits
from mixedwood.kernel.ranks import Ranked, count_up_to

WORDS = 16  # of cases in a block, which goes down a tree together


class _Walk(NamedTuple):
    """A block's way down one tree. Nodes get a slot as it reaches them."""

    nodes: np.ndarray  # (slots,)
    reach: np.ndarray  # (slots, WORDS) a bit for each case that arrives there
    splits: np.ndarray  # (slots,) the slots of the splits that any case has reached
    leaves: np.ndarray  # (slots,) likewise


@entry
def _cuts_as_ranks(trees: Trees, queries: Ranked) -> np.ndarray:
    """For each node that splits, the lowest rank that goes right."""
    nodes = len(trees.feature)
    splits, features, thresholds = np.empty(nodes, np.uint32), np.empty(nodes, np.uint32), np.empty(nodes)
    count = np.uint64(0)
    for node in range(nodes):
        splits[count], features[count], thresholds[count] = node, trees.feature[node], trees.threshold[node]
        count += np.uint64(trees.feature[node] != LEAF)
    going_left = np.empty(count, np.uint32)
    count_up_to(queries.values, features, thresholds, going_left)
    cuts = np.empty(nodes, queries.ranks.dtype)
    for split in range(len(going_left)):
        cuts[splits[split]] = going_left[split]
    return cuts


@inner
def _arrive(trees: Trees, walk: _Walk, node: np.uint64, slot: np.uint64, is_reached: bool, ends: tuple) -> tuple:
    """Put a node that is reached on the list of its kind; give the new ends of the lists of splits and leaves.

    Which kind it is cannot be predicted, so it is written past the end of both, and only one of them grows.
    """
    splits, leaves = ends
    walk.nodes[slot], walk.splits[splits], walk.leaves[leaves] = node, slot, slot
    is_leaf = trees.feature[node] == LEAF
    return splits + np.uint64(is_reached & (not is_leaf)), leaves + np.uint64(is_reached & is_leaf)


@inner
def _route(trees: Trees, cuts: np.ndarray, root: int, block: np.ndarray, words: int, walk: _Walk) -> np.uint64:
    """Send the cases of `walk.reach[0]` down a tree; give the number of leaves that they reach."""
    zero, one = np.uint64(0), np.uint64(1)
    ends = _arrive(trees, walk, np.uint64(root), zero, True, (zero, zero))
    visit = zero
    while visit < ends[0]:
        slot, left_slot = walk.splits[visit], visit + visit + one
        node = walk.nodes[slot]
        start, cut, left_child = trees.feature[node] * block.shape[1], cuts[node], node + np.uint64(trees.target[node])
        any_left, any_right = zero, zero
        for word in range(words):
            goes_left, here = to_bits(load_word(block, start + word * WORD) < cut), walk.reach[slot, word]
            left, right = here & goes_left, here & ~goes_left
            walk.reach[left_slot, word], walk.reach[left_slot + one, word] = left, right
            any_left, any_right = any_left | left, any_right | right
        ends = _arrive(trees, walk, left_child, left_slot, any_left != 0, ends)
        ends = _arrive(trees, walk, left_child + one, left_slot + one, any_right != 0, ends)
        visit += one
    return ends[1]


@inner
def _collect_leaves(trees: Trees, walk: _Walk, leaves: np.uint64, voters: np.ndarray, tree: int) -> None:
    """Set in `voters[class, tree]` a bit for each case that the tree gives to the class."""
    for leaf in range(leaves):
        slot = walk.leaves[leaf]
        source, target = np.int64(slot) * WORDS, (trees.target[walk.nodes[slot]] * WORD + tree) * WORDS
        for word in range(0, WORDS, LANES):
            store(voters, target + word, load(voters, target + word) | load(walk.reach, source + word))


@inner
def _transpose(squares: np.ndarray) -> None:
    """Flip each column of `squares`, (WORD, WORDS), as a square of bits: swap its corners, then theirs, and so on."""
    size, low_bits = WORD // 2, np.uint64(0xFFFFFFFF)
    while size:
        for first in range(0, WORD, 2 * size):
            for at in range(first * WORDS, (first + size) * WORDS, LANES):
                upper, lower = load(squares, at), load(squares, at + size * WORDS)
                difference = (upper >> size ^ lower) & low_bits
                store(squares, at, upper ^ difference << size)
                store(squares, at + size * WORDS, lower ^ difference)
        size //= 2
        low_bits ^= low_bits << np.uint64(size)


@inner
def _most_nodes(trees: Trees) -> int:
    """The most nodes that any one tree has."""
    most, end = 0, len(trees.feature)
    for root in trees.roots[::-1]:
        most, end = max(most, end - root), root
    return most


@inner
def _start_block(ranks: np.ndarray, rows: np.ndarray, block: np.ndarray, at_root: np.ndarray) -> None:
    for feature in range(len(ranks)):
        for case in range(len(rows)):
            block[feature, case] = ranks[feature, np.uint64(rows[case])]
    at_root[:] = 0
    for case in range(len(rows)):
        at_root[case // WORD] |= np.uint64(1) << np.uint64(case % WORD)


@entry
def cast_ballots(trees: Trees, queries: Ranked, rows: np.ndarray, classes: int) -> np.ndarray:
    """Every tree's vote on these rows of the queries, as ballots of shape (words, classes, rows)."""
    ballots = np.empty(((len(trees.roots) + WORD - 1) // WORD, classes, len(rows)), np.uint64)
    cuts, slots = _cuts_as_ranks(trees, queries), _most_nodes(trees) + 1
    block_size = WORD * min(WORDS, len(rows) // WORD + 1)  # a wide table would make a full block large
    block = aligned_zeros(len(queries.ranks), block_size, cuts.dtype)
    voters = aligned_zeros(classes * WORD, WORDS, np.uint64).reshape(classes, WORD, WORDS)
    reach = aligned_zeros(slots, WORDS, np.uint64)
    walk = _Walk(np.empty(slots, np.uint64), reach, np.empty(slots, np.uint64), np.empty(slots, np.uint64))
    for start in range(0, len(rows), block_size):
        some_rows = rows[start : start + block_size]
        _start_block(queries.ranks, some_rows, block, reach[0])
        for word in range(len(ballots)):
            voters[:] = 0
            for tree, root in enumerate(trees.roots[word * WORD : (word + 1) * WORD]):
                leaves = _route(trees, cuts, root, block, (len(some_rows) + WORD - 1) // WORD, walk)
                _collect_leaves(trees, walk, leaves, voters, tree)
            for label in range(classes):
                _transpose(voters[label])
                cast = ballots[word, label, start:]
                for case in range(np.uint64(len(some_rows))):
                    cast[case] = voters[label, case % np.uint64(WORD), case // np.uint64(WORD)]
    return ballots


@entry
def tally(ballots: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The votes, (forests, classes, cases), of forests whose trees are the bits of `chosen`, (forests, words)."""
    words, classes, cases = ballots.shape
    marks = ballots.reshape(words, classes * cases)
    votes = np.zeros((len(chosen), classes * cases), np.int32)
    for word in range(words):
        for forest in range(len(chosen)):
            trees, source, counts = chosen[forest, word], marks[word], votes[forest]
            for at in range(classes * cases):
                counts[at] += count_bits(source[at] & trees)
    return votes.reshape(len(chosen), classes, cases)


@entry
def tally_split(
    ballots: np.ndarray, members: np.ndarray, held_out: np.ndarray, unseen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One forest's votes, (classes, cases) with 0 for the unseen cases, and those on the held-out ones.

    NumPy's indexing would take longer than the counting, and a cell does this for hundreds of splits.
    """
    votes = tally(ballots, members)[0]
    held_out_votes = np.empty((len(votes), len(held_out)), votes.dtype)
    for label in range(len(votes)):
        for position, case in enumerate(held_out):
            held_out_votes[label, position] = votes[label, case]
        for case in unseen:
            votes[label, case] = 0
    return votes, held_out_votes
