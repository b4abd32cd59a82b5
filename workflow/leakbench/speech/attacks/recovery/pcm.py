"""The last steps on a decrypted waveform: back onto the PCM grid, and the right way up."""

import numpy as np

from leakbench.speech.attacks.recovery.excerpts import FRAME, ORDER, energy, spread
from leakbench.speech.attacks.recovery.prediction import predict

_CHUNK = 1 << 16
_TOLERANCE = 0.1  # of a step


def snap(waveform: np.ndarray, padding: int) -> np.ndarray | None:
    """The waveform as 16-bit levels, or None unless all but the last `padding` lie on one grid.

    A normalised recording comes back at its original level, with its mean within half a step of 0.
    """
    whole = waveform[: len(waveform) - padding]
    values = np.sort(whole[spread(len(whole), 8192)]).astype(np.float64)
    gaps = np.diff(values)
    apart = gaps[gaps > 4e-6 * max(whole.max(), -whole.min())]
    if not len(apart):  # silence, pooled with recordings that have sound
        return None if whole.any() else waveform
    step = np.median(apart[apart < 1.5 * apart.min()])
    counts = np.rint(gaps / step)
    step = gaps[counts < 20].sum() / counts[counts < 20].sum()
    levels = np.concatenate([[0], np.rint(gaps / step).cumsum()])
    step, origin = np.polyfit(levels, values, 1)
    offset = origin / step - np.rint(origin / step)
    power = np.log2(step)
    untouched = abs(power - np.rint(power)) < 1e-5 and abs(offset) < 0.01
    unit = 2.0 ** (np.rint(power) if untouched else -15)
    result = np.empty_like(waveform)
    for start in range(0, len(waveform), _CHUNK):
        scaled = waveform[start : start + _CHUNK].astype(np.float64) / step - offset
        rounded = np.rint(scaled)
        if np.abs(scaled - rounded)[: max(len(whole) - start, 0)].max(initial=0) > _TOLERANCE:
            return None
        result[start : start + _CHUNK] = rounded * unit
    return result


def upright(waveform: np.ndarray) -> float:
    """Evidence that the polarity is right: glottal pulses skew the prediction residual."""
    width = FRAME + ORDER
    frames = waveform[: len(waveform) // width * width].reshape(-1, width)
    if not len(frames):
        return 0.0
    frames = frames[spread(len(frames), 400)].astype(np.float64)
    loud = frames[np.argsort(-energy(frames), kind="stable")[:60]]
    residual = predict(loud, FRAME).residual
    return float((residual * residual * residual).sum())
