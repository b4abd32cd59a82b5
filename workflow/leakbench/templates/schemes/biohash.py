"""BioHashing (Teoh, Ngo and Goh, 2004)."""

from dataclasses import dataclass

import numpy as np

from leakbench.templates.limits import LONGEST, check_whole
from leakbench.templates.orthonormal import orthonormal


@dataclass(frozen=True)
class BioHash:
    """Turns a vector by a secret rotation, and keeps only the sign of each value."""

    NAME = "biohash"
    bits: int | None = None  # as many as the vector has values by default

    def __post_init__(self) -> None:
        check_whole(self, bits=(1, LONGEST))

    def keygen(self, rng: np.random.Generator, dimension: int) -> np.ndarray:
        return orthonormal(dimension, self.bits or dimension, rng).astype(np.float32)

    def responses(self, vectors: np.ndarray, key: np.ndarray) -> np.ndarray:
        return vectors @ key

    def protect(self, vectors: np.ndarray, rng: np.random.Generator, key: np.ndarray) -> np.ndarray:
        return (self.responses(vectors, key) > 0).astype(np.int8)
