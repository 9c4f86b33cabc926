"""Counter-based random numbers: a draw depends on its key and its number, and on no draw before it."""

import hashlib
import json

import numpy as np
from numpy import uint64

from mixedwood.kernel.jit import inner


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
