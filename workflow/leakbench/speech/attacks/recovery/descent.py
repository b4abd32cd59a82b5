"""Rotations for audio on no grid: those that make the waveform easiest to predict."""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from leakbench.speech.attacks.procrustes import polar
from leakbench.speech.attacks.recovery.excerpts import by_class, energy, levelled, turn
from leakbench.speech.attacks.recovery.linearised import derivatives, solve_ring
from leakbench.speech.attacks.recovery.prediction import Prediction, predict_hops
from leakbench.speech.attacks.recovery.signs import (
    best_signs,
    cosines,
    flipped,
    matched_signs,
    principal_cosines,
    shared_signs,
    sign_form,
    smooth_signs,
)

_ROUNDS, _STEPS = 6, 8


def first_guesses(rows: np.ndarray, n_keys: int) -> Iterator[np.ndarray]:
    """Rotations for (F, W, D) frames, up to signs: the principal axes of speech are cosines.

    They come in order of frequency only where the spectrum falls, so the guesses weigh the
    frames in different ways.
    """
    size = rows.shape[2]

    def principal(frames: np.ndarray) -> np.ndarray:
        classes = by_class(frames, n_keys)
        return np.linalg.eigh(classes.mT @ classes)[1][..., ::-1]

    plain = principal(levelled(rows, float(np.median(energy(rows)))))
    power = np.square(turn(rows, plain)).mean(1) + 1e-100
    low, high = power[:, : (size + 1) // 2], power[:, -max(size // 2, 1) :]
    steepest = np.argsort(np.log(high).mean(1) - np.log(low).mean(1))
    weighted = (rows / np.sqrt(high.sum(1))[:, None, None])[steepest]
    fewest = -(-4 * size * n_keys // rows.shape[1])
    yield principal(weighted[: max(len(rows) // 3, fewest)]) @ cosines(size)
    yield plain @ cosines(size)
    yield principal(weighted[: max(len(rows) // 8, fewest // 2)]) @ cosines(size)


def most_predictable(
    hops: np.ndarray, guesses: Iterator[np.ndarray], length: int, tries: int
) -> np.ndarray:
    """Descend from each guess, then from jolts of the best, until the error has no rhythm."""
    size, lowest, best = hops.shape[2], np.inf, np.empty(0)

    def starts() -> Iterator[np.ndarray]:
        for guess in guesses:
            yield guess
            for earlier in (guess, best):
                if not np.allclose(matched := matched_signs(hops, earlier, length), earlier):
                    yield matched
        for k in range(size - 1, 0, -1):
            basis = principal_cosines(turn(hops, best))
            swap = basis[k] - basis[k - 1]
            yield smooth_signs(hops, best - best @ np.outer(swap, swap), length)
            yield best - 2 * best @ np.outer(basis[k], basis[k])

    for start in islice(starts(), tries):
        rotations = descend(hops, start, length)
        fit = predict_hops(hops, rotations, length)
        if fit.cost < lowest:
            lowest, best = fit.cost, rotations
            if fit.rhythm(len(best) * size) < 1:
                break
    return best


def uncertainty(hops: np.ndarray, rotations: np.ndarray, length: int) -> float:
    """The share of the waveform's energy that is in doubt, from how two halves of it disagree."""
    one, other = (_gauss_newton(hops[k::2], rotations, length)[0] for k in (0, 1))
    return float(energy(turn(hops, one - other)).sum() / energy(hops).sum() / 2)


def descend(hops: np.ndarray, rotations: np.ndarray, length: int) -> np.ndarray:
    """Improve (N, S, S) rotations by Gauss-Newton steps, and by the reflections that they miss."""
    n_keys = len(rotations)
    for _ in range(_ROUNDS):
        rotations, fit = _gauss_newton(hops, rotations, length)
        samples = turn(hops, rotations)
        basis = principal_cosines(samples)
        form = sign_form(samples, basis, fit.filters, n_keys, length)
        # The filters adapt to a fault that all classes share, so those are tried in full.
        trials = [best_signs(form, n_keys), *shared_signs(*rotations.shape[:2])]
        candidates = [flipped(rotations, basis, signs) for signs in trials if np.ptp(signs)]
        costs = [predict_hops(hops, candidate, length).cost for candidate in candidates]
        if not costs or min(costs) >= fit.cost:
            break
        rotations = candidates[int(np.argmin(costs))]
    return rotations


def _gauss_newton(
    hops: np.ndarray, rotations: np.ndarray, length: int
) -> tuple[np.ndarray, Prediction]:
    n_keys, size = rotations.shape[:2]
    fit = predict_hops(hops, rotations, length)
    planes = np.array([np.outer(a, b) - np.outer(b, a) for a, b in combinations(cosines(size), 2)])
    for _ in range(_STEPS if size > 1 else 0):
        jacobian, columns = derivatives(turn(hops, rotations), fit.filters, planes, n_keys, length)
        residual = by_class(fit.residual.reshape(len(hops), length, size), n_keys)
        slopes = residual.reshape(n_keys, 1, -1).astype(np.float32) @ jacobian
        angles = solve_ring(jacobian.mT @ jacobian, -slopes[:, 0], columns, len(planes))
        step = np.tensordot(angles, planes, 1)
        # The filters are held fixed in a step and then follow it, so a longer one often pays.
        trials = [rotations @ polar(np.eye(size) + stretch * step) for stretch in (1, 2.5)]
        trial, after = min(
            ((trial, predict_hops(hops, trial, length)) for trial in trials),
            key=lambda pair: pair[1].cost,
        )
        gain = fit.cost - after.cost
        if gain > 0:
            rotations, fit = trial, after
        if gain < 2e-4:
            break
    return rotations, fit
