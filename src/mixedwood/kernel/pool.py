"""One pool of trees for all leave-one-out folds.

Bags hold n - 1 draws from n cases. Those that miss case c are exactly bootstrap samples of the data without
c, so the first m of them are fold c's forest. All n folds then need about 2.7 m trees between them.
"""

import numpy as np

from mixedwood.kernel.draws import draw, draw_bag
from mixedwood.kernel.jit import entry
from mixedwood.kernel.lanes import WORD


@entry
def assign_trees(key: np.uint64, cases: int, forest_size: int) -> tuple[np.ndarray, int]:
    """Each fold's trees as bits, (cases, words), and the number of trees in the pool."""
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
