"""The McAdams-coefficient anonymiser, as a worked example of a scheme.

It moves the formants by raising the angle of each linear-prediction pole to a power (Patino,
Tomashenko, Todisco, Nautsch and Evans, "Speaker anonymisation using the McAdams coefficient").
Attackers call it for every training pair, so its loops are compiled.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

FRAME, HOP = 320, 160
_REAL = 1e-7  # a pole this near the real axis is on it
_compile = njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract", "reassoc"})


@_compile
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@_compile
def _predictor(frame: np.ndarray, order: int) -> np.ndarray:
    """The (order + 1,) inverse filter, by the autocorrelation method and Levinson's recursion."""
    lags = np.array([_dot(frame[lag:], frame) for lag in range(order + 1)])
    error = lags[0] * (1 + 1e-9) + 1e-20
    weights, before = np.zeros(order + 1), np.zeros(order + 1)
    weights[0] = 1
    for size in range(1, order + 1):
        reflection = 0.0
        for index in range(size):
            reflection -= weights[index] * lags[size - index] / error
            before[index] = weights[index]
        for index in range(size):
            weights[size - index] += reflection * before[index]
        error *= 1 - reflection**2
    return weights


@_compile
def _roots(polynomial: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """Aberth's iteration. From the last frame's roots it is far faster than an eigensolver."""
    order = len(guesses)
    # Conjugate guesses would stay conjugate, and never find two real roots.
    guesses = (guesses + 1e-3 * np.arange(order) / order) * np.exp(0.02j)
    x, y = guesses.real.copy(), guesses.imag.copy()
    settled = np.zeros(order, np.bool_)
    for _ in range(200):
        for i in range(order):
            if settled[i]:
                continue
            root, value, slope = complex(x[i], y[i]), 0j, 0j
            for weight in polynomial:
                value, slope = value * root + weight, slope * root + value
            push_x = push_y = 0.0
            for j in range(order):
                dx, dy = root.real - x[j], root.imag - y[j]
                nearness = 1 / (dx * dx + dy * dy + 1e-300)
                push_x, push_y = push_x + dx * nearness, push_y - dy * nearness
            slope -= value * complex(push_x, push_y)
            step = value * slope.conjugate() * (1 / (slope.real**2 + slope.imag**2 + 1e-300))
            x[i], y[i] = x[i] - step.real, y[i] - step.imag
            settled[i] = step.real**2 + step.imag**2 < 1e-16
        if settled.all():
            break
    return x + 1j * y


@_compile
def _moved(poles: np.ndarray, coefficient: float) -> np.ndarray:
    """The polynomial whose complex roots have their angles raised to `coefficient`."""
    polynomial = np.zeros(len(poles) + 1)
    polynomial[0] = 1
    for pole in poles:
        if pole.imag < -_REAL:
            continue
        linear, square = -pole.real, 0.0
        if pole.imag > _REAL:
            square = pole.real**2 + pole.imag**2
            linear = -2 * np.sqrt(square) * np.cos(min(np.angle(pole) ** coefficient, np.pi))
        for index in range(len(poles), 1, -1):
            polynomial[index] += linear * polynomial[index - 1] + square * polynomial[index - 2]
        polynomial[1] += linear
    return polynomial


@_compile
def _filtered(zeros: np.ndarray, poles: np.ndarray, frame: np.ndarray) -> np.ndarray:
    order = len(poles) - 1
    result = np.zeros(order + len(frame))
    for lag in range(order + 1):
        delayed = result[order + lag :]
        for index in range(len(delayed)):
            delayed[index] += zeros[lag] * frame[index]
    for index in range(len(frame)):
        past, total = result[index:], 0.0
        for lag in range(order):
            total += poles[order - lag] * past[lag]
        past[order] -= total
    return result[order:]


@_compile
def _anonymised(padded: np.ndarray, coefficient: float, order: int) -> np.ndarray:
    window = np.sin(np.pi * np.arange(FRAME) / FRAME)
    poles = 0.9 * np.exp(2j * np.pi * np.arange(order) / order)
    result = np.zeros(len(padded))
    for start in range(0, len(padded) - FRAME + 1, HOP):
        frame = padded[start : start + FRAME] * window
        inverse = _predictor(frame, order)
        if inverse[1:].any():
            poles = _roots(inverse, poles)
            frame = _filtered(inverse, _moved(poles, coefficient), frame)
        result[start : start + FRAME] += window * frame
    return result


@dataclass(frozen=True)
class McAdams:
    """Disguises a voice by shifting its resonances, by a secret amount for each utterance.

    The coefficient is drawn between `low` and `high`; 1 changes nothing.
    """

    NAME = "mcadams"

    low: float = 0.5
    high: float = 0.9
    order: int = 20

    def protect(self, waveform: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        padded = np.pad(waveform.astype(np.float64), (HOP, FRAME))
        result = _anonymised(padded, rng.uniform(self.low, self.high), self.order)[HOP:-FRAME]
        return (result * np.abs(waveform).max() / max(np.abs(result).max(), 1e-12)).astype(
            np.float32
        )
