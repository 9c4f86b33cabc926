"""Counter-based random numbers: a draw depends on its key and its number, and on no draw before it."""

import hashlib
import json

import numpy as np
from numpy import uint64

from mixedwood.kernel.jit import entry, inner
from mixedwood.kernel.lanes import WORD


def random_key(*parts: object) -> uint64:
    """The key of everything that is drawn for the thing that `parts` name."""
    digest = hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).digest()
    return uint64(int.from_bytes(digest))


def generator(*parts: object) -> np.random.Generator:
    """A NumPy generator with the key of these parts, for draws outside the kernel."""
    return np.random.Generator(np.random.Philox(key=int(random_key(*parts))))


@inner
def draw(key: uint64, number: int) -> uint64:
    """Output `number` of SplitMix64 (Steele, Lea and Flood, 2014) started at `key`. It can key further draws."""
    bits = key + uint64(number + 1) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@inner
def draw_below(key: uint64, number: int, limit: int) -> uint64:
    """A whole number from 0 to `limit` - 1, for limits below 2**24."""
    return ((draw(key, number) >> uint64(24)) * uint64(limit)) >> uint64(40)


@inner
def draw_bag(tree_key: uint64, bag_size: int, copies: np.ndarray) -> None:
    """Fill `copies` with how often each case is drawn into the tree's bootstrap sample."""
    key = draw(tree_key, -1)
    copies[:] = 0
    for number in range(bag_size):
        copies[draw_below(key, number, len(copies))] += 1


@entry
def assign_trees(key: np.uint64, cases: int, forest_size: int) -> tuple[np.ndarray, int]:
    """Each fold's trees as bits, (cases, words), and the number of trees in one pool for all leave-one-out folds.

    Bags hold n - 1 draws from n cases. Those that miss case c are exactly bootstrap samples of the data without
    c, so the first m of them are fold c's forest. All n folds then need about 2.7 m trees between them.
    """
    copies, found = np.empty(cases, np.int64), np.zeros(cases, np.int64)
    words = []
    tree, missing = 0, cases * forest_size
    while missing:
        if tree % WORD == 0:
            words.append(np.zeros(cases, np.uint64))
        word = words[-1]
        draw_bag(draw(key, tree), cases - 1, copies)
        for case in range(cases):
            takes = (copies[case] == 0) & (found[case] < forest_size)
            word[case] |= np.uint64(takes) << np.uint64(tree % WORD)
            found[case] += takes
            missing -= takes
        tree += 1
    chosen = np.empty((cases, len(words)), np.uint64)
    for position, word in enumerate(words):
        for case in range(cases):
            chosen[case, position] = word[case]
    return chosen, tree
