"""Search for vectors whose templates match, by calling the scheme and nothing more.

Regression returns the mean of all vectors that fit a template. Under a symmetry, as when x and −x
get the same one, that mean is zero. A search ends at one of them instead.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.attacks.learnt_linear import LinearInverse, draw_white
from leakbench.templates.priors.gaussian import Gaussian
from leakbench.templates.similarity import unit

BLIND = 0.02  # a linear inverse that explains less of the variance shows no way to go
NEAR = 0.8  # a match is as good as that of a vector with this correlation
TURN = (0.3, 0.05)  # radians, at the first and the last step
OFFSPRING = 16  # pairs in each generation


@dataclass
class Search:
    """Works on the prior's white coordinates z."""

    background: Background
    draws: int
    chains: int
    iterations: int
    generations: int
    knows_parameters = False

    def reconstruct(self, observed: Observation) -> np.ndarray:
        self.prior, self.observed = Gaussian(self.background.samples), observed
        white = draw_white(self.prior, self.draws, observed, self.background.rng)
        pool = self._protect(white)
        inverse, templates = LinearInverse(pool, white), observed.templates
        near = NEAR * white[:200] + (1 - NEAR**2) ** 0.5 * white[-200:]
        enough = np.median(self._match(near[None], pool[:, :200]))
        found = self._follow(inverse) if inverse.explained > BLIND else None
        if found is None or np.median(self._match(found[None], templates)) < enough:
            axes = self._second_order(inverse, pool, white)
            starts = np.stack([axes, -axes, axes if found is None else found])
            best = self._match(starts, templates).argmax(axis=0)
            found = self._evolve(starts[best, np.arange(len(best))], enough)
        vectors = self.prior.vectors(found)
        mirrored = observed.protect(-self.prior.vectors(white[:200]))
        if np.median(sum(map(observed.compare, mirrored, pool[:, :200]))) > enough:
            return np.stack([vectors, -vectors])
        return vectors

    def _protect(self, white: np.ndarray) -> np.ndarray:
        return self.observed.protect(self.prior.vectors(white))

    def _match(self, white: np.ndarray, templates: np.ndarray) -> np.ndarray:
        """The scheme's own scores, (C, N), of (C, N, n) guesses at (k, N, m) templates."""
        guessed = self._protect(white.reshape(-1, white.shape[-1]))
        pairs = zip(guessed, np.tile(templates, (1, len(white), 1)), strict=True)
        return np.sum([self.observed.compare(*pair) for pair in pairs], 0).reshape(white.shape[:2])

    def _follow(self, inverse: LinearInverse) -> np.ndarray:
        """Move random vectors until their templates invert alike, and take their mean."""
        wanted = inverse(self.observed.templates)
        starts = self.prior.white(self.background.rng, max(1, self.chains // 2), len(wanted))
        white = np.concatenate([starts, -starts])
        for step in np.linspace(1, 0.3, self.iterations, dtype=np.float32):
            reached = inverse(self._protect(white.reshape(-1, white.shape[-1])))
            move = wanted - reached.reshape(white.shape)
            # Where a scheme is steeper than on average, a full step would overshoot.
            white += step * move / (move.std(axis=2, keepdims=True) / step).clip(1)
        return white.mean(axis=0)

    def _second_order(
        self, inverse: LinearInverse, pool: np.ndarray, white: np.ndarray
    ) -> np.ndarray:
        """Find the axis along which the draws with similar templates spread most."""
        columns: list[Any] = [
            each.columns(own).T for each, own in zip(inverse.features, pool, strict=True)
        ]
        columns = [each.tocsr() if issparse(each) else each for each in columns]

        def likeness(templates: np.ndarray) -> np.ndarray:
            parts = zip(inverse.features, templates, columns, strict=True)
            shared: Any = sum(features.columns(own) @ drawn for features, own, drawn in parts)
            shared = shared.toarray() if issparse(shared) else shared
            return shared - shared.mean(axis=1, keepdims=True)

        def pull(weights: np.ndarray, axes: np.ndarray) -> np.ndarray:
            return (weights * (axes @ white.T)) @ white

        wanted = likeness(self.observed.templates)
        axes = unit(white[wanted.argmax(axis=1)])
        for _ in range(self.iterations):
            axes = unit(axes + 2 * unit(pull(wanted, axes)))
        radius = white.shape[1] ** 0.5
        for step in np.geomspace(*TURN, self.iterations, dtype=np.float32):
            turn = pull(wanted - likeness(self._protect(radius * axes)), axes)
            axes = unit(axes + step * unit(turn - (turn * axes).sum(1, keepdims=True) * axes))
        return radius * axes

    def _evolve(self, white: np.ndarray, enough: float) -> np.ndarray:
        """An evolution strategy on the scheme's own score, for the rows that match badly."""
        rng, templates = self.background.rng, self.observed.templates
        rows = np.flatnonzero(self._match(white[None], templates)[0] <= enough)
        radius = white.shape[1] ** 0.5
        for spread in np.geomspace(0.5, 0.15, self.generations if len(rows) else 0):
            moves = self.prior.white(rng, OFFSPRING, len(rows))
            tried = white[rows] + np.float32(spread) * np.concatenate([moves, -moves])
            gains = np.subtract(*np.split(self._match(tried, templates[:, rows]), 2))
            direction = unit(np.einsum("cr,crn->rn", gains, moves))
            white[rows] = radius * unit(white[rows] + 0.6 * spread * radius * direction)
        return white
