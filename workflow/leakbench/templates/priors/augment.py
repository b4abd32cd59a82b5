"""More images to learn a prior from."""

import numpy as np
import torch
from torch.nn.functional import affine_grid, grid_sample

from leakbench.templates.training import seed_torch

# Standard deviations of the affine map's entries: scale, slant, and shift in half-widths.
JITTER = ((0.06, 0.08, 0.025), (0.05, 0.05, 0.025))


def with_warped_copies(
    images: np.ndarray, shape: tuple[int, int], copies: int, rng: np.random.Generator
) -> np.ndarray:
    """Return slightly warped copies of (N, n) images, followed by the images themselves."""
    seed_torch(rng)
    planes = torch.tensor(images).view(-1, 1, *shape)

    def warp(batch: torch.Tensor) -> np.ndarray:
        maps = torch.eye(2, 3) + torch.tensor(JITTER) * torch.randn(len(batch), 2, 3)
        grid = affine_grid(maps, list(batch.shape), align_corners=False)
        warped = grid_sample(batch, grid, "bicubic", "border", align_corners=False)
        return warped.flatten(1).numpy().clip(*limits)

    limits = images.min(), images.max()
    return np.vstack([*(warp(b) for _ in range(copies) for b in planes.split(1000)), images])
