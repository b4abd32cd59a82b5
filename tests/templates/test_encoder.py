import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.stats import norm

from leakbench.errors import InputError
from leakbench.metrics.distortion import nmse
from leakbench.templates.authorised import purify
from leakbench.templates.decoys import DecoyScheme
from leakbench.templates.encoder import Scheme, draw_projection, ternarise
from leakbench.templates.likelihood import levels, tilt
from leakbench.templates.matching import likelihood_ratios
from leakbench.templates.secret import protect_with_secret


@st.composite
def schemes(draw):
    dimension, length = draw(st.integers(1, 24)), draw(st.integers(1, 24))
    sparsity = draw(st.integers(1, length))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    projection = draw_projection(dimension, length, rng)
    scheme = Scheme(projection, sparsity, draw(st.integers(0, length - sparsity)))
    return scheme, rng.standard_normal((5, dimension)), rng


@given(schemes())
def test_every_kind_of_noise_spends_its_budget_and_keeps_the_code(case):
    scheme, vectors, rng = case
    decoys = DecoyScheme(scheme.projection, scheme.sparsity, scheme.ambiguization, pool=vectors + 1)
    code = scheme.code(vectors)
    for templates in (
        scheme.protect(vectors, rng),
        decoys.protect(vectors, rng),
        protect_with_secret(vectors, scheme, b"k" * 32),
    ):
        assert templates.dtype == np.int8
        assert (np.abs(templates).sum(axis=1) == scheme.sparsity + scheme.ambiguization).all()
        assert (templates[code != 0] == code[code != 0]).all()


@given(schemes())
def test_the_projection_is_orthonormal_along_its_shorter_side(case):
    assert np.linalg.svd(case[0].projection, compute_uv=False) == pytest.approx(1, abs=1e-5)


def test_the_quantiser_keeps_the_signs_of_the_largest_magnitudes():
    assert ternarise(np.array([[0.1, -3, 2, -0.5]]), 2).tolist() == [[0, -1, 1, 0]]


def test_keyed_noise_is_uniform_over_positions_and_signs():
    rng = np.random.default_rng(0)
    scheme, vectors = Scheme(draw_projection(60, 60, rng), 10, 20), rng.standard_normal((4000, 60))
    noise = protect_with_secret(vectors, scheme, b"k" * 32) - scheme.code(vectors)
    assert (noise != 0).mean(axis=0) == pytest.approx(1 / 3, abs=0.03)
    assert noise.mean(axis=0) == pytest.approx(0, abs=0.04)


def test_decoys_are_codes_from_the_pool():
    rng = np.random.default_rng(0)
    pool, vectors = rng.standard_normal((1, 400)), rng.standard_normal((20, 400))
    scheme = DecoyScheme(draw_projection(400, 400, rng), 20, 10, pool=pool)
    noise = scheme.protect(vectors, rng) - scheme.code(vectors)
    assert ((noise * scheme.code(pool)).sum(axis=1) == 10).all()


def test_an_exact_probe_removes_all_of_the_noise():
    rng = np.random.default_rng(0)
    scheme, vectors = Scheme(draw_projection(50, 50, rng), 5, 30), rng.standard_normal((9, 50))
    assert (purify(scheme.protect(vectors, rng), vectors, scheme, 5) == scheme.code(vectors)).all()


@pytest.mark.parametrize(("sparsity", "ambiguization"), [(0, 0), (5, -1), (5, 6)])
def test_a_budget_that_does_not_fit_is_refused(sparsity, ambiguization):
    with pytest.raises(InputError, match="S_x \\+ S_ns <= m"):
        Scheme(np.eye(10), sparsity, ambiguization)


@pytest.mark.parametrize("entry", [-1, 0, 1])
def test_the_likelihoods_moments_match_numerical_integration(entry):
    mean, variance, chance = 0.4, 0.3, 0.15

    def moment(power):
        def density(z):
            likelihood = (entry * z > 1) + (abs(z) < 1) * (chance if entry else 1)
            return z**power * likelihood * norm.pdf(z, mean, variance**0.5)

        return quad(density, -8, 8, points=[-1, 1])[0]

    mass, slope, curvature = tilt(levels(np.array(entry), chance), np.array(mean), variance)
    first, second = moment(1) / moment(0), moment(2) / moment(0)
    assert mass == pytest.approx(moment(0), abs=1e-4)
    assert mean + variance * slope == pytest.approx(first, abs=1e-3)
    assert variance - variance**2 * curvature == pytest.approx(second - first**2, abs=1e-3)


def test_likelihood_ratios_favour_only_the_right_probe_though_the_data_is_not_centred():
    rng = np.random.default_rng(0)
    scheme = Scheme(draw_projection(300, 300, rng), 30, 60)
    sources, population = np.split(1 + rng.standard_normal((530, 300)), [30])
    probes = sources + 0.3 * rng.standard_normal(sources.shape)
    scores = likelihood_ratios(scheme.protect(sources, rng), probes, 0.09, scheme, population)
    assert ((scores > 0) == np.eye(30)).all()


def test_nmse_is_zero_for_the_sources_and_one_for_the_mean():
    sources = np.array([[1.0, 3], [5, 7]])
    assert nmse(sources, sources, 2.0) == 0
    assert nmse(sources, np.full((2, 2), 2.0), 2.0) == 1
    with pytest.raises(InputError, match="one estimate for each"):
        nmse(sources, sources[:1], 2.0)
