"""Vector approximate message passing (VAMP) between the exact likelihood and a denoiser."""

import torch
from torch import Tensor

from leakbench.hardware import strict_cuda
from leakbench.templates.likelihood import tilt
from leakbench.templates.priors.denoiser import Denoiser

DAMPING = 0.6


@strict_cuda
@torch.no_grad()
def pass_messages(
    denoiser: Denoiser,
    projection: Tensor,
    levels: Tensor,
    noise: float,
    anchor: Tensor,
    anchor_precision: float,
    rounds: int,
) -> tuple[Tensor, Tensor]:
    """Estimate y, (N, n), and the threshold, (N, 1), from k views.

    `projection` is (k m, n) and `levels` (3, N, k, m). `noise` is the enrolment's variance on y.
    `anchor` is one more look at y, through white noise of the given precision.
    """
    count, views, length = levels.shape[1:]
    row_energy = float(projection.square().sum(1).mean())
    share = row_energy * length / projection.shape[1]  # 1 if a view sees all of y
    # Each view's likelihood is stood in for by a Gaussian site with one precision for all entries.
    precision, shift = torch.zeros_like(levels[0, ..., :1]), torch.zeros_like(levels[0])
    start = torch.full_like(anchor[:, :1], 1 / anchor_precision)
    estimate, error, threshold = denoiser(anchor, start)
    for done in range(rounds):
        projected = (estimate @ projection.T).view(count, views, length)
        marginal = row_energy * error[..., None]
        remainder = (1 - precision * marginal).clamp(0.1)
        variance = marginal / remainder
        mean = projected + variance * (precision * projected - shift)
        _, slope, curvature = tilt(levels, mean, variance + noise * row_energy, torch)
        curvature = curvature.mean(2, keepdim=True).clamp(0)
        curvature = torch.maximum(curvature, slope.square().mean(2, keepdim=True) / 2)
        target = curvature / (1 - variance * curvature).clamp(0.1)
        step = DAMPING if done else 1.0
        precision = precision.lerp(target, step)
        shift = shift.lerp(slope * (1 + target * variance) + target * mean, step)
        total = share * precision.sum(1) + anchor_precision
        pull = (shift - precision * projected).flatten(1) @ projection
        noisy = estimate + (pull + anchor_precision * (anchor - estimate)) / total
        estimate, error, threshold = denoiser(noisy, 1 / total)
    return estimate, threshold
