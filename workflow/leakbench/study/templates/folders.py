"""The two folders that a data set is split into."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.study.templates.conditions import System

FILE = "part.npz"


@dataclass(frozen=True, eq=False)
class Part:
    """The attacker's background data, or the sources whose templates are attacked."""

    vectors: np.ndarray  # (N, n), float32
    labels: np.ndarray | None = None  # digits, or speakers' numbers
    enrol: np.ndarray | None = None  # of speakers: which recordings enrol them
    pool: np.ndarray | None = None  # the defender's decoys
    image_shape: np.ndarray | None = None

    def save(self, folder: Path) -> None:
        arrays = {name: value for name, value in vars(self).items() if value is not None}
        np.savez_compressed(folder / FILE, **arrays)

    @classmethod
    def load(cls, folder: Path) -> "Part":
        with np.load(folder / FILE) as arrays:
            return cls(**arrays)

    @property
    def shape(self) -> tuple[int, int] | None:
        if self.image_shape is None:
            return None
        return int(self.image_shape[0]), int(self.image_shape[1])

    def system(self, setup: dict[str, Any]) -> System:
        mean = self.vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        return System(mean, float(np.square(self.vectors - mean).mean()), **setup)
