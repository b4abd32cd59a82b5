"""Closed-form parts of a speaker back end."""

import numpy as np
import torch
from torch import Tensor

_MOST_FLATTENED = 60


def fit_whitening(vectors: Tensor, speakers: list[str], shrinkage: float) -> tuple[Tensor, Tensor]:
    """Return the centre, and a matrix that whitens the shrunk within-speaker covariance.

    `vectors` is (utterances, d). Each coordinate is first scaled to unit within-speaker variance,
    so that the shrinkage pulls toward the diagonal.
    """
    vectors = vectors.double()
    members = torch.nn.functional.one_hot(
        torch.from_numpy(np.unique(speakers, return_inverse=True)[1])
    ).double()
    within = vectors - members @ (members.T @ vectors / members.sum(0)[:, None])
    if not within.any():  # no speaker has two utterances
        within = vectors - vectors.mean(0)
    scale = within.square().mean(0).sqrt()
    scale = scale + 1e-3 * scale.mean() + 1e-12
    _, spread, axes = torch.linalg.svd(within / scale / len(vectors) ** 0.5, full_matrices=False)
    gains = ((1 - shrinkage) * spread**2 + shrinkage).rsqrt() - shrinkage**-0.5
    whitening = shrinkage**-0.5 * torch.eye(len(scale)) + axes.T * gains @ axes
    whitening = whitening / scale[:, None]
    # A few directions would otherwise decide every cosine, so halve their lead in decibels.
    centre = vectors.mean(0)
    _, spread, axes = torch.linalg.svd((vectors - centre) @ whitening, full_matrices=False)
    leading = min(members.shape[1], int((spread > 1e-6 * spread[0]).sum()), _MOST_FLATTENED)
    spread, axes = spread[:leading], axes[:leading]
    whitening += whitening @ axes.T * ((spread[-1:] / spread).sqrt() - 1) @ axes
    return centre.float(), whitening.float()
