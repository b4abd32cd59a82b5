"""Closed forms for i.i.d. Gaussian data under a square orthonormal projection."""

import numpy as np
from scipy.special import entr, ndtri


def rate(sparsity: int, length: int) -> float:
    """Bits per component of a clean code: h(p) + p, with p = S_x / m."""
    p = sparsity / length
    return float((entr(p) + entr(1 - p)) / np.log(2) + p)


def shannon_bound(bits: np.ndarray | float) -> np.ndarray:
    """The least NMSE of any decoder, at a total rate in bits per source component."""
    return 2.0 ** (-2 * np.asarray(bits))


def linear_distortion(
    sparsity: int, ambiguization: int, length: int, templates: int = 1, same_projection: bool = True
) -> float:
    """NMSE of the best linear decoder, given templates of one exact source.

    Templates under the same projection are intersected first. This is not a bound: other
    decoders do better.
    """
    p, rho = sparsity / length, ambiguization / max(length - sparsity, 1)
    c = 2 * np.exp(-(ndtri(1 - p / 2) ** 2) / 2) / np.sqrt(2 * np.pi)
    if same_projection:
        return float(1 - c**2 / (p + 2 * (1 - p) * (rho / 2) ** templates))
    q = p + (1 - p) * rho
    return float(1 / (1 + templates * c**2 / (q - c**2)))
