"""Changes of a waveform's speed, tempo and frequencies. All take and give float32 at 16 kHz."""

import numpy as np
import soxr
from scipy.signal import firwin, oaconvolve

from leakbench.audio import SAMPLE_RATE

NYQUIST = SAMPLE_RATE / 2
_HOP, _SLACK = 256, 128  # of overlap-add; the slack either way spans a low voice's period
_TAPS, _PIECE = 801, 2**20


def mirror(signal: np.ndarray) -> np.ndarray:
    """Turn each frequency f into 8 kHz − f."""
    mirrored = signal.astype(np.float32)
    mirrored[1::2] *= -1
    return mirrored


def change_speed(signal: np.ndarray, factor: float) -> np.ndarray:
    """Play it `factor` times as fast, and as high."""
    signal = np.ascontiguousarray(signal, np.float32)
    return signal if factor == 1 else soxr.resample(signal, SAMPLE_RATE * factor, SAMPLE_RATE)


def change_tempo(signal: np.ndarray, factor: float) -> np.ndarray:
    """Play it `factor` times as fast at the same pitch, by waveform-similarity overlap-add."""
    if factor == 1:
        return signal
    length, size = round(len(signal) / factor), 2 * _HOP
    padded = np.pad(signal, (_HOP + _SLACK, round((2 + factor) * size)))
    window = np.hanning(size + 1)[:-1].astype(np.float32)
    result, follows = np.zeros(length + 2 * size, np.float32), _SLACK
    for start in range(0, length + _HOP, _HOP):
        first = round(start * factor)
        near = padded[first : first + size + 2 * _SLACK]
        energy = np.cumsum(np.square(np.append(0, near), dtype=float))
        likeness = np.correlate(near, padded[follows : follows + size])
        chosen = first + int(np.argmax(likeness / np.sqrt(energy[size:] - energy[:-size] + 1e-12)))
        result[start : start + size] += window * padded[chosen : chosen + size]
        follows = chosen + _HOP
    return result[_HOP : _HOP + length]


def shift_frequencies(signal: np.ndarray, hertz: float) -> np.ndarray:
    """Add `hertz` to each frequency, and drop those that leave the band."""
    if hertz == 0:
        return signal
    turn, half = 2j * np.pi / SAMPLE_RATE, _TAPS // 2
    band = firwin(_TAPS, max(NYQUIST - abs(hertz), 100) / 2, fs=SAMPLE_RATE)
    band = 2 * band * np.exp(turn * (NYQUIST - hertz) / 2 * np.arange(-half, half + 1))
    padded, result = np.pad(signal, half), np.empty(len(signal), np.float32)
    for start in range(0, len(signal), _PIECE):
        analytic = oaconvolve(padded[start : start + _PIECE + 2 * half], band, "valid")
        carrier = np.exp(turn * hertz * (start + np.arange(len(analytic))))
        result[start : start + _PIECE] = (analytic * carrier).real
    return result
