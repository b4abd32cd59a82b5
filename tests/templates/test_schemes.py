"""Each built-in scheme against a closed form or a property from its paper."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from leakbench.errors import InputError
from leakbench.templates.schemes.biohash import BioHash
from leakbench.templates.schemes.iom_grp import IoMGRP
from leakbench.templates.schemes.iom_urp import IoMURP
from leakbench.templates.schemes.mlp_hash import MLPHash
from leakbench.templates.schemes.polyprotect import PolyProtect
from leakbench.templates.schemes.stca import STCA
from leakbench.templates.similarity import unit


def at_angle(angle, count=400, dimension=128):
    first, other = np.random.default_rng(0).standard_normal((2, count, dimension))
    first = unit(first)
    other = unit(other - (other * first).sum(axis=1, keepdims=True) * first)
    return first, np.cos(angle) * first + np.sin(angle) * other


def protect(scheme, *batches):
    rng = np.random.default_rng(1)
    key = scheme.keygen(rng, batches[0].shape[1])
    return [scheme.protect(batch, rng, key) for batch in batches]


@pytest.mark.parametrize("angle", [0.3, 1.0, 2.5])
def test_biohash_bits_differ_by_the_angle_over_pi(angle):
    first, second = protect(BioHash(), *at_angle(angle))
    assert (first != second).mean() == pytest.approx(angle / np.pi, abs=0.005)


def test_two_gaussian_projections_share_their_winner_as_two_signs_agree():
    first, second = protect(IoMGRP(size=2), *at_angle(1.0))
    assert (first == second).mean() == pytest.approx(1 - 1 / np.pi, abs=0.005)


@pytest.mark.parametrize("angle", [0.7, np.pi / 2])
def test_three_share_it_by_a_gaussian_orthant_probability(angle):
    leads = np.kron([[1, np.cos(angle)], [np.cos(angle), 1]], [[2, 1], [1, 2]])
    expected = 3 * multivariate_normal(cov=leads, seed=0).cdf(np.zeros(4))
    first, second = protect(IoMGRP(size=3), *at_angle(angle))
    assert (first == second).mean() == pytest.approx(expected, abs=0.006)


def test_urp_picks_the_largest_product_and_ignores_scale_and_sign():
    vectors, scheme = at_angle(1, 20)[0], IoMURP()
    key = scheme.keygen(np.random.default_rng(1), 128)
    templates, flipped = protect(scheme, vectors, -4 * vectors)
    products = vectors[:, key[0]] * vectors[:, key[1]]
    chosen = np.take_along_axis(products, templates[..., None].astype(int), axis=2)
    assert (chosen[..., 0] == products.max(axis=2)).all()
    assert (templates == flipped).all()


def test_urp_of_one_copy_depends_only_on_the_order_of_the_values():
    vectors = at_angle(1, 20)[0].astype(float)
    first, second = protect(IoMURP(copies=1), vectors, np.exp(vectors))
    assert (first == second).all()


def test_mlp_hash_thresholds_an_orthonormal_relu_network_at_its_mean():
    vectors = outputs = at_angle(1, 50, 32)[0]
    key = MLPHash().keygen(np.random.default_rng(1), 32)
    assert [layer.shape for layer in key] == [(32, 64), (64, 64), (64, 64), (64, 32)]
    for layer in key:
        assert np.linalg.svd(layer)[1] == pytest.approx(1, abs=1e-5)
        outputs = np.maximum(outputs @ layer, 0)
    templates, scaled = protect(MLPHash(), vectors, 4 * vectors)
    assert (templates == (outputs > outputs.mean(axis=1, keepdims=True))).all()
    assert (templates == scaled).all()


@pytest.mark.parametrize(("overlap", "length"), [*enumerate([26, 32, 42, 63, 124])])
def test_polyprotect_shortens_128_values_by_its_overlap(overlap, length):
    assert protect(PolyProtect(overlap), np.ones((2, 128)))[0].shape == (2, length)


def test_polyprotect_sums_powers_and_pads_the_last_window_with_zeros():
    key = np.array([2, -1, 3, 5, -4]), np.array([2, 1, 5, 3, 4])
    template = PolyProtect(2).protect(np.array([[1.0, 2, -1, 2, 1, 3, 2]]), None, key)
    assert template.tolist() == [[2 - 2 - 3 + 40 - 4, 8 - 1 + 3 * 243 + 40]]


def test_polyprotect_draws_distinct_nonzero_coefficients_and_each_exponent_once():
    for seed in range(50):
        coefficients, exponents = PolyProtect().keygen(np.random.default_rng(seed), 128)
        assert len(set(coefficients) - {0}) == 5 and abs(coefficients).max() <= 50
        assert sorted(exponents) == [1, 2, 3, 4, 5]


def test_two_stca_templates_of_a_vector_share_only_its_code_on_average():
    vectors, scheme = at_angle(1)[0], STCA(20, 60)
    first, second = protect(scheme, vectors, vectors)
    assert ((first != 0).sum(axis=1) == 80).all()
    assert scheme.compare(first, second).mean() == pytest.approx(20 / 80, abs=0.01)


@pytest.mark.parametrize(
    "build", [lambda: PolyProtect(5), lambda: BioHash(10**9), lambda: IoMGRP(size="16")]
)
def test_a_setting_out_of_range_is_refused(build):
    with pytest.raises(InputError, match="Give a whole number from"):
        build()
