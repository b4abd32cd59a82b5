"""Top-1 identification and singling out: the legal criteria of Vauquier et al. (Interspeech 2025).

Scores have shape (S, T): one row for each enrolled subject, one column for each test sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import betabinom, hypergeom

from leakbench.errors import InputError


@dataclass(frozen=True, eq=False)
class Hits:
    """`ratio_interval(hits, totals, subjects, rng)` gives the interval of `rate`."""

    subjects: list[str]
    hits: np.ndarray  # of each subject; fractional where they are expectations
    totals: np.ndarray
    chance: float  # the rate of scores that say nothing about the subject

    @property
    def rate(self) -> float:
        return float(self.hits.sum() / self.totals.sum())


def cosine_scores(
    enrolment: ArrayLike, enrolment_subjects: Sequence[str], tests: ArrayLike
) -> tuple[np.ndarray, list[str]]:
    """Score (T, n) tests against each subject's mean of (E, n) vectors; name the rows."""
    names, owner = np.unique(np.asarray(enrolment_subjects, str), return_inverse=True)
    enrolment = np.asarray(enrolment, float)
    models = np.zeros((len(names), enrolment.shape[1]))
    np.add.at(models, owner, enrolment)
    return _unit(models) @ _unit(np.asarray(tests, float)).T, names.tolist()


def top_one(
    scores: ArrayLike,
    enrolled: Sequence[str],
    test_subjects: Sequence[str],
    candidates: int | None = None,
) -> Hits:
    """How often a sample's own subject scores highest: the paper's linkability.

    With fewer `candidates` (N′) than are enrolled, this is the mean over all choices of the
    rivals. A tie is shared, so that equal scores give chance.
    """
    scores, rows = _checked(scores, enrolled, test_subjects)
    if unknown := sorted(set(test_subjects) - rows.keys()):
        raise InputError(f"{unknown[0]} is tested but not enrolled. Enrol every test subject.")
    count = _set_size(candidates, len(rows))
    own = scores[[rows[name] for name in test_subjects], np.arange(scores.shape[1])]
    above, level = (scores > own).sum(axis=0), (scores == own).sum(axis=0)
    # At rank r, the subject wins if none of the r above it is drawn as a rival.
    wins = np.r_[0, hypergeom.pmf(0, len(rows) - 1, np.arange(len(rows)), count - 1).cumsum()]
    names, owner = np.unique(np.asarray(test_subjects, str), return_inverse=True)
    hits = np.bincount(owner, (wins[above + level] - wins[above]) / level)
    return Hits(names.tolist(), hits, np.bincount(owner), 1 / count)


def isolates(tests: np.ndarray, calibration: np.ndarray) -> bool:
    """Whether exactly one of N scores passes the threshold that 1/N of the calibration passes."""
    passing = round(len(calibration) / len(tests))
    around = np.partition(calibration, [-passing - 1, -passing])[[-passing - 1, -passing]]
    return bool((tests > around.mean()).sum() == 1)


def singling_out(
    scores: ArrayLike,
    enrolled: Sequence[str],
    test_subjects: Sequence[str],
    rng: np.random.Generator,
    population: int | None = None,
    folds: int = 10,
    most_calibration: int = 9,
) -> Hits:
    """How often a subject's model isolates one person, whoever it is, among `population` (N).

    Each fold draws a test sample of each subject, and up to `most_calibration` (M) others to set
    the threshold. Subjects with fewer than two samples take no part.
    """
    scores, rows = _checked(scores, enrolled, test_subjects)
    owners = np.asarray(test_subjects, str)
    columns = {name: np.flatnonzero(owners == name) for name in np.unique(owners).tolist()}
    columns = {name: own for name, own in columns.items() if len(own) > 1}
    attackers = {name: place for place, name in enumerate(columns) if name in rows}
    if len(columns) < 2 or not attackers:
        raise InputError("Singling out needs two subjects with two test samples, one enrolled.")
    count = _set_size(population, len(columns))
    hits, sizes = np.zeros(len(attackers)), []
    for _ in range(folds):
        drawn = np.full((len(columns), 1 + most_calibration), -1)
        for row, own in zip(drawn, columns.values(), strict=True):
            row[: len(own)] = rng.permutation(own)[: len(row)]
        for number, (name, place) in enumerate(attackers.items()):
            others = rng.choice(len(columns) - 1, count - 1, replace=False)
            people = drawn[np.r_[place, others + (others >= place)]]
            calibration = people[:, 1:][people[:, 1:] >= 0]
            hits[number] += isolates(*(scores[rows[name], x] for x in (people[:, 0], calibration)))
            sizes.append(len(calibration))
    # The share of samples above a threshold midway between two ranks is close to beta distributed.
    passing = np.round(np.array(sizes) / count)
    chance = betabinom.pmf(1, count, passing + 0.5, sizes - passing + 0.5).mean()
    return Hits(list(attackers), hits, np.full(len(hits), folds), float(chance))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)


def _checked(
    scores: ArrayLike, enrolled: Sequence[str], test_subjects: Sequence[str]
) -> tuple[np.ndarray, dict[str, int]]:
    scores, rows = np.asarray(scores), {name: row for row, name in enumerate(enrolled)}
    if scores.shape != (len(rows), len(test_subjects)) or not scores.size or np.isnan(scores).any():
        raise InputError(
            f"Give scores without NaN for {len(rows)} enrolled subjects by {len(test_subjects)} "
            f"test samples. These have shape {scores.shape}."
        )
    return scores, rows


def _set_size(wanted: int | None, available: int) -> int:
    count = available if wanted is None else wanted
    if not 2 <= count <= available:
        raise InputError(f"Cannot choose among {count} subjects. Give 2 or more of {available}.")
    return count
