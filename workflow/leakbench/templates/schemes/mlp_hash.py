"""MLP-Hash (Otroshi Shahreza, Krivokuća Hahn and Marcel; arXiv 2204.11054)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from leakbench.templates.limits import LONGEST, check_whole
from leakbench.templates.orthonormal import orthonormal

Layers = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class MLPHash:
    """Runs a vector through a secret random network, and keeps which outputs are above average."""

    NAME = "mlp-hash"
    layers: int = 3  # hidden ones
    width: int | None = None  # of each; twice the vector's by default
    bits: int | None = None  # as many as the vector has values by default

    def __post_init__(self) -> None:
        check_whole(self, layers=(0, 16), width=(1, LONGEST), bits=(2, LONGEST))

    def keygen(self, rng: np.random.Generator, dimension: int) -> Layers:
        sizes = [dimension, *[self.width or 2 * dimension] * self.layers, self.bits or dimension]
        return tuple(orthonormal(*shape, rng).astype(np.float32) for shape in pairwise(sizes))

    def responses(self, vectors: np.ndarray, key: Layers) -> np.ndarray:
        for weights in key[:-1]:
            vectors = (vectors @ weights).clip(0)
        # An output that the last ReLU would cut is below the mean anyway, and keeps its slope.
        outputs = vectors @ key[-1]
        return outputs - outputs.clip(0).mean(1)[:, None]

    def protect(self, vectors: np.ndarray, rng: np.random.Generator, key: Layers) -> np.ndarray:
        return (self.responses(vectors, key) > 0).astype(np.int8)
