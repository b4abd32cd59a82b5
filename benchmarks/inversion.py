"""Invert templates with the key, beside BTPBench's method: python benchmarks/inversion.py FILE

FILE holds labelled vectors. Under each of five keys, a random half of the subjects is the
attacker's background and the other half is attacked. Figures are the percent that the unprotected
matcher accepts at 0.1% false accepts, against the same sample and (another of its subject).
Times are CPU seconds for 1,000 templates at that rate, with the training under every key.
"""

import argparse
from collections.abc import Callable, Iterator
from time import process_time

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
    system: System, sources: np.ndarray, known: Background, solved: int
) -> Iterator[tuple[str, np.ndarray, float]]:
    """Each attack's (C, N, n) estimates and time. The solver gets the first `solved` sources."""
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
        attack, start = load(reference), process_time()
        found = candidates(attack(known, **options), observed, system.dimension)
        yield name, found, process_time() - start
    if solved:
        starts = unit(known.rng.standard_normal((solved, STARTS, system.dimension)))
        pairs = zip(observed.templates[0].astype(float), starts.astype(float), strict=False)
        start = process_time()
        found = np.array([[minimise_cosine(protect, *pair) for pair in pairs]])
        yield "L-BFGS-B", found, process_time() - start


def race(name: str, options: dict, vectors: np.ndarray, subjects: np.ndarray, solved: int) -> None:
    scores, rates = cosines(vectors, vectors), dict[str, list]()
    threshold = np.quantile(scores[subjects[:, None] != subjects], 0.999)
    for seed in range(KEYS):
        rng = np.random.default_rng(seed)
        known = np.isin(subjects, rng.permutation(np.unique(subjects))[::2])
        rows, background = rng.permutation(np.flatnonzero(~known)), Background(vectors[known], rng)
        system = System(build(built_in("templates")[name], options), vectors.shape[1], seed)
        for attack, found, seconds in invert(system, vectors[rows], background, solved):
            accepted = (unit(found) @ vectors[rows].T).max(axis=0) > threshold
            same = np.eye(*accepted.shape, dtype=bool)
            other = (subjects[rows[: len(same)], None] == subjects[rows]) & ~same
            hits = accepted[same], accepted[other], accepted[same][: solved or None]
            rates.setdefault(attack, []).append(
                [*(100 * own.mean() for own in hits), 1000 * seconds / len(same)]
            )
    print(name, options or "")
    for attack, own in rates.items():
        same, other, first, seconds = np.mean(own, axis=0)
        beside = f", {first:.1f} on the solver's templates" * bool(solved)
        print(f"  {attack}: {same:.1f} ({other:.1f}){beside}, {seconds:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("schemes", nargs="*", default=list(built_in("templates")))
    parser.add_argument("--overlaps", nargs="+", type=int, default=range(5), help="of PolyProtect")
    parser.add_argument("--solved", type=int, default=20, help="templates a key for L-BFGS-B")
    arguments = parser.parse_args()
    data = read_labelled(arguments.file)
    vectors, subjects = unit(data.vectors - data.vectors.mean(axis=0)), np.array(data.subjects)
    for name in arguments.schemes:
        if name == "polyprotect":
            for overlap in arguments.overlaps:
                race(name, {"overlap": overlap}, vectors, subjects, arguments.solved)
        else:
            race(name, {}, vectors, subjects, 0)


if __name__ == "__main__":
    main()
