"""Attacks that only call a scheme, on schemes that are not built in."""

import numpy as np
import pytest

from leakbench.errors import InputError
from leakbench.plugins import load
from leakbench.templates.attacks.catalogue import resolve
from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.attacks.running import candidates
from leakbench.templates.orthonormal import orthonormal
from leakbench.templates.similarity import paired_cosines, unit

SIZE = 32
VECTORS = unit(np.random.default_rng(0).standard_normal((340, SIZE)))
BACKGROUND, SOURCES = VECTORS[:300], VECTORS[300:]
KEY = orthonormal(SIZE, 8 * SIZE, np.random.default_rng(1)).astype(np.float32)


def estimates(name, scheme, responses=None, **options):
    def protect(vectors):
        return scheme(vectors)[None]

    reference, options = resolve(name, options)
    attack = load(reference)(Background(BACKGROUND, np.random.default_rng(2)), **options)
    more = {"granted": (KEY,), "responses": responses, "known": protect(BACKGROUND)}
    if protect(SOURCES).dtype.kind != "f":
        more["compare"] = lambda first, second: (first == second).mean(axis=1)
    return candidates(attack, Observation(protect(SOURCES), protect, scheme, **more), SIZE)


def cosine(*arguments, **options):
    return paired_cosines(estimates(*arguments, **options), SOURCES).max(axis=0).mean()


def test_the_linear_inverse_of_signs_reaches_its_closed_form():
    found = cosine("learnt-linear", lambda x: (x @ np.eye(SIZE) > 0).astype(np.int8))
    assert found == pytest.approx(np.sqrt(2 / np.pi), abs=0.02)


@pytest.mark.parametrize("name", ["learnt-linear", "search", "known-pairs"])
@pytest.mark.parametrize(
    "scheme",
    [
        lambda x: (x @ KEY).reshape(len(x), -1, 4).argmin(axis=2),
        lambda x: ((x @ KEY > 0).reshape(len(x), -1, 2) @ [1, 2] + np.arange(128)) ** 5 % 10007,
        lambda x: np.round(100 * x @ KEY).astype(int),
        lambda x: 1000 + np.tile(x @ KEY, 5),
    ],
    ids=["indices", "scrambled", "rounded", "long"],
)
def test_symbols_and_quantities_are_told_apart(name, scheme):
    assert cosine(name, scheme) > 0.85


@pytest.mark.parametrize(
    ("scheme", "least"),
    [
        (lambda x: np.abs(x @ KEY), 0.85),
        (lambda x: np.abs(x @ KEY).reshape(len(x), -1, 2).argmax(axis=2), 0.5),
    ],
)
def test_a_search_gets_past_a_symmetry_that_blinds_regression(scheme, least):
    assert cosine("learnt-linear", scheme) < 0.15
    assert cosine("search", scheme) > least


def test_a_search_finds_a_match_where_no_sign_can_be_known():
    found = estimates("search", lambda x: np.abs(x) @ KEY)[0]
    assert paired_cosines(np.abs(found), np.abs(SOURCES)).mean() > 0.95


def test_the_network_learns_what_is_not_linear():
    def scheme(x):
        return np.hstack([x[:, :4], x[:, 4:] * np.sign(x[:, :1])])

    assert cosine("learnt-network", scheme) > cosine("learnt-linear", scheme) + 0.3


@pytest.mark.parametrize(
    ("responses", "quantise"),
    [
        (lambda x, key: x @ key, lambda values: (values > 0).astype(np.int8)),
        (lambda x, key: (x @ key).reshape(len(x), -1, 4), lambda values: values.argmax(axis=2)),
        (lambda x, key: (x @ key).clip(0), lambda values: values),
    ],
)
def test_sampling_follows_signs_indices_and_values(responses, quantise):
    assert cosine("sampling", lambda x: quantise(responses(x, KEY)), responses) > 0.93


@pytest.mark.parametrize("name", ["learnt-linear", "learnt-network", "search", "known-pairs"])
def test_a_constant_template_gives_nothing_away(name):
    assert abs(cosine(name, lambda x: np.zeros((len(x), 9), int))) < 0.2


def test_an_attack_without_the_key_cannot_use_it():
    class Cheat:
        knows_parameters, threat = True, "no-key"

        def reconstruct(self, observed):
            assert not observed.granted and observed.known is None
            return observed.protect(SOURCES)

    observed = Observation(SOURCES[None], abs, abs, granted=(KEY,), known=BACKGROUND[None])
    with pytest.raises(InputError, match="without the key"):
        candidates(Cheat(), observed, SIZE)
