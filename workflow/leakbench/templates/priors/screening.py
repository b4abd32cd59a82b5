"""A quick log evidence of every component of a mixture, to pick those worth refining.

Entries count as independent, with a second-order term for their coupling through the latent h.
"""

import torch
from torch import Tensor

from leakbench.templates.likelihood import tilt

MOST_KINDS = 8  # with more, a table costs more than going through the entries
BLOCK, ROWS = 64, 128  # components and sources at a time, to stay in the cache


def screen(levels: Tensor, means: Tensor, loadings: Tensor, residuals: Tensor) -> Tensor:
    """(N, C), from levels (3, N, m), means and residuals (C, m), and loadings (C, m, R)."""
    priors = means, loadings.square().sum(2) + residuals, loadings
    if (kinds := _kinds(levels)) is None:
        found = [
            torch.cat([_by_entry(rows, *prior) for rows in levels.split(ROWS, dim=1)])
            for prior in zip(*priors, strict=True)
        ]
        return torch.stack(found, 1)
    is_kind = (levels[:, :, None] == kinds[:, None, 1:, None]).all(0).flatten(1).float()
    blocks = zip(*(each.split(BLOCK) for each in priors), strict=True)
    return torch.cat([_by_table(kinds, is_kind, *block) for block in blocks], 1)


def _kinds(levels: Tensor) -> Tensor | None:
    """The distinct levels, (3, K), that entries have, or None if there are many."""
    left, kinds = levels.flatten(1), list[Tensor]()
    while left.numel() and len(kinds) < MOST_KINDS:
        kinds.append(left[:, 0])
        left = left[:, (left != left[:, :1]).any(0)]
    return None if left.numel() else torch.stack(kinds, 1)


def _by_table(
    kinds: Tensor, is_kind: Tensor, means: Tensor, variances: Tensor, loadings: Tensor
) -> Tensor:
    """All sums over the entries as one product. `is_kind` marks all kinds but the first."""
    mass, slope, _ = tilt(kinds[..., None, None], means.T, variances.T, torch)
    pull = slope[..., None] * loadings.transpose(0, 1)
    table = torch.cat([mass.log()[..., None], pull, pull.square()], 3).flatten(2)
    sums = torch.addmm(table[0].sum(0), is_kind, (table[1:] - table[0]).flatten(0, 1))
    sums = sums.unflatten(1, (len(means), -1))
    return sums[..., 0] + _coupling(*sums[..., 1:].chunk(2, dim=2))


def _by_entry(levels: Tensor, mean: Tensor, variance: Tensor, loadings: Tensor) -> Tensor:
    regions = torch.eye(3, device=levels.device)[..., None]
    region_mass, region_slope, _ = tilt(regions, mean, variance, torch)
    moment = region_mass * region_slope
    mass = (levels[0] * region_mass[0]).addcmul_(levels[1], region_mass[1])
    mass = mass.addcmul_(levels[2], region_mass[2]).clamp_(1e-10)
    slope = (levels[0] * moment[0]).addcmul_(levels[1], moment[1]).addcmul_(levels[2], moment[2])
    slope /= mass
    return mass.log_().sum(1) + _coupling(slope @ loadings, slope.square() @ loadings.square())


def _coupling(pull: Tensor, stiffness: Tensor) -> Tensor:
    return (pull.square() / (1 + stiffness) - stiffness.log1p()).sum(-1) / 2
