"""What every built-in template scheme and attack must do."""

import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest

from leakbench.plugins import load
from leakbench.schemes import build, built_in
from leakbench.study.templates.system import System
from leakbench.templates.attacks.catalogue import BUILT_IN, FITTED, resolve
from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.attacks.running import candidates
from leakbench.templates.similarity import paired_cosines, unit

SCHEMES, SIZE = built_in("templates"), 36
VECTORS = unit(np.random.default_rng(0).standard_normal((260, SIZE)) / np.arange(3, SIZE + 3))
BACKGROUND, SOURCES = VECTORS[:220], VECTORS[220:]
SMALL = {"steps": 60, "further_steps": 10, "pairs": 1000, "draws": 20, "iterations": 12}


def system(name, size=SIZE):
    return System(build(SCHEMES[name], {}), size, 0)


def protect(name, vectors, key=0):
    own = system(name, vectors.shape[1])
    return own.protect(vectors, np.random.default_rng(0), own.key(key))


def attack(name, scheme, held=1, background=None):
    own, rng = system(scheme), np.random.default_rng(1)
    keys = tuple(map(own.key, range(held)))

    def enrol(vectors):
        return np.stack([own.protect(vectors, rng, key) for key in keys])

    observed = Observation(
        enrol(SOURCES),
        enrol,
        getattr(keys[0], "code", None),
        granted=keys,
        compare=own.compare,
        responses=getattr(own.protector.scheme, "responses", None),
        restore=lambda templates, key: templates @ key.projection,
        known=enrol(BACKGROUND),
    )
    reference, options = resolve(name, {o: v for o, v in SMALL.items() if o in BUILT_IN[name][1]})
    attacker = load(reference)(background or Background(BACKGROUND, rng), **options)
    return candidates(attacker, observed, SIZE)


@pytest.mark.parametrize("name", SCHEMES)
class TestScheme:
    def test_it_has_a_summary_and_defaults_for_all_its_settings(self, name):
        scheme = load(SCHEMES[name])()
        assert scheme.__doc__.partition("\n")[0].endswith(".") and fields(scheme)

    @pytest.mark.parametrize("size", [2, 7, SIZE])
    def test_it_repeats_and_leaves_its_input_alone(self, name, size):
        vectors = SOURCES[:, :size].copy()
        scheme, rng = load(SCHEMES[name])(), np.random.default_rng(0)
        scheme.protect(vectors, rng, scheme.keygen(rng, size))
        assert (vectors == SOURCES[:, :size]).all()
        assert (protect(name, vectors) == protect(name, vectors)).all()

    def test_it_recognises_under_one_key_and_not_under_another(self, name):
        templates, compare = protect(name, SOURCES), system(name).compare
        near = compare(templates, protect(name, unit(SOURCES + BACKGROUND[:40] / 5))).mean()
        assert near > compare(templates, protect(name, BACKGROUND[:40])).mean() + 0.1
        assert near > compare(templates, protect(name, SOURCES, key=1)).mean() + 0.1

    def test_a_search_inverts_two_of_its_templates(self, name):
        assert paired_cosines(attack("search", name, 2), SOURCES).max(axis=0).mean() > 0.45


@pytest.mark.parametrize("name", BUILT_IN)
def test_an_attack_repeats_and_beats_guessing(name):
    scheme = "biohash" if name == "sampling" else "stca"
    first, second = attack(name, scheme), attack(name, scheme)
    assert first.shape[1:] == SOURCES.shape and np.array_equal(first, second)
    gain = paired_cosines(first, SOURCES).max(axis=0).mean()
    assert abs(gain) < 0.2 if name == "as-is" else gain > 0.25


@pytest.mark.parametrize("name", FITTED)
def test_what_an_attack_has_learnt_is_stored_and_not_learnt_again(name, tmp_path):
    from leakbench.templates.attacks.learnt_file import load_learnt, save_learnt

    first, second = (Background(BACKGROUND, np.random.default_rng(2)) for _ in range(2))
    attack(name, "stca", background=first)
    save_learnt(first, tmp_path)
    load_learnt(second, tmp_path)
    loaded = dict(second.learnt)
    attack(name, "stca", background=second)
    assert loaded.keys() == first.learnt.keys() == second.learnt.keys() and loaded
    assert all(second.learnt[key] is value for key, value in loaded.items())


def test_schemes_and_the_planner_are_light_to_import():
    modules = [*(r.partition(":")[0] for r in SCHEMES.values()), "leakbench.study.templates.plan"]
    code = f"import sys, {', '.join(modules)}; print({{'torch', 'sklearn'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
