import numpy as np
import pytest
from sklearn.cluster import KMeans

from leakbench.errors import InputError
from leakbench.metrics.distortion import nmse
from leakbench.plugins import load
from leakbench.templates import theory
from leakbench.templates.attacks.catalogue import BUILT_IN, resolve
from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.attacks.running import candidates
from leakbench.templates.decoys import DecoyScheme
from leakbench.templates.encoder import Scheme, draw_projection
from leakbench.templates.likelihood import levels


def attack(name, background, sources, schemes, image_shape=None, **options):
    """Return the attack's candidates for the sources' templates."""
    rng = np.random.default_rng(1)

    def protect(vectors):
        return np.stack([scheme.protect(vectors, rng) for scheme in schemes])

    reference, options = resolve(name, options)
    attacker = load(reference)(Background(background, rng, image_shape), **options)
    observed = Observation(protect(sources), protect, schemes[0].code, granted=tuple(schemes))
    return candidates(attacker, observed, sources.shape[1])


def gaussian_error(name, s_ns, count=1, same=True, kind="orthonormal", size=529, s_x=50, **options):
    rng = np.random.default_rng(0)
    background, sources = np.split(rng.standard_normal((1300, size), np.float32) / 3, [1000])
    matrices = [draw_projection(size, size, rng, kind) for _ in range(1 if same else count)]
    schemes = [Scheme(matrices[i % len(matrices)], s_x, s_ns) for i in range(count)]
    return nmse(sources, attack(name, background, sources, schemes, **options)[0], 0.0)


@pytest.fixture(scope="module")
def clustered():
    """Vectors near a few low-dimensional patches, which a prior can learn."""
    rng = np.random.default_rng(0)
    centres, axes = rng.standard_normal((8, 144)), rng.standard_normal((8, 3, 144)) / 4
    cluster = rng.integers(8, size=1600)
    vectors = centres[cluster] + np.einsum(
        "nk,nkd->nd", rng.standard_normal((1600, 3)), axes[cluster]
    )
    vectors = (vectors / 4).astype(np.float32)
    return vectors[:1500], vectors[1500:], draw_projection(144, 144, rng)


def test_the_closed_forms_give_their_known_values():
    distortions = [theory.linear_distortion(50, s_ns, 529) for s_ns in (0, 25, 100)]
    assert distortions == pytest.approx([0.589, 0.726, 0.863], abs=1e-3)
    assert theory.rate(2, 3) == pytest.approx(np.log2(3))
    assert theory.shannon_bound(1) == 0.25


@pytest.mark.parametrize(
    ("s_ns", "count", "same"), [(0, 1, True), (100, 1, True), (479, 3, True), (100, 3, False)]
)
def test_the_pseudo_inverse_matches_its_closed_form(s_ns, count, same):
    expected = theory.linear_distortion(50, s_ns, 529, count, same)
    assert gaussian_error("pseudo-inverse", s_ns, count, same) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("name", ["ridge", "descent-linear", "descent-threshold"])
def test_the_other_linear_attacks_equal_it_under_an_orthonormal_projection(name):
    assert gaussian_error(name, 25) == pytest.approx(0.726, abs=0.01)


@pytest.mark.parametrize("name", ["ridge", "descent-linear", "descent-threshold"])
def test_regularisation_rescues_an_iid_projection(name):
    setup = {"kind": "iid", "size": 200, "s_x": 20}
    assert (
        gaussian_error(name, 0, **setup) < 0.8 < 0.95 < gaussian_error("pseudo-inverse", 0, **setup)
    )


def test_the_exact_likelihood_beats_the_linear_formula_but_not_shannon():
    error = gaussian_error("bayes", 40, 8, False, size=200, s_x=20, steps=0, chains=0)
    assert error < 0.7 * theory.linear_distortion(20, 40, 200, 8, False)
    assert error > theory.shannon_bound(8 * theory.rate(20, 200))


@pytest.mark.parametrize(
    ("name", "options", "most"),
    [
        ("regression", {"pairs": 3000}, 0.5),
        ("generative", {"steps": 150}, 0.6),
        ("mlp", {"steps": 100}, 0.3),
        ("mixture", {"rank": 6}, 0.2),
        ("bayes", {"steps": 100, "rank": 6, "chains": 2}, 0.15),
    ],
)
def test_a_learned_prior_reads_structured_data_far_better(clustered, name, options, most):
    background, sources, projection = clustered
    schemes = [Scheme(projection, 15, 40)]
    learned, linear = (
        nmse(sources, attack(each, background, sources, schemes, **given)[0], background.mean(0))
        for each, given in ((name, options), ("pseudo-inverse", {}))
    )
    assert learned < most < linear


def test_the_papers_network_soon_reads_the_clean_codes_that_it_trains_on(clustered):
    background, sources, projection = clustered
    estimates = attack("cnn", background, sources, [Scheme(projection, 15)], steps=200)[0]
    assert nmse(sources, estimates, background.mean(axis=0)) < 0.08


@pytest.mark.parametrize("name", ["mixture", "bayes"])
def test_the_posterior_names_each_sources_class(clustered, name):
    background, sources, projection = clustered
    rng, scheme = np.random.default_rng(0), Scheme(projection, 15, 129)
    classes = KMeans(8, n_init=5, random_state=0).fit(background)

    def protect(vectors):
        return scheme.protect(vectors, rng)[None]

    reference, options = resolve(name, {"steps": 0, "chains": 2} if name == "bayes" else {})
    attacker = load(reference)(Background(background, rng, classes=classes.labels_), **options)
    attacker.reconstruct(Observation(protect(sources), protect, scheme.code, granted=(scheme,)))
    assert (attacker.inferred == classes.predict(sources)).mean() > 0.7


@pytest.mark.parametrize("s_ns", [0, 40, 129])
def test_screening_by_table_equals_screening_by_entry(clustered, s_ns, monkeypatch):
    import torch

    from leakbench.templates.priors import screening

    rng, scheme = np.random.default_rng(0), Scheme(clustered[2], 15, s_ns)
    seen = levels(scheme.protect(clustered[1], rng), scheme.noise_rate / 2)
    priors = rng.normal(0, 0.3, (70, 144)), rng.normal(0, 0.2, (70, 144, 3)), rng.random((70, 144))
    inputs = [
        torch.tensor(each, dtype=torch.float32) for each in (seen, *priors[:2], priors[2] + 0.2)
    ]
    by_table = screening.screen(*inputs)
    monkeypatch.setattr(screening, "MOST_KINDS", 0)
    np.testing.assert_allclose(by_table, screening.screen(*inputs), atol=0.05)


def test_the_separator_lists_the_source_among_its_decoys(clustered):
    background, sources, projection = clustered
    mean = background.mean(axis=0)
    scheme = DecoyScheme(projection, 15, 30, mean, pool=background[:200])
    listed = attack("separator", background, sources, [scheme], rank=6)
    nearest = listed[np.square(listed - sources).sum(axis=2).argmin(axis=0), np.arange(100)]
    assert len(listed) == 3
    assert nmse(sources, nearest, mean) < 0.5 * nmse(sources, listed[0], mean)


def test_the_papers_networks_have_the_stated_layers():
    from leakbench.templates.attacks.cnn import image_decoder, synthetic_decoder

    def layers(network):
        named = [(type(layer).__name__, getattr(layer, "weight", None)) for layer in network]
        return [n if w is None else tuple(w.shape) for n, w in named if "latten" not in n]

    assert layers(synthetic_decoder(529, (23, 23))) == [
        *((529, 529), "Tanh", (32, 1, 7, 7), "ReLU", (16, 32, 5, 5), "Tanh"),
        *((8, 16, 3, 3), "ReLU", (1, 8, 3, 3), "Tanh"),
    ]
    assert layers(image_decoder(784, (28, 28))) == [
        *((784, 784), "ReLU", (32, 1, 5, 5), "ReLU", (16, 32, 5, 5), "ReLU", (1, 16, 5, 5), "ReLU")
    ]


def test_the_bayesian_attack_reads_ambiguized_digits(shared_data):
    from leakbench.corpora.mnist import read_mnist

    images = read_mnist(shared_data / "mnist").train_images
    background, sources = images[:5000], images[5000:5100]
    schemes = [Scheme(draw_projection(784, 784, np.random.default_rng(0)), 50, 100)]
    estimates = attack("bayes", background, sources, schemes, (28, 28), steps=80)[0]
    assert nmse(sources, estimates, background.mean(axis=0)) < 0.3


def test_warped_copies_resemble_their_images_and_come_first():
    from leakbench.templates.priors.augment import with_warped_copies

    images = np.zeros((20, 28, 28), np.float32)
    images[:, 8:20, 10:18] = 1
    images = images.reshape(20, -1)
    *copies, last = np.split(with_warped_copies(images, (28, 28), 2, np.random.default_rng(0)), 3)
    assert (last == images).all()
    assert all(0 < nmse(images, copy, 0.0) < 0.2 for copy in copies)


def test_a_black_box_attack_is_not_given_the_projection():
    class Spy:
        knows_parameters = False

        def reconstruct(self, observed):
            return np.full((1, 4), len(observed.granted))

    scheme = Scheme(np.eye(4), 1)
    observed = Observation(np.zeros((1, 1, 4)), scheme.code, scheme.code, granted=(scheme,))
    assert not candidates(Spy(), observed, 4).any()
    with pytest.raises(InputError, match=r"Spy returned shape \(1, 4\)"):
        candidates(Spy(), observed, 5)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cnm", {}, ", ".join(BUILT_IN)),
        ("cnn", {"step": 1}, "no option 'step'"),
        ("cnn", {"steps": 0}, "whole number"),
    ],
)
def test_unknown_attacks_and_options_are_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        resolve(name, options)
