"""The search for the key's matrices, from the cheapest method to the most general."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from leakbench.speech.attacks.recovery import descent, order, overlap
from leakbench.speech.attacks.recovery.excerpts import (
    TOO_LITTLE,
    TOO_SIMPLE,
    Hopeless,
    by_class,
    context,
    energy,
    spread,
    turn,
)
from leakbench.speech.attacks.recovery.lattice import lattice_axes
from leakbench.speech.attacks.recovery.prediction import Prediction, predict_hops
from leakbench.speech.attacks.recovery.signs import smooth_signs

_TRIES, _NOISY_TRIES = 12, 3
# Shares of the energy:
_FAINT_NOISE = 1e-5
_CLOSE_OVERLAP = 3e-3
_WRONG_KEY = 0.1  # disagreement between blocks, if it grows with the signal
_HEAVY_NOISE = 0.6
_MOST_DOUBT = 0.15
# Prediction gains in dB. White noise gives 0.2, and wide-band speech 10 to 30.
_LEAST_GAIN, _CLEAR_GAIN = 1.0, 25.0
_MOST_RHYTHM = 4.0
_LEAST_MARGIN = 30.0  # twice the log likelihood by which an exact order beats its neighbours


@dataclass(frozen=True, eq=False)
class Estimate:
    matrices: np.ndarray  # (N, M, M)
    on_grid: bool  # the axes come from the PCM lattice, and nothing disputes their order
    rhythm: float  # in the prediction error; above 1, some rotation is probably wrong
    snr: float  # in dB, estimated without the truth


def search(
    frames: np.ndarray, owners: np.ndarray, n_keys: int, stride: int, noisy: bool
) -> Estimate:
    """Find the matrices that encrypted (F, W, M) frames, which `owners` groups by recording."""
    size = frames.shape[2]
    length = frames.shape[1] - context(size, stride)
    if len(frames) < 4 or len(frames) * length < n_keys * (size + stride + 2):
        raise Hopeless(TOO_LITTLE)
    hops = turn(frames, overlap.hop_bases(frames, n_keys, stride, noisy))
    some = _informative(hops, n_keys, length)
    noise, on_grid = 0.0, False
    if noisy:
        hops, rotations, noise = _through_noise(frames, hops, some, n_keys, length)
    elif (axes := _grid_axes(hops[:, :length], owners, n_keys)) is not None:
        rotations, on_grid = _order_axes(hops, some, axes, length)
    else:
        guesses = _guesses(hops, some, n_keys, length)
        first = next(guesses)
        _require_speech(hops[some], first, length, _LEAST_GAIN / 2)
        rotations = descent.most_predictable(hops[some], chain([first], guesses), length, _TRIES)
    fit, gain = _require_speech(hops[some], rotations, length, _LEAST_GAIN)
    # Averaging leaves a rhythm of its own in the noise, unless all samples have as many copies.
    rhythm = 0.0 if noise > _FAINT_NOISE and size % stride else fit.rhythm(n_keys * stride)
    # In band-limited audio the residual is so small that a harmless error dominates it.
    rhythm *= min(10 ** ((_CLEAR_GAIN - gain) / 10), 1)
    doubt = 0.0 if on_grid else descent.uncertainty(hops[some], rotations, length)
    # A rhythm means a wrong N or S, unless the grid or a close overlap proves them.
    suspect = 1.0 if on_grid or (noisy and noise < _CLOSE_OVERLAP) else max(rhythm, 1)
    if suspect > _MOST_RHYTHM or doubt * suspect**2 > _MOST_DOUBT:
        raise Hopeless(
            "No key turns this into one steady waveform. Check the block size and stride, "
            "or give more speech for this many matrices."
        )
    # What cannot be predicted cannot be placed either, however well the halves agree.
    snr = min(-10 * np.log10(doubt + noise * stride / size + 1e-30), 3 * gain)
    samples = turn(hops, rotations).reshape(len(hops), -1)
    return Estimate(overlap.fit_matrices(frames, samples, n_keys, stride), on_grid, rhythm, snr)


def _require_speech(
    hops: np.ndarray, rotations: np.ndarray, length: int, least: float
) -> tuple[Prediction, float]:
    """The linear prediction of the rotated hops, and its gain in dB."""
    fit = predict_hops(hops, rotations, length)
    variance = turn(hops, rotations).var((1, 2)) + 1e-100
    gain = float(10 / np.log(10) * (np.log(variance).mean() - fit.cost))
    if gain < least:
        raise Hopeless(
            "No key turns this into anything more predictable than noise. It holds no speech, "
            "the noise is too heavy, or the key has more matrices than were tried."
        )
    if gain > _CLEAR_GAIN and np.ptp(np.log(variance)) < 0.3:
        raise Hopeless(TOO_SIMPLE)
    return fit, gain


def _grid_axes(hops: np.ndarray, owners: np.ndarray, n_keys: int) -> np.ndarray | None:
    # Normalisation gives every recording a grid of its own, so the longest goes first.
    longest = owners == np.bincount(owners).argmax()
    axes = lattice_axes(by_class(hops[longest], n_keys))
    return lattice_axes(by_class(hops, n_keys)) if axes is None and not longest.all() else axes


def _informative(hops: np.ndarray, n_keys: int, length: int) -> np.ndarray:
    """Enough frames to fix the rotations, from the louder ones where there is a choice."""
    wanted = max(64, 8 * hops.shape[2], 200 * n_keys // length)
    loud = np.argsort(-energy(hops).sum(1))[: max(wanted, len(hops) * 2 // 3)]
    return loud[spread(len(loud), wanted)]


def _guesses(hops: np.ndarray, some: np.ndarray, n_keys: int, length: int) -> Iterator[np.ndarray]:
    for guess in descent.first_guesses(hops, n_keys):
        yield smooth_signs(hops[some], guess, length)


def _order_axes(
    hops: np.ndarray, some: np.ndarray, axes: np.ndarray, length: int
) -> tuple[np.ndarray, bool]:
    """The lattice axes in time order, and whether that order is beyond dispute."""
    n_keys, period = len(axes), axes[:, 0].size
    loud = hops[some]

    def settled(option: np.ndarray) -> bool:
        fit = predict_hops(loud, option, length)
        if order.order_margin(turn(loud, option), fit, n_keys) < _LEAST_MARGIN:
            return False
        # A recording may have a rhythm of its own. Free rotations then explain it no better.
        overfit = 2 * (axes.shape[1] - 1) * period / fit.residual.size + 0.02
        return (
            fit.rhythm(period) < 1
            or cost(descent.descend(loud, option, length)) > fit.cost - overfit
        )

    def cost(option: np.ndarray) -> float:
        return predict_hops(loud, option, length).cost

    ordered = order.order_axes(hops[spread(len(hops), 40 * n_keys)], axes)
    if settled(ordered) or settled(ordered := order.repair_order(loud, ordered, length)):
        return ordered, True
    free = descent.most_predictable(loud, _guesses(hops, some, n_keys, length), length, _TRIES)
    nearest = order.repair_order(loud, order.nearest_order(axes, free), length)
    return (nearest, True) if settled(nearest) else (min(ordered, nearest, free, key=cost), False)


def _through_noise(
    frames: np.ndarray, hops: np.ndarray, some: np.ndarray, n_keys: int, length: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Better hops, their rotations, and the share of noise in the ciphertext.

    Noise hides the null space among the weak directions of speech. Fitting the key to the mean
    of the overlapping blocks, in turn with the descent, sorts them out again.
    """
    stride = hops.shape[2]
    rotations = next(_guesses(hops, some, n_keys, length))
    for done in range(4):
        if done:
            rotations = descent.descend(hops[some], rotations, length)
        samples = turn(hops, rotations).reshape(len(hops), -1)
        for _ in range(3):
            blocks = turn(frames, overlap.fit_matrices(frames, samples, n_keys, stride).mT)
            samples = overlap.overlap_mean(blocks, stride)[:, : samples.shape[1]]
        hops, rotations = samples.reshape(hops.shape), np.tile(np.eye(stride), (n_keys, 1, 1))
        noise, with_signal = overlap.disagreement(blocks, stride)
        if noise > (_WRONG_KEY if with_signal else _HEAVY_NOISE):
            raise Hopeless(
                "Neighbouring blocks share no samples. This is not a ciphertext with this block "
                "size and stride, or it is too short or too noisy for its number of matrices."
            )
        if done and predict_hops(hops[some], rotations, length).rhythm(n_keys * stride) < 1:
            break
    guesses = chain([rotations], _guesses(hops, some, n_keys, length))
    tries = _TRIES if noise < _FAINT_NOISE else _NOISY_TRIES
    return hops, descent.most_predictable(hops[some], guesses, length, tries), noise
