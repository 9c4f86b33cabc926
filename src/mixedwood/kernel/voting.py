"""Send cases down trees 64 at a time, and count the votes with bit operations.

*Ballots* have shape (words, classes, cases): bit t of word w is set where tree 64 w + t votes for the class.
"""

import numpy as np

from mixedwood.kernel.growing import LEAF, Trees
from mixedwood.kernel.jit import entry, inner
from mixedwood.kernel.lanes import WORD, count_bits, from_bits, load_word, store, to_bits, where


@inner
def _route(trees: Trees, tree: int, block: np.ndarray, cases: np.uint64, queue: np.ndarray, voters: np.ndarray) -> None:
    """Set in `voters[class]` a bit for each of `cases` that the tree gives to the class."""
    voters[:] = 0
    queue[0, 0], queue[0, 1] = trees.roots[tree], cases
    head, tail, one = np.uint64(0), np.uint64(1), np.uint64(1)
    while head < tail:
        node, reach = queue[head, 0], queue[head, 1]
        head += one
        feature, target = trees.feature[node], np.uint64(trees.target[node])
        if feature == LEAF:
            voters[target] |= reach
            continue
        right = to_bits(load_word(block, feature * WORD) > trees.threshold[node])
        # A child is written in any case and kept only if reached, which skips subtrees without a branch.
        queue[tail, 0], queue[tail, 1] = node + target, reach & ~right
        tail += np.uint64(reach & ~right != 0)
        queue[tail, 0], queue[tail, 1] = node + target + one, reach & right
        tail += np.uint64(reach & right != 0)


@inner
def _largest_tree(trees: Trees) -> int:
    largest = len(trees.feature) - trees.roots[-1]
    for tree in range(1, len(trees.roots)):
        largest = max(largest, trees.roots[tree] - trees.roots[tree - 1])
    return largest


@entry
def cast_ballots(trees: Trees, features: np.ndarray, rows: np.ndarray, classes: int) -> np.ndarray:
    """Every tree's ballot on `features[rows]`."""
    count = len(trees.roots)
    ballots = np.empty(((count + WORD - 1) // WORD, classes, len(rows)), np.uint64)
    block, marks = np.empty((features.shape[1], WORD)), np.empty((classes, WORD), np.uint64)
    queue, voters = np.empty((_largest_tree(trees) + 1, 2), np.uint64), np.empty(classes, np.uint64)
    for start in range(0, len(rows), WORD):
        width = min(WORD, len(rows) - start)
        for lane in range(width):
            for feature in range(len(block)):
                block[feature, lane] = features[rows[start + lane], feature]
        for word in range(len(ballots)):
            marks[:] = 0
            for bit in range(min(WORD, count - word * WORD)):
                _route(trees, word * WORD + bit, block, ~np.uint64(0) >> np.uint64(WORD - width), queue, voters)
                for label in range(classes):
                    before = load_word(marks, label * WORD)
                    store(marks, label * WORD, where(from_bits(voters[label]), before | 1 << bit, before))
            for label in range(classes):
                for lane in range(width):
                    ballots[word, label, start + lane] = marks[label, lane]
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
