"""The decoy defence: spend the noise budget on the codes of other samples."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from leakbench.templates.encoder import Scheme, ambiguize


@dataclass(frozen=True, eq=False)
class DecoyScheme(Scheme):
    """Adds the codes of random members of `pool`, one after another, until S_ns is spent.

    An entry that is already set stays, so the source's code survives whole.
    """

    pool: np.ndarray = field(kw_only=True)  # (P, n)

    @cached_property
    def _pool_strengths(self) -> np.ndarray:
        """The pool's codes, with magnitudes in (0, 1] that rank each code's entries."""
        magnitudes = np.abs(self.project(self.pool))
        return self.code(self.pool) * magnitudes / (magnitudes.max() or 1)

    def protect(self, vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        codes = self.code(vectors)
        # Codes overlap, so spare decoys are drawn. Random signs fill what even they leave.
        count = 2 * (self.ambiguization // self.sparsity + 1)
        noise = rng.random(codes.shape, np.float32) - 0.5
        for precedence in range(1, count + 1):
            decoys = self._pool_strengths[rng.integers(len(self.pool), size=len(codes))]
            noise = np.where(decoys != 0, decoys + np.copysign(precedence, decoys), noise)
        return ambiguize(codes, self.ambiguization, noise)
