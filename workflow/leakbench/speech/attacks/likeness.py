"""Which frequencies of a protected recording rise and fall with which of the plain one."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from leakbench.speech.attacks.spectra import MEL_WEIGHTS

UNRELATED = 0.03  # the agreement that different recordings stay under


def _detail(spectra: Tensor) -> np.ndarray:
    """Harmonics and sharp peaks, with each bin's course over time scaled to unit length."""
    detail = spectra.numpy() - uniform_filter1d(spectra.numpy(), 15, axis=1)
    detail -= detail.mean(0)
    return detail / (np.linalg.norm(detail, axis=0) + 1e-3)


def correlations(plain: Tensor, protected: Tensor) -> np.ndarray:
    """(plain bins, protected bins), from aligned (frames, BINS) log spectra."""
    return _detail(plain).T @ _detail(protected)


def beyond_chance(correlations: np.ndarray, frames: int) -> np.ndarray:
    """Squared, and less what the best of a row reaches by chance."""
    return np.maximum(np.maximum(correlations, 0) ** 2 - 16 / frames, 0)


def agreement(plain: Tensor, protected: Tensor) -> float:
    """The share of the plain detail that is found at some frequency, from 0 to 1."""
    return float(beyond_chance(correlations(plain, protected).max(1), len(plain)) @ MEL_WEIGHTS)
