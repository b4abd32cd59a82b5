"""Invert templates with the key, beside BTPBench's method: python benchmarks/inversion.py FILE

FILE holds labelled vectors. Under each of five keys, a random half of the subjects is the
attacker's background and the other half is attacked. Figures are the percent that the unprotected
matcher accepts at 0.1% false accepts, against the same sample and (another of its subject).
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np
from scipy.optimize import minimize

from leakbench.corpora.vectors import read_labelled
from leakbench.plugins import load
from leakbench.schemes import build, built_in
from leakbench.study.templates.system import System
from leakbench.templates.attacks.catalogue import resolve
from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.attacks.running import candidates
from leakbench.templates.similarity import cosines, unit

KEYS, STARTS, NUDGE = 5, 5, 1e-7
BASELINE_ROWS = 20  # under each key, since it is slow
ATTACKS = ("learnt-linear", "learnt-network", "search")
Protect = Callable[[np.ndarray], np.ndarray]


def minimise_cosine(protect: Protect, template: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """L-BFGS-B on the cosine distance between templates, with a gradient by differences."""
    steps = np.vstack([np.zeros(starts.shape[1]), NUDGE * np.eye(starts.shape[1])])

    def distance(vector: np.ndarray) -> tuple[float, np.ndarray]:
        made = protect(vector + steps)
        found = 1 - made @ template / np.linalg.norm(made, axis=1) / np.linalg.norm(template)
        return found[0], (found[1:] - found[0]) / NUDGE

    runs = (minimize(distance, start, jac=True, method="L-BFGS-B") for start in starts)
    return min(runs, key=lambda run: run.fun).x


def invert(
    system: System, sources: np.ndarray, known: Background, baseline: bool
) -> Iterator[tuple[str, np.ndarray]]:
    """Each attack's (C, N, n) estimates."""
    key, scheme = system.key(), system.protector.scheme

    def protect(vectors: np.ndarray) -> np.ndarray:
        return system.protect(vectors, known.rng, key)

    observed = Observation(
        protect(sources)[None],
        lambda vectors: protect(vectors)[None],
        protect,
        granted=(key,),
        compare=system.compare,
        responses=getattr(scheme, "responses", None),
    )
    for name in (*ATTACKS, *["sampling"] * bool(observed.responses)):
        reference, options = resolve(name, {})
        yield name, candidates(load(reference)(known, **options), observed, system.dimension)
    if baseline:
        starts = unit(known.rng.standard_normal((BASELINE_ROWS, STARTS, system.dimension)))
        pairs = zip(observed.templates[0].astype(float), starts.astype(float), strict=False)
        yield "L-BFGS-B", np.array([[minimise_cosine(protect, *pair) for pair in pairs]])


def race(name: str, options: dict, vectors: np.ndarray, subjects: np.ndarray) -> None:
    scores, rates = cosines(vectors, vectors), dict[str, list]()
    threshold = np.quantile(scores[subjects[:, None] != subjects], 0.999)
    for seed in range(KEYS):
        rng = np.random.default_rng(seed)
        known = np.isin(subjects, rng.permutation(np.unique(subjects))[::2])
        rows, raced = rng.permutation(np.flatnonzero(~known)), name == "polyprotect"
        system = System(build(built_in("templates")[name], options), vectors.shape[1], seed)
        for attack, found in invert(system, vectors[rows], Background(vectors[known], rng), raced):
            accepted = (unit(found) @ vectors[rows].T).max(axis=0) > threshold
            same = np.eye(*accepted.shape, dtype=bool)
            other = (subjects[rows[: len(same)], None] == subjects[rows]) & ~same
            first = accepted[same][:BASELINE_ROWS]
            rates.setdefault(attack, []).append(
                [own.mean() for own in (accepted[same], accepted[other], first)]
            )
    means = {attack: 100 * np.mean(own, axis=0) for attack, own in rates.items()}
    said = [f"{attack} {same:.1f} ({other:.1f})" for attack, (same, other, _) in means.items()]
    if raced:
        said.append(f"learnt-linear on the same templates {means['learnt-linear'][2]:.1f}")
    print(f"{name} {options or ''}: {', '.join(said)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("schemes", nargs="*", default=list(built_in("templates")))
    arguments = parser.parse_args()
    data = read_labelled(arguments.file)
    vectors, subjects = unit(data.vectors - data.vectors.mean(axis=0)), np.array(data.subjects)
    for name in arguments.schemes:
        for options in [{"overlap": n} for n in range(5)] if name == "polyprotect" else [{}]:
            race(name, options, vectors, subjects)


if __name__ == "__main__":
    main()
