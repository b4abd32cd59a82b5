"""The passes between products, compiled. As tensor operations they take three times as long.

numba has no bfloat16, so these read and write its bits: the upper half of a float32. They share a
file because numba's cache does not notice a change in another.
"""

import numpy as np
import torch
from numba import njit
from numpy import float32
from torch import Tensor

ZERO = 128  # the byte that stands for 0
GAIN = 8  # of the mix of channels, which is otherwise orthogonal
_compile = njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract", "reassoc"})


def _bits(values: Tensor) -> np.ndarray:
    return values.view(torch.uint16).numpy()


@_compile
def _widen(bits: np.uint16) -> float32:
    return np.uint32(bits << 16).view(float32)


@_compile
def _narrow(value: float32) -> np.uint16:
    return np.uint16((float32(value).view(np.uint32) + 0x8000) >> 16)


@njit(inline="always")
def _mix(source: np.ndarray, target: np.ndarray) -> None:
    """A 4 × 4 Hadamard matrix across the quarters. Three such passes mix 64 channels."""
    n = len(source) // 4
    first, second, third, fourth = source[:n], source[n:], source[2 * n :], source[3 * n :]
    for i in range(n):
        a, b, c, d = first[i], second[i], third[i], fourth[i]
        target[4 * i], target[4 * i + 1] = (c + d) - (a - b), (c + d) + (a - b)
        target[4 * i + 2], target[4 * i + 3] = (a + b) - (c - d), (a + b) + (c - d)


@_compile
def _round(frames: np.ndarray, stride: int, codes: np.ndarray, steps: np.ndarray) -> None:
    _, size, channels = codes.shape
    recent, peaks = np.empty((size, channels), float32), np.empty(size, np.int32)
    spare = np.empty(channels, float32)
    for time in range(len(frames)):
        frame, mixed = frames[time], recent[time % size]
        for c in range(channels):
            spare[c] = _widen(frame[c])
        _mix(spare, mixed)
        _mix(mixed, spare)
        _mix(spare, mixed)
        bits, peak = mixed.view(np.int32), np.int32(0)
        for c in range(channels):  # magnitudes are ordered as their bits, whose maximum vectorises
            peak = max(peak, np.int32(bits[c] & 0x7FFFFFFF))
        peaks[time % size] = peak
        window, offset = divmod(time + 1 - size, stride)
        if window < 0 or offset:
            continue
        steps[window] = peaks.view(float32).max() / 127 + 1e-30
        scale = float32(1) / steps[window]
        for place in range(size):
            values, row = recent[(time + 1 + place) % size], codes[window, place]
            for c in range(channels):
                row[c] = np.int32(values[c] * scale + float32(ZERO + 0.5))


def to_bytes(frames: Tensor, size: int, stride: int, multiple: int = 1) -> tuple[Tensor, Tensor]:
    """Mix the channels of (T, C) frames, and round each window with a step of its own.

    Returns (windows, size × C) bytes and their steps. The bytes are padded to a `multiple` of
    rows, with rows that mean nothing. 4 must divide C.
    """
    windows = (len(frames) - size) // stride + 1
    codes = torch.empty(windows + -windows % multiple, size, frames.shape[1], dtype=torch.uint8)
    steps = torch.empty(windows, dtype=torch.float32)
    _round(_bits(frames.bfloat16().contiguous()), stride, codes.numpy(), steps.numpy())
    return codes.flatten(1), steps


@_compile
def _rescale(sums: np.ndarray, steps: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(out)):
        source, target, step = sums[index], out[index], steps[index]
        for c in range(len(target)):
            target[c] = _narrow(source[c] * step + bias[c])


def rescale(sums: Tensor, steps: Tensor, bias: Tensor, out: Tensor) -> None:
    """Write each row's sums × step + bias into the bfloat16 `out`."""
    _rescale(sums.numpy(), steps.numpy(), bias.numpy(), _bits(out))


@_compile
def _exp(value: float32) -> float32:
    """For values up to 0, within 1e-4: a cubic for the mantissa, and the exponent set directly."""
    power = max(value * float32(1.442695), float32(-60))
    whole = np.floor(power)
    x = power - whole
    mantissa = float32(1) + x * (
        float32(0.695117) + x * (float32(0.227645) + x * float32(0.077067))
    )
    return mantissa * np.int32((np.int32(whole) + 127) << 23).view(float32)


@_compile
def _ordered(bits: np.int16) -> np.int16:
    """Turns bits into integers that are ordered as the values are, and back."""
    return np.int16(bits ^ ((bits >> 15) & 0x7FFF))


@_compile
def _softmax(rows: np.ndarray) -> None:
    weights = np.empty(rows.shape[1], float32)
    for index in range(len(rows)):
        row, highest, total = rows[index], np.int16(-(2**15)), float32(0)
        for i in range(len(row)):
            highest = max(highest, _ordered(np.int16(row[i])))
        top = _widen(np.uint16(_ordered(highest)))
        for i in range(len(row)):
            weights[i] = weight = _exp(_widen(row[i]) - top)
            total += weight
        scale = float32(1) / total
        for i in range(len(row)):
            row[i] = _narrow(weights[i] * scale)


def softmax_in_place(scores: Tensor) -> Tensor:
    """Over the last dimension of contiguous bfloat16 scores."""
    _softmax(_bits(scores.view(-1, scores.shape[-1])))
    return scores
