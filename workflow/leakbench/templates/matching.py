"""The best verification score for a probe that is the source plus white noise."""

import numpy as np

from leakbench.templates.encoder import Scheme
from leakbench.templates.likelihood import levels, tilt

ENTRIES = (-1, 0, 1)


def likelihood_ratios(
    templates: np.ndarray,
    estimates: np.ndarray,
    error: float,
    scheme: Scheme,
    population: np.ndarray,
) -> np.ndarray:
    """Log-likelihood ratios, (templates, probes), that a template hides a probe's source.

    Each source is taken to be its row of `estimates` plus white error of variance `error`.
    Under the other hypothesis the entries are as frequent as in the codes of `population`.
    """
    thresholds = scheme.thresholds(estimates)
    means = scheme.project(estimates) / thresholds
    variances = error * np.square(scheme.projection).sum(axis=1) / thresholds**2
    codes, scores = scheme.code(population), np.zeros((len(templates), len(estimates)))
    for entry in ENTRIES:
        likelihood = levels(np.array(entry), scheme.noise_rate / 2)
        mated = tilt(likelihood, means, variances)[0]
        unmated = likelihood[codes + 1].mean(axis=0) + 1 / len(codes)
        scores += (templates == entry).astype(np.float32) @ np.log(mated / unmated).T
    return scores
