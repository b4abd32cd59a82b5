"""The restorer's network: from the log spectra of protected speech to those of plain speech."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, pad

from leakbench.speech.attacks.spectra import BINS


def summary(spectra: Tensor) -> Tensor:
    """(2, BINS): the mean and the deviation over an utterance, which betray its secret."""
    mean = spectra.mean(0)
    return torch.stack([mean, (spectra - mean).square().mean(0).sqrt()])


class _Block(nn.Module):
    def __init__(self, width: int, reach: int) -> None:
        super().__init__()
        self.reach = reach
        self.taps = nn.Parameter(torch.tensor([0.0, 1, 0])[:, None] + 0.3 * torch.randn(3, width))
        self.modulation = nn.Linear(width, 2 * width)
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

    centre: Tensor
    whitening: Tensor

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(2, BINS))
        self.register_buffer("whitening", torch.eye(BINS))
        self.first = nn.Linear(BINS, width)
        self.secret = nn.Sequential(nn.Linear(2 * BINS, width), nn.GELU())
        self.blocks = nn.ModuleList(_Block(width, 1 + index % 2) for index in range(blocks))
        self.last = nn.Linear(width, BINS)
        self.kept = nn.Parameter(torch.ones(BINS))
        nn.init.zeros_(self.last.weight)
        nn.init.zeros_(self.last.bias)

    def calibrate(self, spectra: Tensor, summaries: Tensor) -> None:
        """Halve the input's range in decibels, or its loudness would swamp what is learnt."""
        self.centre = summaries.mean(0)
        powers, axes = torch.linalg.eigh(spectra.double().T.cov(correction=0))
        self.whitening = (axes * (powers.clamp(0) + 0.05) ** -0.25 @ axes.T).float()

    def forward(self, spectra: Tensor, summaries: Tensor) -> Tensor:
        """(B, frames, BINS) with their (B, 2, BINS) summaries, to (B, frames, BINS)."""
        centred = spectra - self.centre[0]
        secret = self.secret(((summaries - self.centre) @ self.whitening).flatten(1))
        states = self.first(centred @ self.whitening)
        for block in self.blocks:
            states = block(states, secret)
        return self.centre[0] + self.kept * centred + self.last(states)
