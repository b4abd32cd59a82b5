"""95% percentile intervals. Speakers are resampled, since their utterances are correlated."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from leakbench.metrics.verification import equal_error, scored_trials

_BATCH_CELLS = 1 << 17  # keeps a batch of resamples in the processor's cache


def ratio_interval(
    numerators: ArrayLike,
    denominators: ArrayLike,
    groups: ArrayLike,
    rng: np.random.Generator,
    resamples: int = 1000,
) -> tuple[float, float]:
    """Return the interval of sum(numerators) / sum(denominators); NaN for a single group."""
    names, group = np.unique(np.asarray(groups, dtype=str), return_inverse=True)
    if len(names) < 2:
        return np.nan, np.nan
    sums = np.stack([np.bincount(group, np.asarray(x, float)) for x in (numerators, denominators)])
    above, below = sums @ _draws(len(names), rng, resamples)
    return _interval(above[below > 0] / below[below > 0])


def eer_interval(
    scores: ArrayLike,
    targets: ArrayLike,
    model_speakers: ArrayLike,
    trial_speakers: ArrayLike,
    rng: np.random.Generator,
    resamples: int = 1000,
) -> tuple[float, float]:
    """Return the EER's interval. A trial counts once for each draw of its one or two speakers."""
    values, is_target, *sides = scored_trials(scores, targets, model_speakers, trial_speakers)
    names, speaker = np.unique(np.concatenate(sides).astype(str), return_inverse=True)
    if len(names) < 2:
        return np.nan, np.nan
    low, high = np.sort(speaker.reshape(2, -1), axis=0)
    # One more "speaker", drawn once every time, partners a trial that has only one.
    draws = np.vstack([_draws(len(names), rng, resamples), np.ones(resamples)])
    high = np.where(low == high, len(names), high)
    pairs, pair = np.unique(low * len(draws) + high, return_inverse=True)
    first, second = np.divmod(pairs, len(draws))

    step = _roc_steps(values, is_target)
    shape = (step.max() + 1, len(pairs))
    counts = [
        csr_array((np.ones(kind.sum()), (step[kind], pair[kind])), shape)
        for kind in (is_target, ~is_target)
    ]
    rates = []
    batch = max(1, _BATCH_CELLS // max(shape))
    for drawn in np.split(draws, range(batch, resamples, batch), axis=1):
        weights = drawn[first] * drawn[second]
        missed, rejected = (np.cumsum(count @ weights, axis=0) for count in counts)
        if not (usable := (missed[-1] > 0) & (rejected[-1] > 0)).all():
            missed, rejected = missed[:, usable], rejected[:, usable]
        rates.append(equal_error(1 - rejected / rejected[-1], missed / missed[-1]))
    return _interval(np.concatenate(rates))


def _roc_steps(scores: np.ndarray, is_target: np.ndarray) -> np.ndarray:
    """Number, from 1, the straight piece of the ROC on which each trial lies under any weights."""
    _, rank = np.unique(scores, return_inverse=True)
    share = np.bincount(rank, is_target) / np.bincount(rank)
    is_tie = (share > 0) & (share < 1)
    return np.cumsum(is_tie | np.r_[True, share[1:] != share[:-1]])[rank]


def _draws(groups: int, rng: np.random.Generator, resamples: int) -> np.ndarray:
    """Return how often each group is drawn: (groups, resamples)."""
    cells = rng.integers(groups, size=(groups, resamples)) * resamples + np.arange(resamples)
    return np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)


def _interval(values: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(values, [0.025, 0.975]) if len(values) else (np.nan, np.nan)
    return float(low), float(high)
