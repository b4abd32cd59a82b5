"""A scheme with a study's keys, and the job that makes the templates that are stolen."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.errors import InputError
from leakbench.schemes import Protector, build
from leakbench.study.templates.folders import Vectors, stream
from leakbench.study.templates.inputs import Source, read_templates

BLOCK = 2048  # rows that a scheme is given at once
LONGEST = 1 << 16


@dataclass(frozen=True)
class System:
    """Runs a scheme, and refuses what it returns unless that is a template or a score."""

    protector: Protector
    dimension: int
    seed: int

    def key(self, *name: object) -> Any:
        return self.protector.keygen(stream(self.seed, f"key {name}"), self.dimension)

    def protect(self, vectors: np.ndarray, rng: np.random.Generator, key: Any) -> np.ndarray:
        blocks = []
        for block in np.split(vectors, range(BLOCK, len(vectors), BLOCK)):
            made = self._numbers("protect", self.protector.protect(block, rng, key), len(block))
            if made.shape[1] > LONGEST:
                raise InputError(f"A template has {made.shape[1]} values. The limit is {LONGEST}.")
            blocks.append(made)
        return np.concatenate(blocks)

    def compare(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        scores = self._numbers("compare", self.protector.compare(first, second), len(first))
        if scores.shape[1] > 1:
            raise InputError("compare returned several scores for a pair of rows. Return one.")
        return scores[:, 0].astype(float)

    def _numbers(self, method: str, returned: Any, rows: int) -> np.ndarray:
        values, name = np.asarray(returned), f"{type(self.protector.scheme).__name__}.{method}"
        if values.dtype.kind not in "biuf" or values.shape[:1] != (rows,) or not values.size:
            raise InputError(
                f"{name} returned {values.dtype} of shape {values.shape} for {rows} rows. "
                "Return an array of real numbers, with one row for each."
            )
        if not np.isfinite(values).all():
            raise InputError(f"{name} returned NaN or infinity. Return finite numbers.")
        return values.reshape(rows, -1).astype(np.int8 if values.dtype == bool else values.dtype)


def _hand_over(out: Path, data: Path, templates: list[np.ndarray], known: list[np.ndarray]) -> None:
    """Write all that an attacker may see: for each fold, its templates and those of known pairs."""
    arrays = {f"templates {fold}": own for fold, own in enumerate(templates)}
    arrays |= {f"known {fold}": own for fold, own in enumerate(known)}
    np.savez_compressed(out / "stolen.npz", allow_pickle=False, **arrays)
    shutil.copyfile(data / "background.npz", out / "background.npz")


def create(
    out: Path, data: Path, scheme: str, options: Mapping[str, Any], held: int, pairs: int, seed: int
) -> None:
    """Protect each source under `held` keys, and the first `pairs` of the background under one."""
    sources, background = Vectors.load(data, "sources"), Vectors.load(data, "background")
    system = System(build(scheme, options), sources.vectors.shape[1], seed)
    templates, known, rng = [], [], stream(seed, "enrolment")
    for fold in range(sources.folds.max() + 1):
        keys = [system.key(fold, index) for index in range(held)]
        own, others = sources.folds == fold, background.folds != fold
        templates.append(np.stack([system.protect(sources.vectors[own], rng, k) for k in keys]))
        known.append(system.protect(background.vectors[others][:pairs], rng, keys[0])[None])
    _hand_over(out, data, templates, known)


def adopt(out: Path, data: Path, files: list[tuple[str, Source]], pairs: int) -> None:
    """The same from files of templates: the evaluation set's, and perhaps the training set's."""
    sources, background = Vectors.load(data, "sources"), Vectors.load(data, "background")
    made, folds = [read_templates(*file) for file in files], range(sources.folds.max() + 1)
    templates = [made[0][None, sources.rows[sources.folds == fold]] for fold in folds]
    known = [made[-1][None, background.rows[background.folds != fold][:pairs]] for fold in folds]
    _hand_over(out, data, templates, known)
