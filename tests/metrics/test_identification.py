import json
from pathlib import Path

import numpy as np
import pytest

from leakbench.errors import InputError
from leakbench.metrics.bootstrap import ratio_interval
from leakbench.metrics.identification import cosine_scores, isolates, singling_out, top_one

AUTHORS = json.loads((Path(__file__).parent / "stored/legal-eval.json").read_text())


def people(count, samples):
    names = [f"s{number:03}" for number in range(count)]
    return names, np.repeat(names, samples).tolist()


@pytest.fixture
def scored():
    vectors = np.array(AUTHORS["vectors"])
    enrolment, tests = vectors[:, :2].reshape(-1, 6), vectors[:, 2:].reshape(-1, 6)
    return *cosine_scores(enrolment, people(12, 2)[1], tests), people(12, 5)[1]


def test_identification_matches_the_authors_package(scored):
    for candidates, expected in AUTHORS["linkability"].items():
        assert top_one(*scored, int(candidates)).rate == pytest.approx(expected, abs=1e-12)


def test_singling_out_matches_the_authors_package(scored):
    rows = scored[0].reshape(12, 12, 5)
    for test, expected in enumerate(AUTHORS["isolated"]):
        assert [isolates(row[:, test], np.delete(row, test, 1).ravel()) for row in rows] == expected
    for population, expected in AUTHORS["singling_out"].items():
        found = singling_out(*scored, np.random.default_rng(0), int(population), folds=500)
        assert found.rate == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("candidates", [None, 2, 7])
def test_equal_scores_identify_at_chance(candidates):
    found = top_one(np.zeros((10, 30)), *people(10, 3), candidates)
    assert found.rate == pytest.approx(found.chance) == 1 / (candidates or 10)


@pytest.mark.parametrize(("count", "samples"), [(4, 2), (40, 2), (40, 10)])
def test_random_scores_single_out_at_chance(count, samples):
    rng = np.random.default_rng(0)
    found = [
        singling_out(
            rng.normal(size=(count, count * samples)), *people(count, samples), rng, folds=1
        )
        for _ in range(6000 // count)
    ]
    assert np.mean([each.rate for each in found]) == pytest.approx(found[0].chance, abs=0.025)


def test_hits_belong_to_their_subjects_and_give_an_interval():
    enrolled, tested = people(6, 4)
    scores, rng = np.eye(6).repeat(4, axis=1), np.random.default_rng(0)
    assert singling_out(scores, enrolled, tested, rng).rate == 1
    scores[0, :3] = -1
    found = top_one(scores[::-1], enrolled[::-1], tested)
    assert (found.subjects, found.totals.tolist()) == (enrolled, [4] * 6)
    assert found.hits == pytest.approx([1, 4, 4, 4, 4, 4])
    low, high = ratio_interval(found.hits, found.totals, found.subjects, rng)
    assert low < found.rate < high


def test_scores_that_cannot_be_judged_are_refused():
    rng = np.random.default_rng(0)
    for call, cause in (
        (lambda: top_one([[1, np.nan], [0, 1]], "ab", list("ab")), "without NaN"),
        (lambda: top_one(np.eye(2), "ab", list("ac")), "c is tested but not enrolled"),
        (lambda: top_one(np.eye(2), "ab", list("ab"), 3), "among 3"),
        (lambda: singling_out(np.eye(2), "ab", list("ab"), rng), "two test samples"),
    ):
        with pytest.raises(InputError, match=cause):
            call()
