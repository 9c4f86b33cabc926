"""Sort eight columns at once with a bitonic network (Batcher, 1968).

A network makes the same comparisons whatever the data, so all lanes move in step and no branch is
mispredicted. Rows are taken in blocks of eight, which fit in registers.
"""

from typing import Any

import numpy as np

from mixedwood.kernel.jit import inner
from mixedwood.kernel.lanes import LANES, full, load, store

BLOCK = 8


@inner
def _ordered(a: Any, b: Any) -> tuple[Any, Any]:
    return min(a, b), max(a, b)


@inner
def _load_four(keys: np.ndarray, row: int) -> tuple[Any, ...]:
    at = row * LANES
    return load(keys, at), load(keys, at + LANES), load(keys, at + 2 * LANES), load(keys, at + 3 * LANES)


@inner
def _sorted_four(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, ...]:
    (a, b), (c, d) = _ordered(a, b), _ordered(c, d)
    (a, c), (b, d) = _ordered(a, c), _ordered(b, d)
    b, c = _ordered(b, c)
    return a, b, c, d


@inner
def _merge_four(keys: np.ndarray, row: int, a: Any, b: Any, c: Any, d: Any) -> None:
    (a, c), (b, d) = _ordered(a, c), _ordered(b, d)
    (a, b), (c, d) = _ordered(a, b), _ordered(c, d)
    at = row * LANES
    store(keys, at, a)
    store(keys, at + LANES, b)
    store(keys, at + 2 * LANES, c)
    store(keys, at + 3 * LANES, d)


@inner
def _merge_eight(keys: np.ndarray, row: int, low: tuple[Any, ...], high: tuple[Any, ...]) -> None:
    """Store eight rows that first rise and then fall, or the reverse, in order."""
    (a, e), (b, f) = _ordered(low[0], high[0]), _ordered(low[1], high[1])
    (c, g), (d, h) = _ordered(low[2], high[2]), _ordered(low[3], high[3])
    _merge_four(keys, row, a, b, c, d)
    _merge_four(keys, row + 4, e, f, g, h)


@inner
def _exchange_blocks(keys: np.ndarray, blocks: int, distance: int, mirror: int) -> None:
    """Order each row of every block with its partner in block `block ^ distance`."""
    for block in range(blocks):
        partner = block ^ distance
        # A partner past the end would hold the largest keys, and stay as it is.
        if block < partner < blocks:
            for row in range(BLOCK):
                here, there = (block * BLOCK + row) * LANES, (partner * BLOCK + (row ^ mirror)) * LANES
                low, high = _ordered(load(keys, here), load(keys, there))
                store(keys, here, low)
                store(keys, there, high)


@inner
def sort_lanes(keys: np.ndarray, rows: int) -> None:
    """Sort each column of `keys[:rows]`. `keys` is uint32 of shape (at least rows + BLOCK, LANES)."""
    for row in range(BLOCK):
        store(keys, (rows + row) * LANES, full(np.uint32(0xFFFFFFFF)))
    for row in range(0, rows, BLOCK):
        e, f, g, h = _sorted_four(*_load_four(keys, row + 4))
        _merge_eight(keys, row, _sorted_four(*_load_four(keys, row)), (h, g, f, e))
    blocks = (rows + BLOCK - 1) // BLOCK
    run = 1
    while run < blocks:
        _exchange_blocks(keys, blocks, 2 * run - 1, BLOCK - 1)
        distance = run // 2
        while distance:
            _exchange_blocks(keys, blocks, distance, 0)
            distance //= 2
        for row in range(0, rows, BLOCK):
            _merge_eight(keys, row, _load_four(keys, row), _load_four(keys, row + 4))
        run *= 2
