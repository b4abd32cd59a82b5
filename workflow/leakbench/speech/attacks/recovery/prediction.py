"""Frame-wise linear prediction: how much a candidate waveform behaves like speech."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from leakbench.speech.attacks.recovery.excerpts import ORDER


@dataclass(frozen=True, eq=False)
class Prediction:
    filters: np.ndarray  # (F, ORDER + 1), oldest sample first, scaled to unit residual variance
    residual: np.ndarray  # (F, T)

    @property
    def cost(self) -> float:
        """The mean log variance of the prediction error."""
        return float(-2 * np.log(self.filters[:, -1]).mean())

    def unevenness(self, period: int) -> tuple[float, float]:
        """How far the worst phase's error stands above the typical one, and what chance allows.

        Speech knows nothing of the block grid, so a wrong rotation shows as an error that
        returns every N × S samples.
        """
        error = np.abs(self.residual).reshape(-1, period)
        phases = error.mean(0)
        return float(phases.max() / np.median(phases) - 1), float(4.5 / np.sqrt(len(error)))


def predict(samples: np.ndarray, length: int) -> Prediction:
    """Predict the last `length` samples of each of (F, T) frames from the ORDER before each."""
    lagged = np.ascontiguousarray(sliding_window_view(samples[:, -length - ORDER :], length, 1))
    covariance = lagged @ lagged.mT / length
    ridge = 1e-9 * np.trace(covariance, axis1=1, axis2=2) + 1e-100
    identity = np.eye(ORDER + 1)
    filters = np.linalg.solve(covariance + ridge[:, None, None] * identity, identity[-1])
    filters /= np.sqrt(filters[:, -1:])
    return Prediction(filters, (filters[:, None] @ lagged)[:, 0])
