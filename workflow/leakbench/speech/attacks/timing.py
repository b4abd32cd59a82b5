"""Which moment of a plain recording each moment of its protected copy holds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import uniform_filter1d

from leakbench.audio import SAMPLE_RATE
from leakbench.speech.attacks.spectra import HOP, log_spectra

CLIP = 20 * SAMPLE_RATE
_RATES = np.exp(np.arange(-60, 61) * 0.005)  # around the ratio of the lengths
_SYLLABLE = 31  # frames; slower changes of loudness match too easily
_PLAINER = 0.02  # how much better another rate must fit than an obvious one


@dataclass(frozen=True)
class Timing:
    """Protected sample n holds plain sample (n − delay) × rate."""

    rate: float
    delay: float
    match: float  # the correlation of the loudness contours, less what chance would reach

    def shared(self, plain: int, protected: int) -> tuple[np.ndarray, np.ndarray]:
        """For these lengths, the protected frames that hold plain speech, and its samples."""
        frames = np.arange(protected // HOP + 1)
        centres = np.rint((frames * HOP - self.delay) * self.rate).astype(int)
        inside = (centres >= 0) & (centres <= plain)
        return frames[inside], centres[inside]


def clips(plain: np.ndarray, protected: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Cut both in proportion into an odd number of clips, of which reversal keeps the middle."""
    count = -(-max(len(plain), len(protected)) // CLIP) | 1
    return zip(np.array_split(plain, count), np.array_split(protected, count), strict=True)


def middle_clip(plain: np.ndarray, protected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pieces = list(clips(plain, protected))
    first, second = pieces[len(pieces) // 2]
    return first.copy(), second.copy()


def _contour(signal: np.ndarray) -> np.ndarray:
    """The loudness of each frame, which most changes of the spectrum leave alone."""
    loudness = (log_spectra(signal) / 2).exp().mean(1).log().numpy()
    loudness = np.maximum(loudness, np.quantile(loudness, 0.9) - 2)
    return loudness - uniform_filter1d(loudness, _SYLLABLE)


def find_timing(plain: np.ndarray, protected: np.ndarray) -> Timing:
    """The best rate and delay for a clip. If none beats chance, the two span the same speech."""
    ratio = float(np.clip(len(plain) / max(len(protected), 1), 0.2, 5))
    source, target = _contour(plain), _contour(protected)
    timing = _best(source, target, np.array([1, ratio]))
    if timing.match + _chance(source, target) < 0.9:
        other = _best(source, target, ratio * _RATES)
        timing = other if other.match > timing.match + _PLAINER else timing
    return timing if timing.match > 0 else Timing(ratio, 0, timing.match)


def _chance(source: np.ndarray, target: np.ndarray) -> float:
    return 0.1 + 9 / np.sqrt(min(len(source), len(target)))


def _best(source: np.ndarray, target: np.ndarray, rates: np.ndarray) -> Timing:
    times = np.outer(rates, np.arange(int(len(source) / rates.min()) + 1))
    stretched = np.interp(times, np.arange(len(source)), source, right=0).astype(np.float32)
    stretched /= np.linalg.norm(stretched, axis=1, keepdims=True) * np.linalg.norm(target) + 1e-9
    size = next_fast_len(stretched.shape[1] + len(target), real=True)
    correlations = irfft(rfft(target, size) * rfft(stretched, size).conj(), size)
    row, lag = np.unravel_index(correlations.argmax(), correlations.shape)
    before, peak, after = correlations[row].take([lag - 1, lag, lag + 1], mode="wrap")
    delay = (
        lag
        - size * (lag >= len(target))
        + (after - before) / (2 * (2 * peak - before - after) + 1e-9)
    )
    return Timing(float(rates[row]), float(delay * HOP), float(peak - _chance(source, target)))
