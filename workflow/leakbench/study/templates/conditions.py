"""One way of making templates, and the encoders that it stands for."""

import zlib
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path

import numpy as np

from leakbench.templates.authorised import purify
from leakbench.templates.decoys import DecoyScheme
from leakbench.templates.encoder import ProjectionKind, Scheme, draw_projection


def stream(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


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

    @property
    def key(self) -> str:
        return "_".join(map(str, astuple(self)))

    def load(self, folders: list[Path]) -> np.ndarray:
        """The array that one of the folders holds for this condition."""
        files = (folder / f"{self.key}.npy" for folder in folders)
        return np.load(next(file for file in files if file.exists()))


@cache
def _projection(
    seed: int, index: int, dimension: int, length: int, kind: ProjectionKind
) -> np.ndarray:
    return draw_projection(dimension, length, stream(seed, f"projection {index}"), kind)


def add_noise(vectors: np.ndarray, variance: float, rng: np.random.Generator) -> np.ndarray:
    if not variance:
        return vectors
    return vectors + variance**0.5 * rng.standard_normal(vectors.shape, np.float32)


@dataclass(frozen=True, eq=False)
class System:
    """The public parameters of a study: its projections, and the data's mean and variance."""

    mean: np.ndarray
    variance: float
    seed: int
    length: int
    kind: ProjectionKind

    def schemes(self, condition: Condition, pool: np.ndarray | None = None) -> tuple[Scheme, ...]:
        """One for each template. Without a pool of decoys, only their public part."""
        centre = 0.0 if condition.scheme == "stca" else self.mean
        found = []
        for index in range(condition.templates):
            index *= condition.projections == "different"
            matrix = _projection(self.seed, index, len(self.mean), self.length, self.kind)
            public = (matrix, condition.s_x, condition.s_ns, centre)
            if condition.scheme == "decoys" and pool is not None:
                found.append(DecoyScheme(*public, pool=pool))
            else:
                found.append(Scheme(*public))  # type: ignore[arg-type]
        return tuple(found)

    def enrol(
        self,
        condition: Condition,
        schemes: tuple[Scheme, ...],
        rng: np.random.Generator,
        vectors: np.ndarray,
    ) -> np.ndarray:
        """Make the condition's (k, N, m) templates of (N, n) vectors."""
        noise = condition.source_noise * self.variance
        templates = np.stack([s.protect(add_noise(vectors, noise, rng), rng) for s in schemes])
        if condition.s_y:
            probes = add_noise(vectors, condition.probe_noise * self.variance, rng)
            return purify(templates, probes, schemes[0], condition.s_y)
        return templates
