"""PCM samples are integers, so the hops of a class lie on a rotated cubic lattice."""

import numpy as np

from leakbench.speech.attacks.procrustes import polar
from leakbench.speech.attacks.recovery.excerpts import energy

_ROUNDS = 150
_MOST_POOL = 600
_ROUNDING = 2e-13  # the share of its energy that float32 leaves in a hop, with room to spare


def lattice_axes(hops: np.ndarray) -> np.ndarray | None:
    """(N, S, S) rotations that put (N, P, S) hops on the grid, or None if there is no grid.

    The order and signs of each rotation's columns are arbitrary.
    """
    n_keys, count, size = hops.shape
    power = energy(hops)
    zero = 4e-6**2 * power.max()  # well under one step of 16-bit audio at any level
    quiet = np.take_along_axis(hops, np.argsort(power)[..., None], 1)
    axes, todo = np.empty((n_keys, size, size)), np.arange(n_keys)
    for growth in (1, 3, 9):
        pool = min(growth * (8 + size * size), _MOST_POOL, count - 1)
        # Differences cancel the offset that the client's normalisation adds.
        vectors = np.stack([_differences(quiet[r], pool, zero) for r in todo])
        rounding = _ROUNDING * (energy(vectors) + energy(quiet[todo, :1]))
        found, cubic = _fit_axes(_sieve(vectors, rounding, zero), zero)
        axes[todo[cubic]] = found[cubic]
        todo = todo[~cubic]
        if not len(todo):
            return axes
        if pool in (_MOST_POOL, count - 1) or (growth > 1 and len(todo) == n_keys > 2):
            break
    return None


def _differences(quiet: np.ndarray, pool: int, zero: float) -> np.ndarray:
    """(pool, S) steps from the quietest hop to the next ones, padded with zeros."""
    steps = quiet[1:] - quiet[0]
    # Near-silence repeats a few points, which need not span the lattice.
    steps = steps[energy(np.diff(quiet, axis=0)) > zero][:pool]
    return np.concatenate([steps, np.zeros((pool - len(steps), quiet.shape[1]))])


def _sieve(vectors: np.ndarray, rounding: np.ndarray, zero: float) -> list[np.ndarray]:
    """Shorten (N, P, S) vectors by multiples of shorter ones. Returns every stage, shortest first.

    No step changes the lattice that they generate. Vectors that vanish, or sink into the (N, P)
    rounding errors that they have gathered, become zero and move to the end.
    """
    size, classes = vectors.shape[2], np.arange(len(vectors))[:, None]
    stages = []
    for _ in range(_ROUNDS):
        power = energy(vectors)
        power[power < zero + rounding] = np.inf
        order = np.argsort(power)[:, : max(np.isfinite(power).sum(1).max(), size)]
        power, rounding = power[classes, order], rounding[classes, order]
        vectors = vectors[classes, order] * np.isfinite(power)[..., None]
        stages.append(vectors)
        inner = vectors @ vectors.mT
        ratio = inner / power[:, None]
        multiple = np.rint(0.999 * ratio)  # a tie shortens nothing, and could cycle
        gain = multiple * inner * 2 - np.square(multiple) * np.minimum(power, 1e300)[:, None]
        gain *= np.tri(len(order[0]), k=-1)
        partner = gain.argmax(2)[..., None]
        step = np.take_along_axis(multiple, partner, 2) * (np.take_along_axis(gain, partner, 2) > 0)
        if not step.any():
            break
        vectors = vectors - step * vectors[classes, partner[..., 0]]
        rounding = rounding + np.square(step[..., 0]) * rounding[classes, partner[..., 0]]
    return stages[::-1]


def _fit_axes(stages: list[np.ndarray], zero: float) -> tuple[np.ndarray, np.ndarray]:
    """The (N, S, S) axes that the sieve ended on, and for which classes they form a cube.

    Sieving multiplies rounding errors, so the fit is refined on ever earlier, longer vectors.
    """
    size = stages[0].shape[2]
    basis = stages[0][:, :size]
    step = np.sqrt(np.maximum(energy(basis).mean(1), zero))[:, None, None]
    cubic = np.abs(basis @ basis.mT / step**2 - np.eye(size)).max((1, 2)) < 0.2
    axes = polar(basis)
    if not cubic.any():
        return axes, cubic
    for vectors in [*stages[:-1:2], stages[-1]]:
        integers = np.rint(vectors @ axes.mT / step)
        axes = polar(integers.mT @ vectors)
        fitted = integers @ axes
        scale = (fitted * vectors).sum((1, 2)) / np.maximum(energy(fitted).sum(1), 1)
        step = np.maximum(scale, np.sqrt(zero))[:, None, None]
    return axes.mT, cubic & (np.abs(vectors / step - fitted).max((1, 2)) < 0.05)
