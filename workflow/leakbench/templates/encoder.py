"""Sparse ternary coding with ambiguization (STCA): project, quantise, add noise."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from leakbench.errors import InputError
from leakbench.templates.orthonormal import orthonormal

ProjectionKind = Literal["orthonormal", "iid"]
MAX_DIMENSION = 8192


def draw_projection(
    dimension: int, length: int, rng: np.random.Generator, kind: ProjectionKind = "orthonormal"
) -> np.ndarray:
    """Draw the (m, n) product AW of a random matrix A and the orthonormal DCT W.

    An orthonormal A has orthonormal rows if m <= n, and orthonormal columns otherwise.
    """
    from scipy.fft import idct  # slow to import, and planning a study only names the scheme

    if not (1 <= dimension <= MAX_DIMENSION and 1 <= length <= MAX_DIMENSION):
        raise InputError(
            f"Cannot project {dimension} values to {length}. "
            f"Keep both between 1 and {MAX_DIMENSION}."
        )
    if kind == "iid":
        mixing = rng.standard_normal((length, dimension)) / np.sqrt(dimension)
    elif kind == "orthonormal":
        mixing = orthonormal(length, dimension, rng)
    else:
        raise InputError(f"Unknown kind of projection {kind!r}. Choose orthonormal or iid.")
    return np.ascontiguousarray(idct(mixing, axis=1, norm="ortho"), dtype=np.float32)


def check_budget(sparsity: int, ambiguization: int, length: int) -> None:
    if sparsity < 1 or ambiguization < 0 or sparsity + ambiguization > length:
        raise InputError(
            f"Sparsity S_x = {sparsity} and ambiguization S_ns = {ambiguization} do not fit a "
            f"template of length m = {length}. Choose S_x >= 1, S_ns >= 0 and S_x + S_ns <= m."
        )


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """Mark the `count` largest entries along the last axis."""
    marked = np.zeros(values.shape, dtype=bool)
    if count:
        np.put_along_axis(marked, np.argpartition(values, -count)[..., -count:], True, axis=-1)
    return marked


def ternarise(projected: np.ndarray, sparsity: int) -> np.ndarray:
    """Keep the signs of the `sparsity` largest magnitudes of each row, as int8."""
    signs = 1 - 2 * (projected < 0).astype(np.int8)
    return signs * largest(np.abs(projected), sparsity)


def ambiguize(codes: np.ndarray, count: int, noise: np.ndarray) -> np.ndarray:
    """Fill the `count` empty positions where |noise| is largest with the noise's signs."""
    return codes + ternarise(np.where(codes == 0, noise + np.copysign(1, noise), 0), count)


@dataclass(frozen=True, eq=False)
class Scheme:
    """The public parameters of STCA."""

    projection: np.ndarray  # AW, (m, n)
    sparsity: int  # S_x
    ambiguization: int = 0  # S_ns
    centre: np.ndarray | float = 0.0  # subtracted before the projection

    def __post_init__(self) -> None:
        check_budget(self.sparsity, self.ambiguization, self.length)

    @property
    def length(self) -> int:
        return self.projection.shape[0]

    @property
    def dimension(self) -> int:
        return self.projection.shape[1]

    @property
    def noise_rate(self) -> float:
        """The chance ρ that an empty position of the clean code is filled."""
        return self.ambiguization / max(self.length - self.sparsity, 1)

    def project(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.centre) @ self.projection.T

    def thresholds(self, vectors: np.ndarray) -> np.ndarray:
        """The magnitude, (N, 1), that divides each vector's kept entries from the others."""
        ranked = np.sort(np.abs(self.project(vectors)))[:, ::-1]
        return ranked[:, self.sparsity - 1 : self.sparsity + 1].mean(axis=1, keepdims=True)

    def code(self, vectors: np.ndarray) -> np.ndarray:
        """Clean codes u, (N, m)."""
        return ternarise(self.project(vectors), self.sparsity)

    def protect(self, vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Templates u_a, (N, m), with fresh noise."""
        codes = self.code(vectors)
        if not self.ambiguization:
            return codes
        return ambiguize(codes, self.ambiguization, rng.random(codes.shape, np.float32) - 0.5)
