"""Classic scramblers and voice disguises. All are weak, which makes them controls for attackers."""

from dataclasses import dataclass

import numpy as np

from leakbench.errors import InputError
from leakbench.speech.effects import change_speed, change_tempo, mirror


def _check_range(scheme: "Speed | Pitch", least: float, most: float) -> None:
    if not least <= scheme.low <= scheme.high <= most:
        raise InputError(
            f"{type(scheme).__name__} has low {scheme.low} and high {scheme.high}. "
            f"Choose {least} ≤ low ≤ high ≤ {most}."
        )


@dataclass(frozen=True)
class SpectralInversion:
    """Turns the spectrum upside down: each frequency f becomes 8 kHz − f."""

    NAME = "spectral-inversion"

    def protect(self, waveform: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return mirror(waveform)

    def restore(self, protected: np.ndarray) -> np.ndarray:
        return mirror(protected)


@dataclass(frozen=True)
class TimeReversal:
    """Plays the recording backwards."""

    NAME = "time-reversal"

    def protect(self, waveform: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return waveform[::-1].astype(np.float32)


@dataclass(frozen=True)
class Speed:
    """Plays each utterance faster and higher, or slower and lower, by a secret factor."""

    NAME = "speed"

    low: float = 0.8
    high: float = 1.25

    def __post_init__(self) -> None:
        _check_range(self, 0.25, 4)

    def protect(self, waveform: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return change_speed(waveform, self.low * (self.high / self.low) ** rng.random())


@dataclass(frozen=True)
class Pitch:
    """Moves each utterance's pitch and formants by a secret number of semitones."""

    NAME = "pitch"

    low: float = -4.0
    high: float = 4.0

    def __post_init__(self) -> None:
        _check_range(self, -24, 24)

    def protect(self, waveform: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        factor = 2 ** (rng.uniform(self.low, self.high) / 12)
        shifted = change_speed(change_tempo(waveform, 1 / factor), factor)[: len(waveform)]
        return np.pad(shifted, (0, len(waveform) - len(shifted)))
