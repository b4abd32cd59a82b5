import numpy as np
import pytest
from numpy.random import default_rng
from scipy.stats import norm

from leakbench.metrics.bootstrap import eer_interval, ratio_interval
from leakbench.metrics.verification import eer


def speaker_trials(rng, speakers, probes=5):
    """Every model against every probe. Some speakers are easier than others on either side."""
    model, trial, _ = np.indices((speakers, speakers, probes)).reshape(3, -1)
    effect = rng.normal(0, 0.4, (3, speakers))
    shift = np.where(model == trial, 2 + effect[0, model], effect[1, model] + effect[2, trial])
    return rng.normal(size=len(model)) + shift, model == trial, model, trial


def test_a_ratio_interval_matches_the_normal_approximation():
    errors = default_rng(0).poisson(5, 400)
    low, high = ratio_interval(errors, np.full(400, 20), np.arange(400), default_rng(1), 4000)
    margin = 1.96 * errors.std() / 20 / np.sqrt(400)
    assert (low, high) == pytest.approx(errors.mean() / 20 + np.r_[-margin, margin], abs=7e-4)


def test_repeating_a_speakers_utterances_does_not_narrow_the_interval():
    columns = [np.arange(10), np.full(10, 20), list("abcdefghij")]
    repeated = [np.repeat(column, 7) for column in columns]
    assert ratio_interval(*repeated, default_rng(0)) == ratio_interval(*columns, default_rng(0))


def test_one_speaker_gives_no_interval():
    assert np.isnan(ratio_interval([1, 2], [5, 5], ["a", "a"], default_rng(0))).all()
    assert np.isnan(eer_interval([1, 0], [1, 0], ["a", "a"], ["a", "a"], default_rng(0))).all()


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_an_eer_interval_equals_resampling_by_hand(decimals):
    scores, targets, model, trial = speaker_trials(default_rng(0), speakers=4)
    scores = scores.round(decimals)
    rates = []
    for drawn in default_rng(1).integers(4, size=(4, 200)).T:
        times = np.bincount(drawn, minlength=4)
        repeats = np.where(targets, times[model], times[model] * times[trial])
        if len(set(drawn)) > 1:
            rates.append(eer(scores.repeat(repeats), targets.repeat(repeats)))
    interval = eer_interval(scores, targets, model, trial, default_rng(1), 200)
    assert interval == pytest.approx(np.quantile(rates, [0.025, 0.975]))


def test_eer_intervals_cover_the_populations_eer():
    rng = default_rng(0)
    truth = norm.cdf(-2 / (np.sqrt(1 + 0.4**2) + np.sqrt(1 + 2 * 0.4**2)))
    low, high = np.transpose([eer_interval(*speaker_trials(rng, 30), rng, 200) for _ in range(150)])
    assert 0.89 < np.mean((low < truth) & (truth < high)) < 0.995
