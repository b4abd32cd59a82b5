"""The vectors that jobs hand on, and the random streams that they draw from."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np


def stream(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


@dataclass(frozen=True, eq=False)
class Vectors:
    """The attacker's background, or the sources whose templates are attacked."""

    vectors: np.ndarray  # (N, n), float32
    labels: Any = None  # subjects' numbers, or digits
    folds: Any = None  # the fold in which each is attacked, or -1 for none
    rows: Any = None  # where each stands in the user's file
    enrol: Any = None  # which samples enrol their subject
    pool: Any = None  # a defender's own vectors
    image_shape: Any = None

    def save(self, folder: Path, name: str) -> None:
        arrays = {field: value for field, value in vars(self).items() if value is not None}
        np.savez(folder / f"{name}.npz", **arrays)  # unpacking would slow every job that reads it

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        with np.load(folder / f"{name}.npz") as arrays:
            return cls(**arrays)
