"""How close a recovered waveform is to the recording, up to polarity, level and offset."""

from dataclasses import dataclass

import numpy as np

_PCM_STEP = 2.0**-15
_MOST_DECIBELS = 150.0  # float32 rounding
_FRAMING_LOSS = 16  # samples: cutting into blocks drops fewer than a stride from the end


@dataclass(frozen=True)
class Fidelity:
    snr: float  # dB
    exact: bool  # every sample rounds to the recording's 16-bit value
    same_polarity: bool


def fidelity(recording: np.ndarray, recovered: np.ndarray) -> Fidelity:
    """What `recovered` lacks at the end counts as silence, and what it adds is ignored."""
    whole = len(recovered) > len(recording) - _FRAMING_LOSS
    length = min(len(recording), len(recovered)) if whole else len(recording)
    truth, guess = (_centred(x[:length]) for x in (recording, recovered))
    guess = np.pad(guess, (0, length - len(guess)))
    gain = (truth @ guess) / max(guess @ guess, 1e-300)
    error = truth - gain * guess
    ratio = (error @ error) / (truth @ truth) if truth.any() else 1.0
    snr = -10 * np.log10(max(ratio, 10 ** (-_MOST_DECIBELS / 10)))
    exact = whole and gain != 0 and np.abs(error).max() < _PCM_STEP / 2
    return Fidelity(float(snr), bool(exact), bool(gain > 0))


def _centred(samples: np.ndarray) -> np.ndarray:
    return samples - samples.sum(dtype=np.float64) / max(len(samples), 1)
