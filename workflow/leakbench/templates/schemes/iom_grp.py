"""Index-of-Max hashing by Gaussian random projection (Jin, Hwang, Lai, Kim and Teoh, 2018)."""

from dataclasses import dataclass

import numpy as np

from leakbench.templates.limits import check_whole


@dataclass(frozen=True)
class IoMGRP:
    """Measures a vector along groups of secret directions, and keeps only each group's winner."""

    NAME = "iom-grp"
    groups: int = 300  # m
    size: int = 16  # q, the directions in a group

    def __post_init__(self) -> None:
        check_whole(self, groups=(1, 2048), size=(2, 256))

    def keygen(self, rng: np.random.Generator, dimension: int) -> np.ndarray:
        return rng.standard_normal((dimension, self.groups * self.size), np.float32)

    def protect(self, vectors: np.ndarray, rng: np.random.Generator, key: np.ndarray) -> np.ndarray:
        projections = (vectors @ key).reshape(-1, self.groups, self.size)
        return projections.argmax(axis=2).astype(np.uint8)
