"""One way of making templates, the encoders that it stands for, and the job that makes them."""

from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.study.templates.folders import Vectors, stream
from leakbench.templates.authorised import purify
from leakbench.templates.decoys import DecoyScheme
from leakbench.templates.encoder import Scheme, draw_projection


@dataclass(frozen=True)
class Condition:
    samples: int
    s_x: int
    s_ns: int
    scheme: str = "stca"  # or "centred", or "decoys"
    templates: int = 1  # of each source
    projections: str = "same"  # or "different"
    source_noise: float = 0.0  # both noises are variances, as shares of the data's
    linking: bool = False  # the templates are attacked one by one, and the results compared
    s_y: int = 0  # if positive, the authorised user has purified the template with a probe
    probe_noise: float = 0.0
    matrix: str = ""  # the kind of projection, if it is not the study's

    @property
    def key(self) -> str:
        return "_".join(map(str, astuple(self))).rstrip("_")

    def load(self, *folders: Path) -> np.ndarray:
        """The array that one of the folders holds for this condition."""
        return np.load(next(f for folder in folders if (f := folder / f"{self.key}.npy").exists()))


@cache
def _projection(seed: int, index: int, dimension: int, length: int, kind: Any) -> np.ndarray:
    return draw_projection(dimension, length, stream(seed, f"projection {index}"), kind)


class System:
    """The public parameters of a study: its projections, and the background's mean and variance."""

    def __init__(self, background: Path, seed: int, length: int, matrix: str) -> None:
        self.seed, self.length, self.matrix = seed, length, matrix
        self.known = Vectors.load(background, "part")
        self.mean = self.known.vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.variance = float(np.square(self.known.vectors - self.mean).mean())

    def noisy(self, vectors: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
        if not share:
            return vectors
        deviation = (share * self.variance) ** 0.5
        return vectors + deviation * rng.standard_normal(vectors.shape, np.float32)

    def schemes(self, condition: Condition, pool: np.ndarray | None = None) -> tuple[Scheme, ...]:
        """One for each template. Without a pool of decoys, only their public part."""
        centre = 0.0 if condition.scheme == "stca" else self.mean
        found, shape = [], (len(self.mean), self.length, condition.matrix or self.matrix)
        for index in range(condition.templates):
            matrix = _projection(self.seed, index * (condition.projections == "different"), *shape)
            public: Any = (matrix, condition.s_x, condition.s_ns, centre)
            secret = condition.scheme == "decoys" and pool is not None
            found.append(DecoyScheme(*public, pool=pool) if secret else Scheme(*public))  # type: ignore[arg-type]
        return tuple(found)

    def enrol(
        self, case: Condition, schemes: tuple[Scheme, ...], rng: np.random.Generator, x: np.ndarray
    ) -> np.ndarray:
        """Make the condition's (k, N, m) templates of (N, n) vectors."""
        made = np.stack([s.protect(self.noisy(x, case.source_noise, rng), rng) for s in schemes])
        if case.s_y:
            return purify(made, self.noisy(x, case.probe_noise, rng), schemes[0], case.s_y)
        return made


def create(out: Path, sources: Path, conditions: list[dict[str, Any]], **setup: Any) -> None:
    system, truth = System(**setup), Vectors.load(sources, "part")
    for condition in (Condition(**fields) for fields in conditions):
        schemes, rng = system.schemes(condition, truth.pool), stream(system.seed, condition.key)
        templates = system.enrol(condition, schemes, rng, truth.vectors[: condition.samples])
        np.save(out / f"{condition.key}.npy", templates)
