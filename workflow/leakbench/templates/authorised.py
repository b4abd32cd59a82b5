"""The authorised user, who holds a noisy probe of the source."""

import numpy as np

from leakbench.templates.encoder import Scheme, largest
from leakbench.templates.likelihood import levels, tilt
from leakbench.templates.similarity import cosines


def purify(templates: np.ndarray, probes: np.ndarray, scheme: Scheme, sparsity: int) -> np.ndarray:
    """Keep a template's entries where its probe's projection has its S_y largest magnitudes."""
    return templates * largest(np.abs(scheme.project(probes)), sparsity)


def shrink(probes: np.ndarray, mean: np.ndarray, variance: float, noise: float) -> np.ndarray:
    """The best scaled probe: what the user has without any template."""
    return mean + (probes - mean) * variance / (variance + noise)


def fuse(
    templates: np.ndarray, estimates: np.ndarray, error: float, scheme: Scheme, threshold: float
) -> np.ndarray:
    """The posterior mean given the template, if sources are `estimates` plus white error."""
    variance = error / threshold**2
    _, slope, _ = tilt(
        levels(templates, scheme.noise_rate / 2),
        scheme.project(estimates) / threshold,
        variance * np.square(scheme.projection).sum(axis=1),
    )
    return estimates + threshold * variance * slope @ scheme.projection


def match(
    templates: np.ndarray, probes: np.ndarray, scheme: Scheme, mean: np.ndarray
) -> np.ndarray:
    """Verification scores, (templates, probes). The population's mean says nothing of identity."""
    return cosines(templates, (probes - mean) @ scheme.projection.T)
