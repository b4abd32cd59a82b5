"""Sparse ternary coding with ambiguization (Razeghi and others, 2017)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from leakbench.templates.encoder import Scheme, draw_projection
from leakbench.templates.limits import LONGEST, check_whole
from leakbench.templates.similarity import paired_cosines


@dataclass(frozen=True)
class STCA:
    """Keeps the signs of a vector's largest projections, and hides them among random signs."""

    NAME = "stca"
    ATTACKS: ClassVar[dict[str, Any]] = {"bayes": {"steps": 0, "chains": 0}}
    sparsity: int | None = None  # S_x; a quarter of the length by default, and at most 50
    ambiguization: int | None = None  # S_ns; twice the sparsity by default
    length: int | None = None  # m; as many as the vector has values by default

    def __post_init__(self) -> None:
        check_whole(self, sparsity=(1, LONGEST), ambiguization=(0, LONGEST), length=(1, LONGEST))

    def keygen(self, rng: np.random.Generator, dimension: int) -> Scheme:
        length = self.length or dimension
        sparsity = self.sparsity or min(50, max(1, length // 4))
        usual = max(0, min(2 * sparsity, length - sparsity))
        ambiguization = usual if self.ambiguization is None else self.ambiguization
        return Scheme(draw_projection(dimension, length, rng), sparsity, ambiguization)

    def protect(self, vectors: np.ndarray, rng: np.random.Generator, key: Scheme) -> np.ndarray:
        return key.protect(vectors, rng)

    def compare(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Entries that are empty in both templates say little, so they do not count."""
        return paired_cosines(first, second)
