"""Send cases down trees 64 at a time, and count the votes with bit operations.

*Ballots* have shape (words, classes, cases): bit t of word w is set where tree 64 w + t votes for the class.
"""

import numpy as np

from mixedwood.kernel.growing import Trees
from mixedwood.kernel.jit import entry, inner
from mixedwood.kernel.lanes import WORD, aligned_zeros, count_bits, from_bits, load_word, store, to_bits, where


@inner
def _arrive(trees: Trees, visit: tuple, queue: np.ndarray, tail: np.uint64, voters: np.ndarray) -> np.uint64:
    """A leaf takes the cases that reach it, and a split that any reach joins the queue. Gives the queue's end.

    Which it is cannot be predicted, so both are always done, and the one that does not apply is masked.
    """
    node, tree, reach = visit
    at_leaf = np.uint64(np.int64(trees.feature[node]) >> 63)  # LEAF is the only negative feature
    voters[np.uint64(trees.target[node]) & at_leaf, tree] |= reach & at_leaf
    queue[tail, 0], queue[tail, 1], queue[tail, 2] = visit
    return tail + np.uint64(reach & ~at_leaf != 0)


@inner
def _route(
    trees: Trees, roots: np.ndarray, block: np.ndarray, cases: np.uint64, queue: np.ndarray, voters: np.ndarray
) -> None:
    """Set in `voters[class, tree]` a bit for each of `cases` that the tree gives to the class.

    The trees share a queue, so that the CPU has other nodes to work on while one waits for its parent.
    """
    voters[:] = 0
    head, tail, one = np.uint64(0), np.uint64(0), np.uint64(1)
    for number in range(len(roots)):
        tail = _arrive(trees, (np.uint64(roots[number]), np.uint64(number), cases), queue, tail, voters)
    while head < tail:
        node, tree, reach = queue[head, 0], queue[head, 1], queue[head, 2]
        right = to_bits(load_word(block, trees.feature[node] * WORD) > trees.threshold[node])
        child = node + np.uint64(trees.target[node])
        tail = _arrive(trees, (child, tree, reach & ~right), queue, tail, voters)
        tail = _arrive(trees, (child + one, tree, reach & right), queue, tail, voters)
        head += one


@inner
def _transpose(words: np.ndarray) -> None:
    """Flip a square of 64 by 64 bits."""
    flipped = load_word(words, 0) & 0
    for bit in range(WORD):
        flipped = where(from_bits(words[bit]), flipped | 1 << bit, flipped)
    store(words, 0, flipped)


@inner
def _most_nodes(trees: Trees) -> int:
    """In any one word of trees."""
    most, end = 0, len(trees.feature)
    for word in range((len(trees.roots) - 1) // WORD, -1, -1):
        most, end = max(most, end - trees.roots[word * WORD]), trees.roots[word * WORD]
    return most


@entry
def cast_ballots(trees: Trees, features: np.ndarray, rows: np.ndarray, classes: int) -> np.ndarray:
    """Every tree's vote on `features[rows]`, as ballots of shape (words, classes, rows)."""
    ballots = np.empty(((len(trees.roots) + WORD - 1) // WORD, classes, len(rows)), np.uint64)
    block, voters = aligned_zeros(features.shape[1], WORD), np.empty((classes, WORD), np.uint64)
    queue = np.empty((_most_nodes(trees) // 2 + 1, 3), np.uint64)
    for start in range(0, len(rows), WORD):
        width = min(WORD, len(rows) - start)
        for lane in range(width):
            for feature in range(len(block)):
                block[feature, lane] = features[rows[start + lane], feature]
        for word in range(len(ballots)):
            roots = trees.roots[word * WORD : (word + 1) * WORD]
            _route(trees, roots, block, ~np.uint64(0) >> np.uint64(WORD - width), queue, voters)
            for label in range(classes):
                _transpose(voters[label])
                for lane in range(width):
                    ballots[word, label, start + lane] = voters[label, lane]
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
