"""The restorer's network: from the log spectra of protected speech to those of plain speech."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, pad

from leakbench.speech.attacks.spectra import BINS

_SECRET = 64  # values that stand for an utterance's secret


def summary(spectra: Tensor) -> Tensor:
    """(2 × BINS,): the mean and deviation of the louder frames, which betray the secret."""
    loudness = spectra.logsumexp(1)
    loud = spectra[loudness >= loudness.median()]
    mean = loud.mean(0)
    return torch.cat([mean, (loud - mean).square().mean(0).sqrt()])


class _Evening(nn.Module):
    """Centres its input and halves its range in decibels, or loudness would swamp the rest."""

    centre: Tensor
    matrix: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("matrix", torch.eye(size))

    def calibrate(self, rows: Tensor, least: float) -> None:
        powers, axes = torch.linalg.eigh(rows.double().T.cov(correction=0))
        self.centre = rows.mean(0)
        self.matrix = (axes * (powers.clamp(0) + least) ** -0.25 @ axes.T).float()

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.centre) @ self.matrix


class _Block(nn.Module):
    def __init__(self, width: int, reach: int) -> None:
        super().__init__()
        self.reach = reach
        self.taps = nn.Parameter(torch.tensor([0.0, 1, 0])[:, None] + 0.3 * torch.randn(3, width))
        self.modulation = nn.Linear(_SECRET, 2 * width)
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, states: Tensor, secret: Tensor) -> Tensor:
        taps, reach = self.taps.to(states.dtype), self.reach
        padded = pad(states, (0, 0, reach, reach))
        mixed = (
            padded[:, : -2 * reach] * taps[0] + states * taps[1] + padded[:, 2 * reach :] * taps[2]
        )
        scale, shift = self.modulation(secret)[:, None].chunk(2, -1)
        mixed = torch.addcmul(shift, layer_norm(mixed, mixed.shape[-1:]), 1 + scale)
        return states + self.down(gelu(self.up(mixed)))


class RestoringNetwork(nn.Module):
    """Untrained, it changes nothing."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.even_spectra, self.even_summaries = _Evening(BINS), _Evening(2 * BINS)
        self.secret = nn.Sequential(
            nn.Linear(2 * BINS, 2 * _SECRET), nn.GELU(), nn.Linear(2 * _SECRET, _SECRET)
        )
        self.first, self.offset = nn.Linear(BINS, width), nn.Linear(_SECRET, width)
        self.blocks = nn.ModuleList(_Block(width, 1 + index % 2) for index in range(blocks))
        self.last = nn.Linear(width, BINS)
        self.kept = nn.Parameter(torch.ones(BINS))
        nn.init.zeros_(self.last.weight)
        nn.init.zeros_(self.last.bias)

    def calibrate(self, spectra: Tensor, summaries: Tensor) -> None:
        self.even_spectra.calibrate(spectra.flatten(0, 1), 0.05)
        self.even_summaries.calibrate(summaries, 1.0)

    def forward(self, spectra: Tensor, summaries: Tensor) -> Tensor:
        """(B, frames, BINS) with their (B, 2 × BINS) summaries, to (B, frames, BINS)."""
        secret = self.secret(self.even_summaries(summaries))
        states = self.first(self.even_spectra(spectra)) + self.offset(secret)[:, None]
        for block in self.blocks:
            states = block(states, secret)
        centre = self.even_spectra.centre
        return centre + self.kept * (spectra - centre) + self.last(states)
