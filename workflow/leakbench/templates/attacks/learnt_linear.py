"""Ridge regression from templates to vectors, on pairs that the attacker makes or has found."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from leakbench.templates.attacks.features import Features
from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.priors.gaussian import Gaussian

MOST_VALUES = 1 << 26  # in the drawn vectors and their templates, which bounds the memory


class LinearInverse:
    """Fitted to (k, M, m) templates of (M, n) vectors."""

    def __init__(self, templates: np.ndarray, vectors: np.ndarray) -> None:
        self.mean = vectors.mean(axis=0)
        targets = vectors - self.mean
        self.features = [Features(each, targets) for each in templates]
        inputs = np.hstack([each.fitted for each in self.features])
        self.centre, self.scale = inputs.mean(axis=0), inputs.std(axis=0).clip(1e-12)
        self.inputs = (inputs - self.centre) / self.scale
        self.weights, error = _ridge(self.inputs, targets)
        self.explained = 1 - error / max(float(np.square(targets).sum()), 1e-30)

    def encode(self, templates: np.ndarray) -> np.ndarray:
        inputs = [features(each) for features, each in zip(self.features, templates, strict=True)]
        return (np.hstack(inputs) - self.centre) / self.scale

    def __call__(self, templates: np.ndarray) -> np.ndarray:
        return self.mean + self.encode(templates) @ self.weights


def _ridge(inputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights, and their squared error, at the penalty that cross-validates best (GCV)."""
    count = len(inputs)
    spectrum, axes = eigh((inputs.T @ inputs).astype(np.float64), driver="evd")
    spectrum, pull = spectrum.clip(0), axes.T @ (inputs.T @ targets)
    penalties = count * np.logspace(-5, 3, 17)[:, None]
    gains = (spectrum + 2 * penalties) / (spectrum + penalties) ** 2 @ np.square(pull).sum(axis=1)
    total = np.square(targets).sum(dtype=np.float64)
    freedom = 1 + (spectrum / (spectrum + penalties)).sum(axis=1)
    errors = (total - gains).clip(1e-6 * total) / (1 - freedom / count).clip(1e-9) ** 2
    weights = axes @ (pull / (spectrum + penalties[errors.argmin()])[:, None])
    return weights.astype(np.float32), float(errors.min())


def draw_white(
    prior: Gaussian, draws: int, observed: Observation, rng: np.random.Generator
) -> np.ndarray:
    """`draws` white vectors for each value that a vector has."""
    dimension = len(prior.mean)
    most = MOST_VALUES // (dimension + observed.templates[:, 0].size)
    return prior.white(rng, max(400, min(draws * max(dimension, 64), most)))


@dataclass
class LearntLinear:
    background: Background
    draws: int
    knows_parameters = False

    def reconstruct(self, observed: Observation) -> np.ndarray:
        prior = Gaussian(self.background.samples)
        vectors = prior.vectors(draw_white(prior, self.draws, observed, self.background.rng))
        return LinearInverse(observed.protect(vectors), vectors)(observed.templates)


@dataclass
class KnownPairs:
    background: Background
    knows_parameters = False
    threat = "known-pairs"

    def reconstruct(self, observed: Observation) -> np.ndarray:
        assert observed.known is not None
        vectors = self.background.samples[: observed.known.shape[1]]
        return LinearInverse(observed.known, vectors)(observed.templates)
