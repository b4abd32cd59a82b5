"""Frame-wise linear prediction: how much a candidate waveform behaves like speech."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from leakbench.speech.attacks.recovery.excerpts import ORDER, turn


@dataclass(frozen=True, eq=False)
class Prediction:
    filters: np.ndarray  # (F, ORDER + 1), oldest sample first, scaled to unit residual variance
    residual: np.ndarray  # (F, T)

    @property
    def cost(self) -> float:
        """The mean log variance of the prediction error."""
        return float(-2 * np.log(self.filters[:, -1]).mean())

    def rhythm(self, period: int) -> float:
        """How much of the error returns every `period` samples. Chance stays below 1.

        Speech knows nothing of the block grid, so the error's variance and short correlations
        are the same at every phase. A wrong rotation makes them differ, a little at many phases
        or a lot at a few.
        """
        error = np.clip(self.residual, -1.5, 1.5).astype(np.float32).ravel()
        error /= error.std() + 1e-30
        products = [(error * np.roll(error, lag)).reshape(-1, period).mean(0) for lag in range(6)]
        scores = (products - np.mean(products, 1, keepdims=True)) ** 2 * (len(error) // period)
        return float(max(scores.mean() / (1.4 + 5 / np.sqrt(scores.size)), scores.max() / 30))


def predict(samples: np.ndarray, length: int) -> Prediction:
    """Predict the last `length` samples of each of (F, T) frames from the ORDER before each."""
    lagged = np.ascontiguousarray(sliding_window_view(samples[:, -length - ORDER :], length, 1))
    covariance = lagged @ lagged.mT / length
    ridge = 1e-9 * np.trace(covariance, axis1=1, axis2=2) + 1e-100
    identity = np.eye(ORDER + 1)
    filters = np.linalg.solve(covariance + ridge[:, None, None] * identity, identity[-1])
    filters /= np.sqrt(filters[:, -1:])
    return Prediction(filters, (filters[:, None] @ lagged)[:, 0])


def predict_hops(hops: np.ndarray, rotations: np.ndarray, length: int) -> Prediction:
    """Predict the last `length` hops of (F, W, S) frames, once they are rotated."""
    return predict(turn(hops, rotations).reshape(len(hops), -1), length * hops.shape[2])
