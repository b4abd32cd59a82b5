"""The order and signs of the lattice axes: in speech, each sample is closest to its neighbours."""

from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from leakbench.speech.attacks.recovery.excerpts import by_class, energy, spread, turn
from leakbench.speech.attacks.recovery.linearised import derivatives
from leakbench.speech.attacks.recovery.prediction import Prediction, predict_hops

_SIGNS = np.array([1, -1], np.float32)


def order_axes(hops: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Permute and flip the columns of (N, S, S) axes so that (F, W, S) hops join up smoothly."""
    n_keys, size = axes.shape[:2]
    hops = turn(hops, axes)
    pairs = by_class(np.concatenate([hops[:, :-1], hops[:, 1:]], 2), n_keys)
    loud = np.argsort(energy(pairs))[:, pairs.shape[1] // 3 :]
    pairs = np.take_along_axis(pairs, loud[:, spread(loud.shape[1], 400), None], 1)
    pairs = np.ascontiguousarray((pairs / np.sqrt(energy(pairs) + 1e-300)[..., None]).mT, "f4")
    own, following = pairs[:, :size], pairs[:, size:]
    paths = np.stack([_path(distance) for distance in _distances(own, own)])
    # Each class may still be reversed, negated or both: four states, joined at the hop edges.
    states = np.stack([paths, -paths, paths[..., ::-1], -paths[..., ::-1]], 1)
    last = states[..., -1] @ own
    first = np.roll(states[..., 0], -1, 0) @ following
    chosen = _cheapest_cycle(_distances(last, first)[:, 0])
    return axes @ states[np.arange(n_keys), chosen]


def nearest_order(axes: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """Permute and flip the columns of (N, S, S) axes to come closest to `rotations`."""
    match = axes.mT @ rotations
    chosen = np.zeros_like(match)
    for r, scores in enumerate(match):
        index = linear_sum_assignment(np.abs(scores), maximize=True)
        chosen[r][index] = np.copysign(1, scores[index])
    return axes @ chosen


def repair_order(hops: np.ndarray, axes: np.ndarray, length: int) -> np.ndarray:
    """Reverse or negate runs of axes, one at a time, while that makes prediction easier."""
    n_keys, size = axes.shape[:2]
    changes, fit = _changes(size, size), predict_hops(hops, axes, length)
    for _ in range(n_keys + size):
        losses = _losses(turn(hops, axes), fit, changes, n_keys)
        r, change = np.unravel_index(losses.argmin(), losses.shape)
        trial = axes.copy()
        trial[r] += axes[r] @ changes[change]
        after = predict_hops(hops, trial, length)
        if after.cost > fit.cost - 1e-9:
            break
        axes, fit = trial, after
    return axes


def order_margin(samples: np.ndarray, fit: Prediction, n_keys: int) -> float:
    """Twice the log likelihood lost by the mildest change of order or sign in (F, W, S) samples."""
    size = samples.shape[2]
    # The filters were fitted to this very order, which flatters it even in white noise.
    flattery = 8 * fit.filters.size / (n_keys * size)
    return float(_losses(samples, fit, _changes(size, 2), n_keys).min() - flattery)


def _changes(size: int, longest: int) -> np.ndarray:
    """(G, S, S) additions to the identity that reverse a run of axes, or negate a shorter one."""
    identity, changes = np.eye(size), []
    for start, stop in combinations(range(size + 1), 2):
        run = identity[start:stop]
        if len(run) < max(longest, 2):
            changes.append(-2 * run.T @ run)
        if 1 < len(run) <= longest:
            changes.append(run.T @ (run[::-1] - run))
    return np.array(changes)


def _losses(samples: np.ndarray, fit: Prediction, changes: np.ndarray, n_keys: int) -> np.ndarray:
    """(N, G) growth of the residual energy if one class takes one change."""
    residual = fit.residual.reshape(len(samples), -1, samples.shape[2])
    jacobian, columns = derivatives(samples, fit.filters, changes, n_keys, residual.shape[1])
    terms = 2 * by_class(residual, n_keys).reshape(n_keys, 1, -1).astype(np.float32) @ jacobian
    terms += np.einsum("rtg,rtg->rg", jacobian, jacobian)[:, None]
    return np.bincount(columns.ravel(), terms.ravel()).reshape(n_keys, -1)


def _distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(N, 2, A, B) distances from (N, A, P) samples to (N, B, P) samples, and to their negatives.

    The logarithm lets smooth voiced hops outvote fricatives, whose neighbours alternate.
    """
    gaps = left[:, None, :, None] - _SIGNS[:, None, None, None] * right[:, None, None]
    return np.log(np.abs(gaps) + 0.02).mean(-1)


def _path(distances: np.ndarray) -> np.ndarray:
    """An (S, S) signed permutation that chains the axes, grown at whichever end is closer."""
    size = distances.shape[1]
    cost, flip = distances.min(0), _SIGNS[distances.argmin(0)]
    path, signs = [0], [1.0]
    for _ in range(size - 1):
        cost[:, path] = np.inf
        end, axis = divmod(int(cost[[path[0], path[-1]]].argmin()), size)
        if end == 0:
            path, signs = path[::-1], signs[::-1]
        signs.append(signs[-1] * flip[path[-1], axis])
        path.append(axis)
    return np.eye(size, dtype=np.float32)[:, path] * np.array(signs, np.float32)


def _cheapest_cycle(costs: np.ndarray) -> list[int]:
    """The state of each class that minimises (N, K, K) costs from each class to the next."""
    total, back = costs[0], []
    for cost in costs[1:]:
        through = total[:, :, None] + cost
        back.append(through.argmin(1))
        total = through.min(1)
    start = int(total.diagonal().argmin())
    states = [start]
    for choices in reversed(back):
        states.append(int(choices[start, states[-1]]))
    return [start, *states[:0:-1]]
