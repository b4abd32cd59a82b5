"""PolyProtect (Krivokuća Hahn and Marcel; arXiv 2110.00434)."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from leakbench.templates.limits import check_whole

Polynomial = tuple[np.ndarray, np.ndarray]  # the coefficients C and the exponents E


@dataclass(frozen=True)
class PolyProtect:
    """Replaces each run of five values by one number, through a secret polynomial."""

    NAME = "polyprotect"
    overlap: int = 2  # values that neighbouring windows share
    window: int = 5  # m
    limit: int = 50  # on the size of a coefficient

    def __post_init__(self) -> None:
        check_whole(self, window=(1, 16))
        check_whole(self, overlap=(0, self.window - 1), limit=(self.window, 10_000))

    def keygen(self, rng: np.random.Generator, dimension: int) -> Polynomial:
        nonzero = np.r_[-self.limit : 0, 1 : self.limit + 1]
        return rng.choice(nonzero, self.window, replace=False), 1 + rng.permutation(self.window)

    def protect(self, vectors: np.ndarray, rng: np.random.Generator, key: Polynomial) -> np.ndarray:
        step, dimension = self.window - self.overlap, vectors.shape[1]
        zeros = max(self.window - dimension, (self.window - dimension) % step)
        padded = np.pad(vectors, ((0, 0), (0, zeros)))
        windows = sliding_window_view(padded, self.window, axis=1)[:, ::step]
        terms = (
            int(c) * np.prod([windows[..., i]] * e, axis=0)
            for i, (c, e) in enumerate(zip(*key, strict=True))
        )
        return np.asarray(sum(terms))
