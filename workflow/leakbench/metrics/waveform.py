"""How close a recovered waveform is to the recording, up to polarity, level and offset."""

from dataclasses import dataclass

import numpy as np

_PCM_STEP = 2.0**-15
_MOST_DECIBELS = 150.0  # float32 rounding


@dataclass(frozen=True)
class Fidelity:
    snr: float  # dB
    exact: bool  # every sample rounds to the recording's 16-bit value
    same_polarity: bool


def fidelity(recording: np.ndarray, recovered: np.ndarray) -> Fidelity:
    """Compare the samples that both have."""
    length = min(len(recording), len(recovered))
    truth, guess = (x[:length] - x[:length].mean(dtype=np.float64) for x in (recording, recovered))
    gain = (truth @ guess) / max(guess @ guess, 1e-300)
    error = truth - gain * guess
    ratio = (error @ error) / (truth @ truth) if truth.any() else 1.0
    snr = -10 * np.log10(max(ratio, 10 ** (-_MOST_DECIBELS / 10)))
    return Fidelity(
        float(snr), bool(gain != 0 and np.abs(error).max() < _PCM_STEP / 2), bool(gain > 0)
    )
