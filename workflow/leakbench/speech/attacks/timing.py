"""Which moment of a plain recording each moment of its protected copy holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from leakbench.audio import SAMPLE_RATE
from leakbench.speech.attacks.likeness import UNRELATED, agreement
from leakbench.speech.attacks.spectra import HOP, log_spectra

CLIP = 20 * SAMPLE_RATE
_RATES = np.exp(np.arange(-60, 61) * 0.005)  # around the ratio of the lengths
_SYLLABLE = 31  # frames; slower changes of loudness match too easily
_PLAINER = 0.02  # how much better another rate must fit than an obvious one
_EXACT = 0.9  # a correlation that leaves nothing to search for
_STEPS = np.array([0.4, 0, 0.4, 1.2])  # the cost of advancing by 0 to 3 plain frames
_CUT = 4.0  # the cost of skipping any number


@dataclass(frozen=True, eq=False)
class Timing:
    """Protected sample n holds plain sample (n − delay) × rate, unless there is a `path`."""

    rate: float
    delay: float
    match: float  # the correlation of the loudness contours, less what chance would reach
    path: np.ndarray | None = None  # the plain frame of each protected frame

    def plain_samples(self, samples: np.ndarray) -> np.ndarray:
        if self.path is None:
            return (samples - self.delay) * self.rate
        return HOP * np.interp(samples / HOP, np.arange(len(self.path)), self.path)

    def shared(self, plain: int, protected: int) -> tuple[np.ndarray, np.ndarray]:
        """For these lengths, the protected frames that hold plain speech, and its samples."""
        frames = np.arange(protected // HOP + 1)
        centres = np.rint(self.plain_samples(frames * HOP)).astype(int)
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


def _contour(spectra: Tensor) -> np.ndarray:
    """The loudness of each frame, which most changes of the spectrum leave alone."""
    loudness = (spectra / 2).exp().mean(1).log().numpy()
    loudness = np.maximum(loudness, np.quantile(loudness, 0.9) - 2)
    return loudness - uniform_filter1d(loudness, _SYLLABLE)


def find_timing(plain: np.ndarray, protected: np.ndarray) -> Timing:
    """The timing of a clip. If none beats chance, the two are taken to span the same speech."""
    ratio = float(np.clip(len(plain) / max(len(protected), 1), 0.2, 5))
    heard = log_spectra(protected)
    source, target = _contour(log_spectra(plain)), _contour(heard)
    timing = _best(source, target, np.array([1, ratio]))
    if timing.match + _chance(source, target) > _EXACT:
        return timing
    other = _best(source, target, ratio * _RATES)
    timing = other if other.match > timing.match + _PLAINER else timing
    timing = timing if timing.match > 0 else Timing(ratio, 0, timing.match)

    def support(timing: Timing) -> float:
        frames, centres = timing.shared(len(plain), len(protected))
        return agreement(log_spectra(plain, centres), heard[frames]) if len(frames) else 0

    # Warping fits any two contours, so it must be borne out by the spectra.
    path = _warp(source, target)
    rate = np.median(np.diff(path[::_SYLLABLE])) / _SYLLABLE if len(path) > _SYLLABLE else 1
    warped = Timing(float(np.clip(rate, 0.2, 5)), 0, 0, path)
    return warped if support(warped) > max(1.2 * support(timing), UNRELATED) else timing


def _warp(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The source frame of each target frame, by dynamic time warping."""
    source, target = (contour / (contour.std() + 1e-6) for contour in (source, target))
    totals = np.abs(target[:, None] - source)
    for before, row in pairwise(totals):
        arrival = np.minimum.accumulate(before) + _CUT
        for step, cost in enumerate(_STEPS[: len(row)]):
            np.minimum(arrival[step:], before[: len(row) - step] + cost, out=arrival[step:])
        row += arrival
    path, costs = [int(totals[-1].argmin())], np.append(_STEPS, np.full(len(source), _CUT))
    for row in totals[-2::-1]:
        path.append(path[-1] - int(np.argmin(row[path[-1] :: -1] + costs[: path[-1] + 1])))
    return uniform_filter1d(np.array(path[::-1], float), 5, mode="nearest")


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
