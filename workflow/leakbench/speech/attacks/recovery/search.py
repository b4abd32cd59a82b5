"""The search for the key's matrices, from the cheapest method to the most general."""

from dataclasses import dataclass

import numpy as np

from leakbench.speech.attacks.recovery import descent, order, overlap
from leakbench.speech.attacks.recovery.excerpts import (
    Hopeless,
    by_class,
    context,
    energy,
    spread,
    turn,
)
from leakbench.speech.attacks.recovery.lattice import lattice_axes


@dataclass(frozen=True, eq=False)
class Estimate:
    matrices: np.ndarray  # (N, M, M)
    on_grid: bool  # the axes come from the PCM lattice
    unevenness: float  # of the prediction error over the period, beyond what chance allows
    gain: float  # of linear prediction, in dB
    noise: float  # the share of the energy on which overlapping blocks disagree


def search(
    frames: np.ndarray, owners: np.ndarray, n_keys: int, stride: int, noisy: bool
) -> Estimate:
    """Find the matrices that encrypted (F, W, M) frames, which `owners` groups by recording."""
    size = frames.shape[2]
    length = frames.shape[1] - context(size, stride)
    if len(frames) * length < n_keys * (size + stride + 2):
        raise Hopeless("There is too little sound for this key. Give more, or pool recordings.")
    hops = turn(frames, overlap.hop_bases(frames, n_keys, stride, noisy))
    axes = None if noisy else _grid_axes(hops[:, :length], owners, n_keys)
    rotations, on_grid = _rotations(hops, axes, n_keys, length)
    some = _informative(hops, n_keys, length)
    samples = turn(hops[some], rotations).reshape(len(some), -1)
    matrices = overlap.fit_matrices(frames[some], samples, n_keys, stride)
    fit = descent.predict_hops(hops[some], rotations, length)
    excess, chance = fit.unevenness(n_keys * stride)
    gain = 10 / np.log(10) * (np.log(samples.var(1) + 1e-100).mean() - fit.cost)
    noise = overlap.disagreement(turn(frames[some], matrices.mT), stride)
    return Estimate(matrices, on_grid, max(excess - chance, 0), float(gain), noise)


def _grid_axes(hops: np.ndarray, owners: np.ndarray, n_keys: int) -> np.ndarray | None:
    # Normalisation gives every recording a grid of its own, so the longest goes first.
    longest = owners == np.bincount(owners).argmax()
    axes = lattice_axes(by_class(hops[longest], n_keys))
    return lattice_axes(by_class(hops, n_keys)) if axes is None and not longest.all() else axes


def _informative(hops: np.ndarray, n_keys: int, length: int) -> np.ndarray:
    """Enough frames to fix the rotations, from the louder ones where there is a choice."""
    wanted = max(64, 200 * n_keys // length)
    loud = np.argsort(-energy(hops).sum(1))[: max(wanted, len(hops) * 2 // 3)]
    return loud[spread(len(loud), wanted)]


def _rotations(
    hops: np.ndarray, axes: np.ndarray | None, n_keys: int, length: int
) -> tuple[np.ndarray, bool]:
    """The (N, S, S) rotations that turn hops into samples, and whether they are lattice axes."""
    some = hops[_informative(hops, n_keys, length)]
    if axes is not None:
        ordered = order.order_axes(hops[spread(len(hops), 40 * n_keys)], axes)
        excess, chance = descent.predict_hops(some, ordered, length).unevenness(axes[:, 0].size)
        if excess < chance:
            return ordered, True
    guess = descent.smooth_signs(some, descent.principal_rotations(hops, n_keys), length)
    rotations = descent.descend(some, guess, length)
    if axes is None:
        return rotations, False
    options = [ordered, order.nearest_order(axes, rotations)]
    return min(options, key=lambda option: descent.predict_hops(some, option, length).cost), True
