"""The McAdams-coefficient anonymiser, as a worked example of a scheme.

It moves the formants by raising the angle of each linear-prediction pole to a power (Patino,
Tomashenko, Todisco, Nautsch and Evans, "Speaker anonymisation using the McAdams coefficient").
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import get_window, lfilter

FRAME, HOP = 320, 160


def predictors(frames: np.ndarray, order: int) -> np.ndarray:
    """(frames, order + 1) inverse filters, by the autocorrelation method."""
    lags = np.fft.irfft(np.abs(np.fft.rfft(frames, 2 * FRAME)) ** 2)[:, : order + 1]
    lags[:, 0] = lags[:, 0] * (1 + 1e-9) + 1e-20
    toeplitz = lags[:, np.abs(np.subtract.outer(range(order), range(order)))]
    weights = np.linalg.solve(toeplitz, -lags[:, 1:, None])[..., 0]
    return np.column_stack([np.ones(len(frames)), weights])


def move_poles(filters: np.ndarray, coefficient: float) -> np.ndarray:
    order = filters.shape[1] - 1
    companion = np.tile(np.eye(order, k=-1), (len(filters), 1, 1))
    companion[:, 0] = -filters[:, 1:]
    poles = np.linalg.eigvals(companion)
    angles = np.sign(poles.imag) * np.minimum(np.abs(np.angle(poles)) ** coefficient, np.pi)
    poles = np.where(poles.imag == 0, poles, np.abs(poles) * np.exp(1j * angles))
    moved = np.eye(1, order + 1, dtype=complex).repeat(len(filters), 0)
    for pole in poles.T:
        moved[:, 1:] -= pole[:, None] * moved[:, :-1]
    return moved.real


@dataclass(frozen=True)
class McAdams:
    """Each utterance gets a coefficient drawn between `low` and `high`; 1 changes nothing."""

    low: float = 0.5
    high: float = 0.9
    order: int = 20

    def protect(self, waveform: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        window = np.sqrt(get_window("hann", FRAME))
        padded = np.pad(waveform.astype(np.float64), (HOP, FRAME))
        frames = sliding_window_view(padded, FRAME)[::HOP] * window
        filters = predictors(frames, self.order)
        moved = move_poles(filters, rng.uniform(self.low, self.high))
        result = np.zeros(len(padded))
        for index, frame in enumerate(frames):
            result[index * HOP : index * HOP + FRAME] += window * lfilter(
                filters[index], moved[index], frame
            )
        result = result[HOP : HOP + len(waveform)]
        return (result * np.abs(waveform).max() / max(np.abs(result).max(), 1e-12)).astype(
            np.float32
        )
