import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import roc_curve

from leakbench.errors import InputError
from leakbench.metrics.score_file import read_scores
from leakbench.metrics.verification import det_curve, eer, linkability, verification_metrics

tied_scores = st.lists(st.integers(-4, 4), min_size=1, max_size=30)


def trials(target, nontarget):
    return np.r_[target, nontarget], np.arange(len(target) + len(nontarget)) < len(target)


def gaussian_trials(separation, count=200_000):
    """The scores are calibrated log-likelihood ratios."""
    noise = np.random.default_rng(0).normal(size=(2, count))
    return trials(*(separation * noise + np.c_[[1, -1]] * separation**2 / 2))


@pytest.fixture
def bob(shared_data):
    folder = shared_data / "vectors/bob_measure"
    return folder, json.loads((folder / "expected.json").read_text())


def bob_trials(folder, name):
    return trials(*(np.loadtxt(folder / f"{name}-{x}.txt") for x in ("positives", "negatives")))


def test_separable_scores_match_bob(bob):
    folder, expected = bob
    metrics = verification_metrics(*bob_trials(folder, "linsep"))
    assert metrics.eer == metrics.min_dcf == 0
    for name in ("rocch_eer", "cllr", "min_cllr"):
        assert getattr(metrics, name) == pytest.approx(expected["linsep"][name], abs=1e-9)


def test_tied_scores_match_the_bosaris_hull(bob):
    folder, expected = bob[0], bob[1]["nonsep"]
    metrics = verification_metrics(*bob_trials(folder, "nonsep"), p_target=0.5)
    assert metrics.rocch_eer == pytest.approx(expected["rocch_eer"])
    assert metrics.cllr == pytest.approx(expected["cllr"], abs=1e-5)
    assert metrics.min_cllr == pytest.approx(expected["min_cllr_derived_here_from_bosaris_hull"])
    assert metrics.min_dcf == pytest.approx(
        min(np.add(*expected["rocch_vertices_bosaris"].values()))
    )


@pytest.mark.parametrize("name", ["dev-1", "dev-2"])
def test_nan_scores_are_left_out_aloud_as_bob_counts_them(bob, name):
    folder, expected = bob
    scores, targets = read_scores(folder / f"{name}.txt")
    counts = np.array([expected[name][kind] for kind in ("false_accepts", "false_rejects")])
    rates = counts[:, 0] / counts[:, 1]
    with pytest.warns(match=f"Left out {len(scores) - counts[:, 1].sum()} trials"):
        assert eer(scores, targets) == pytest.approx(rates.mean(), abs=1e-3)
    accepted = scores >= expected[name]["threshold"]
    rejected = scores < expected[name]["threshold"]
    assert [(accepted & ~targets).sum(), (rejected & targets).sum()] == list(counts[:, 0])


def test_cllr_matches_lir(shared_data):
    for case in json.loads((shared_data / "vectors/small/lir_cllr.json").read_text()):
        scores = trials(np.log(case["target_lr"]), np.log(case["nontarget_lr"]))
        assert verification_metrics(*scores).cllr == pytest.approx(case["cllr"])


def test_extreme_eers_match_speechbrain(shared_data):
    for case in json.loads((shared_data / "vectors/small/speechbrain_eer.json").read_text()):
        assert eer(*trials(case["target"], case["nontarget"])) == case["eer"]


def test_gaussian_scores_match_the_closed_forms():
    metrics = verification_metrics(*gaussian_trials(2), p_target=0.5)
    assert metrics.eer == pytest.approx(norm.cdf(-1), abs=0.002)
    assert metrics.min_dcf == pytest.approx(2 * norm.cdf(-1), abs=0.004)
    assert metrics.min_cllr == pytest.approx(metrics.cllr, abs=0.001)
    d_sys = norm(2, 2).expect(lambda llr: np.tanh(llr / 2), lb=0)
    assert metrics.linkability == pytest.approx(d_sys, abs=0.005)


@given(tied_scores, tied_scores)
def test_ties_agree_with_scikit_learn(target, nontarget):
    scores, targets = trials(target, nontarget)
    metrics = verification_metrics(scores, targets, 0.2, 3, 2)
    p_fa, p_hit, _ = roc_curve(targets, scores)
    assert metrics.eer == pytest.approx(np.interp(1, p_fa + p_hit, p_fa))
    assert metrics.min_dcf == pytest.approx((0.6 * (1 - p_hit) + 1.6 * p_fa).min() / 0.6)
    weights = np.where(targets, 0.5 / len(target), 0.5 / len(nontarget))
    posterior = IsotonicRegression().fit(scores, targets, weights).predict(scores)
    bits = -weights @ np.log2(np.where(targets, posterior, 1 - posterior))
    assert metrics.min_cllr == pytest.approx(bits, abs=1e-9)
    assert metrics.rocch_eer <= min(metrics.eer, 0.5) + 1e-12


def test_constant_scores_tell_nothing():
    metrics = verification_metrics(np.zeros(50), np.arange(50) < 10)
    assert list(vars(metrics).values()) == pytest.approx([0.5, 0.5, 1, 1, 1, 0])


def test_infinite_scores_are_certain():
    metrics = verification_metrics([np.inf, np.inf, -np.inf], [1, 1, -1])
    assert list(vars(metrics).values()) == [0, 0, 0, 0, 0, 1]


def test_linkability_runs_from_0_to_1():
    noise = np.random.default_rng(0).normal(size=(2, 100_000))
    assert linkability(*trials(*noise)) < 0.02
    assert linkability(*trials(noise[0] + 20, noise[1])) == pytest.approx(1)


def test_a_det_curve_is_short_and_reaches_both_tails():
    p_fa, p_miss = det_curve(*gaussian_trials(2), points=100)
    assert len(p_fa) <= 100
    assert (p_fa[0], p_miss[0], p_fa[-1], p_miss[-1]) == (1, 0, 0, 1)
    assert (np.diff(p_fa) <= 0).all() and (np.diff(p_miss) >= 0).all()
    inner = np.minimum(p_fa, p_miss) > 1e-3
    np.testing.assert_allclose(norm.ppf(p_fa[inner]) + norm.ppf(p_miss[inner]), -2, atol=0.08)
    assert (p_fa < 0.01).sum() > 20 and (p_miss < 0.01).sum() > 20


@pytest.mark.parametrize(
    ("scores", "targets", "cause"),
    [
        ([], [], "No target"),
        ([1, 2], [1, 1], "No non-target"),
        ([1, 2], [1], "one label per score"),
        ([1, 2], [0.3, 0.8], "Labels must be"),
    ],
)
def test_unusable_trials_are_refused(scores, targets, cause):
    with pytest.raises(InputError, match=cause):
        eer(scores, targets)


def test_ten_million_trials_fit_in_2_gb():
    tracemalloc.start()
    try:
        metrics = verification_metrics(*gaussian_trials(2, 5_000_000))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert metrics.eer == pytest.approx(norm.cdf(-1), abs=5e-4)
    assert peak < 1.5e9
