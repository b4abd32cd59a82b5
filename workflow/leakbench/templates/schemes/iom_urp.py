"""Index-of-Max hashing by uniformly random permutation (Jin, Hwang, Lai, Kim and Teoh, 2018)."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from leakbench.templates.limits import check_whole


@dataclass(frozen=True)
class IoMURP:
    """Multiplies secretly shuffled copies of a vector, and keeps only where the product peaks."""

    NAME = "iom-urp"
    groups: int = 600  # m
    copies: int = 2  # p
    window: int = 50  # k; at most the whole vector

    def __post_init__(self) -> None:
        check_whole(self, groups=(1, 2048), copies=(1, 8), window=(2, 256))

    def keygen(self, rng: np.random.Generator, dimension: int) -> np.ndarray:
        """The first k entries of each permutation: (p, m, k)."""
        orders = np.tile(np.arange(dimension), (self.copies, self.groups, 1))
        return rng.permuted(orders, axis=2)[..., : self.window].copy()

    def protect(self, vectors: np.ndarray, rng: np.random.Generator, key: np.ndarray) -> np.ndarray:
        values = np.ascontiguousarray(vectors.T)  # so that a permutation moves whole rows
        products = (reduce(np.multiply, values[group]) for group in key.swapaxes(0, 1))
        return np.stack(list(map(_index_of_max, products)), axis=1)


def _index_of_max(values: np.ndarray) -> np.ndarray:
    """Down each column, and several times faster than `argmax` is in that direction."""
    indices = np.arange(len(values), dtype=np.uint8)[:, None]
    return (indices * (values == values.max(axis=0))).max(axis=0)
