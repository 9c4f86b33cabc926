"""Sort eight columns at once with a bitonic network (Batcher, 1968).

A network makes the same comparisons whatever the data, so all lanes move in step and no branch is
mispredicted. Rows are taken in blocks of eight, which fit in registers.
"""

from typing import Any

import numpy as np

from mixedwood.kernel.jit import inner
from mixedwood.kernel.lanes import LANES, full, load, load_two, store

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
def _merged_four(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, ...]:
    (a, c), (b, d) = _ordered(a, c), _ordered(b, d)
    return _ordered(a, b) + _ordered(c, d)


@inner
def _merged_eight(low: tuple[Any, ...], high: tuple[Any, ...]) -> tuple[Any, ...]:
    """Eight rows that first rise and then fall, or the reverse, in order."""
    (a, e), (b, f) = _ordered(low[0], high[0]), _ordered(low[1], high[1])
    (c, g), (d, h) = _ordered(low[2], high[2]), _ordered(low[3], high[3])
    return _merged_four(a, b, c, d) + _merged_four(e, f, g, h)


@inner
def _store_block(keys: np.ndarray, row: int, block: tuple[Any, ...]) -> None:
    for offset in range(BLOCK):
        store(keys, (row + offset) * LANES, block[offset])


@inner
def _far_place(block: int, row: int, blocks: int) -> int:
    """Blocks past the end all stand at the one after the last, which holds the largest keys."""
    return (min(block, blocks) * BLOCK + row) * LANES


@inner
def _load_far(keys: np.ndarray, first: int, distance: int, row: int, blocks: int) -> tuple[Any, ...]:
    """Two rows of each of four blocks."""
    return (
        load_two(keys, _far_place(first, row, blocks)),
        load_two(keys, _far_place(first + distance, row, blocks)),
        load_two(keys, _far_place(first + 2 * distance, row, blocks)),
        load_two(keys, _far_place(first + 3 * distance, row, blocks)),
    )


@inner
def _merge_far_blocks(keys: np.ndarray, blocks: int, distance: int) -> None:
    """The exchanges at four, two and one `distance` in one pass, since a large node waits for memory."""
    for start in range(0, blocks, 8 * distance):
        for first in range(start, min(start + distance, blocks - distance)):
            for row in range(0, BLOCK, 2):
                low = _load_far(keys, first, distance, row, blocks)
                high = _load_far(keys, first + 4 * distance, distance, row, blocks)
                merged = _merged_eight(low, high)
                for step in range(8):
                    store(keys, _far_place(first + step * distance, row, blocks), merged[step])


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
    """Sort each column of `keys[:rows]`. `keys` is uint32 of shape (at least rows + 2 * BLOCK, LANES)."""
    for row in range(2 * BLOCK):
        store(keys, (rows + row) * LANES, full(np.uint32(0xFFFFFFFF)))
    for row in range(0, rows, BLOCK):
        e, f, g, h = _sorted_four(*_load_four(keys, row + 4))
        _store_block(keys, row, _merged_eight(_sorted_four(*_load_four(keys, row)), (h, g, f, e)))
    blocks = (rows + BLOCK - 1) // BLOCK
    run = 1
    while run < blocks:
        _exchange_blocks(keys, blocks, 2 * run - 1, BLOCK - 1)
        distance = run // 2
        while distance > 1:
            _merge_far_blocks(keys, blocks, max(distance // 4, 1))  # an exchange that is made again changes nothing
            distance //= 8
        if distance:
            _exchange_blocks(keys, blocks, distance, 0)
        for row in range(0, rows, BLOCK):
            _store_block(keys, row, _merged_eight(_load_four(keys, row), _load_four(keys, row + 4)))
        run *= 2
