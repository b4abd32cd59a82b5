"""Rounding frames to bytes, in one compiled pass. As tensor operations it takes four times as long.

A few channels of a speech model are a hundred times larger than the rest, and would leave the
others no bits. An orthogonal mix of the channels spreads them out first. Each window then gets a
step of its own, so nothing is clipped and no calibration data is needed.
"""

import numpy as np
import torch
from numba import njit
from torch import Tensor

ZERO = 128  # the byte that stands for 0
GAIN = 8  # of the mix, which is otherwise orthogonal


@njit(inline="always")
def _mix(source: np.ndarray, target: np.ndarray) -> None:
    """A 4 × 4 Hadamard matrix across the quarters. Three such passes mix 64 channels."""
    n = len(source) // 4
    first, second, third, fourth = source[:n], source[n:], source[2 * n :], source[3 * n :]
    for i in range(n):
        a, b, c, d = first[i], second[i], third[i], fourth[i]
        target[4 * i], target[4 * i + 1] = (c + d) - (a - b), (c + d) + (a - b)
        target[4 * i + 2], target[4 * i + 3] = (a + b) - (c - d), (a + b) + (c - d)


@njit(nogil=True, cache=True, error_model="numpy")
def _round(frames: np.ndarray, stride: int, codes: np.ndarray, steps: np.ndarray) -> None:
    """`frames` and `steps` hold the bits of bfloat16 values: the upper halves of float32 ones."""
    _, size, channels = codes.shape
    recent, peaks = np.empty((size, channels), np.float32), np.empty(size, np.int32)
    spare = np.empty(channels, np.float32)
    for time in range(len(frames)):
        frame, mixed, wide = frames[time], recent[time % size], spare.view(np.uint32)
        for c in range(channels):
            wide[c] = frame[c] << 16
        _mix(spare, mixed)
        _mix(mixed, spare)
        _mix(spare, mixed)
        bits, peak = mixed.view(np.int32), np.int32(0)
        for c in range(channels):  # magnitudes are ordered as their bits are
            peak = max(peak, np.int32(bits[c] & 0x7FFFFFFF))
        peaks[time % size] = peak
        window, offset = divmod(time + 1 - size, stride)
        if window < 0 or offset:
            continue
        step = np.float32(peaks.view(np.float32).max() / 127 + 1e-30)
        steps[window] = (step.view(np.uint32) + 0xFFFF) >> 16  # rounded up
        scale = np.float32(1) / np.uint32(steps[window] << 16).view(np.float32)
        for place in range(size):
            values, row = recent[(time + 1 + place) % size], codes[window, place]
            for c in range(channels):
                row[c] = np.int32(values[c] * scale + np.float32(ZERO + 0.5))


def to_bytes(frames: Tensor, size: int, stride: int, multiple: int = 1) -> tuple[Tensor, Tensor]:
    """(T, C) frames to (windows, size × C) bytes and (windows, 1) steps. 4 must divide C.

    The bytes are padded to a `multiple` of rows, with rows that mean nothing.
    """
    windows = (len(frames) - size) // stride + 1
    codes = torch.empty(windows + -windows % multiple, size, frames.shape[1], dtype=torch.uint8)
    steps = torch.empty(windows, dtype=torch.bfloat16)
    bits = frames.bfloat16().contiguous().view(torch.uint16)
    _round(bits.numpy(), stride, codes.numpy(), steps.view(torch.uint16).numpy())
    return codes.flatten(1), steps[:, None]
