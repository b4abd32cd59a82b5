"""A simple disguise of speech: what it is, how to undo it, and how to read it off a pair."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.signal import resample

from leakbench.speech.attacks.likeness import UNRELATED, beyond_chance, correlations
from leakbench.speech.attacks.spectra import BIN_HERTZ, BINS, HERTZ, MEL_WEIGHTS, log_spectra
from leakbench.speech.attacks.timing import find_timing
from leakbench.speech.effects import NYQUIST, change_speed, change_tempo, mirror, shift_frequencies

_FINE = 8  # steps of frequency in a bin
_SCALES = np.exp(np.arange(-185, 186) * 0.004)  # a little over an octave either way
_SAME = 0.015  # relative: rates or frequencies this close are taken as equal


@dataclass(frozen=True)
class Disguise:
    """Frequency f became scale × f + shift, and was then mirrored. `rate` is the gain in tempo."""

    reversed: bool = False
    mirrored: bool = False
    scale: float = 1.0
    shift: float = 0.0
    rate: float = 1.0

    def undo(self, signal: np.ndarray) -> np.ndarray:
        signal = signal[::-1] if self.reversed else signal
        signal = shift_frequencies(mirror(signal) if self.mirrored else signal, -self.shift)
        tempo = self.scale / self.rate
        signal = change_speed(signal, 1 / self.scale)
        return change_tempo(signal, tempo) if abs(tempo - 1) > _SAME else signal

    def moved(self, hertz: np.ndarray) -> np.ndarray:
        hertz = self.scale * hertz + self.shift
        return NYQUIST - hertz if self.mirrored else hertz

    def distance(self, other: "Disguise") -> float:
        """About the relative difference of the frequencies; 1 at most."""
        hertz = np.array([500, 2000])
        apart = np.abs(self.moved(hertz) - other.moved(hertz)) / hertz
        return 1.0 if self.reversed != other.reversed else min(float(apart.mean()), 1.0)

    def resembles(self, other: "Disguise") -> bool:
        return self.distance(other) < _SAME

    def __str__(self) -> str:
        is_speed = abs(self.scale / self.rate - 1) <= _SAME
        parts = {
            "time reversal": self.reversed,
            "spectral inversion": self.mirrored,
            f"a shift of {self.shift:.0f} Hz": self.shift,
            f"{'speed' if is_speed else 'pitch'} × {self.scale:.2f}": self.scale != 1,
            f"tempo × {self.rate:.2f}": not is_speed and self.rate != 1,
        }
        return ", ".join(name for name, applies in parts.items() if applies) or "nothing"


@cache
def _lines() -> tuple[list[tuple[bool, float, float]], np.ndarray]:
    """Maps of frequency, the identity first, and the fine step to which each takes each bin."""
    maps = [(1.0, 0.0), *((scale, 0.0) for scale in _SCALES.tolist())]
    maps += [(scale, NYQUIST * (1 - scale)) for scale in _SCALES.tolist()]  # scaled while mirrored
    maps += [(1.0, float(shift)) for shift in range(-2000, 6000, 10)]
    lines = [(mirrored, *line) for mirrored in (False, True) for line in maps]
    hertz = np.array([Disguise(False, *line).moved(HERTZ) for line in lines])
    steps = np.where((hertz < 0) | (hertz > NYQUIST), -1, np.rint(hertz / BIN_HERTZ * _FINE))
    return lines, steps.astype(np.int32)


def _fit(plain: np.ndarray, protected: np.ndarray, backwards: bool) -> tuple[float, Disguise]:
    """How clearly the two are aligned in this direction (positive if they are), and the map."""
    timing = find_timing(plain, protected)
    frames, centres = timing.shared(len(plain), len(protected))
    if len(frames) < 30:
        return -1.0, Disguise()
    likeness = correlations(log_spectra(plain, centres), log_spectra(protected)[frames])
    likeness = beyond_chance(resample(likeness, BINS * _FINE, axis=1), len(frames))
    likeness[:, -1] = 0
    lines, steps = _lines()
    scores = likeness[np.arange(BINS), steps] @ MEL_WEIGHTS
    best, attainable = int(scores.argmax()), likeness.max(1) @ MEL_WEIGHTS
    # A map that explains only part, such as one of several shuffled bands, would drop the rest.
    is_clear = scores[best] > max(0.6 * attainable, 1.2 * scores[0], 0.005)
    mirrored, scale, shift = lines[best if is_clear else 0]
    rate = 1.0 if abs(timing.rate - 1) < _SAME / 3 else timing.rate
    if abs(scale / rate - 1) < _SAME / 2:  # the lengths give a speed more exactly
        scale = rate
    evidence = max(timing.match, 0) + max(attainable - UNRELATED, 0)
    return float(evidence), Disguise(backwards, mirrored, scale, shift * (abs(shift) > 1), rate)


def measure(plain: np.ndarray, protected: np.ndarray) -> Disguise | None:
    """The disguise of a clip, or None if the two cannot be aligned."""
    fits = _fit(plain, protected, False), _fit(plain, protected[::-1], True)
    evidence, disguise = max(fits, key=lambda fit: fit[0])
    return disguise if evidence > 0 else None
