"""A Gaussian fitted to the attacker's few vectors, from which it can draw any number."""

import numpy as np
from sklearn.covariance import ledoit_wolf

from leakbench.templates.similarity import unit

SHRINKAGE = 0.3  # other subjects vary in directions that the background's do not
CENTRED = 0.1  # a mean with less of the energy only shows which subjects happen to be there


class Gaussian:
    """Vectors are mean + z · root, for white z."""

    def __init__(self, samples: np.ndarray) -> None:
        mean = samples.mean(axis=0)
        centred = mean @ mean < CENTRED * np.square(samples).sum(axis=1).mean()
        self.mean = 0 * mean if centred else mean
        deviations = (samples - self.mean).astype(np.float64)
        spectrum, axes = np.linalg.eigh(ledoit_wolf(deviations, assume_centered=True)[0])
        spectrum = (1 - SHRINKAGE) * spectrum + SHRINKAGE * spectrum.mean()
        self.root = (axes * spectrum**0.5).T.astype(np.float32)
        lengths = np.linalg.norm(samples, axis=1)
        self.length = lengths.mean() if lengths.std() < 1e-3 * lengths.mean() else None

    def white(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        return rng.standard_normal((*shape, len(self.root)), np.float32)

    def vectors(self, white: np.ndarray) -> np.ndarray:
        """If the background's vectors all have one length, so do these."""
        vectors = self.mean + white @ self.root
        return vectors if self.length is None else self.length * unit(vectors)
