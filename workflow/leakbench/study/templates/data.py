"""The job that picks the vectors to attack, and those that the attackers learn from."""

from pathlib import Path

import numpy as np

from leakbench.study.templates.folders import Vectors, stream
from leakbench.study.templates.inputs import Source, check_subjects, read_subjects
from leakbench.templates.similarity import unit

MOST_SUBJECTS, MOST_BACKGROUND = 200, 10_000
OF_A_SUBJECT = (5, 20)  # the limit on one subject's sources; it is lower when there are many


def _choose(labels: np.ndarray, samples: int, keys: int, rng: np.random.Generator) -> np.ndarray:
    """Each subject's fold, and -1 for those who are not attacked. Also limits their rows."""
    counts = np.bincount(labels)
    usable = rng.permutation(np.flatnonzero(counts > 1))[:MOST_SUBJECTS]
    most = np.clip(samples // len(usable), *OF_A_SUBJECT)
    usable = usable[np.minimum(counts[usable], most).cumsum() <= samples]
    folds = np.full(len(labels), -1)
    # Impostor trials stay inside a fold, so each needs two subjects.
    for place, subject in enumerate(usable):
        rows = np.flatnonzero(labels == subject)
        folds[rng.permutation(rows)[:most]] = place % min(keys, len(usable) // 2)
    return folds


def split(
    out: Path,
    samples: int,
    keys: int,
    standardise: bool,
    seed: int,
    evaluation: Source | None = None,
    training: Source | None = None,
    embeddings: Path | None = None,
) -> None:
    """Every fold has its own key. Without training data, it learns from the other subjects."""
    if embeddings:
        with np.load(embeddings / "embeddings.npz") as file:
            sides = [(file[side], file[f"{side}_speakers"]) for side in ("test", "train")]
        check_subjects("The speech evaluation set", sides[0][1].tolist())
    else:
        files = [read_subjects(source) for source in (evaluation, training) if source]
        sides = [(data.vectors, np.array(data.subjects)) for data in files]
    rng = stream(seed, "split")

    def part(side: int, folds: np.ndarray, rows: np.ndarray) -> Vectors:
        vectors, rows = sides[side][0], rng.permutation(rows)[:MOST_BACKGROUND]
        chosen = vectors[rows]
        if standardise:
            centred = chosen - vectors.mean(axis=0, dtype=np.float64)
            chosen = unit(centred / np.abs(centred).max())
        labels = np.unique(sides[side][1][rows], return_inverse=True)[1]
        return Vectors(chosen.astype(np.float32), labels, folds[rows], rows)

    labels = np.unique(sides[0][1], return_inverse=True)[1]
    folds = _choose(labels, samples, keys, rng)
    part(0, folds, np.flatnonzero(folds >= 0)).save(out, "sources")
    if len(sides) > 1:
        folds = np.full(len(sides[1][0]), -1)
    else:
        of_subject = np.full(labels.max() + 1, -1)
        np.maximum.at(of_subject, labels, folds)
        folds = of_subject[labels]
    part(len(sides) - 1, folds, np.arange(len(folds))).save(out, "background")
