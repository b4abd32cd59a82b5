"""The paper's two convolutional decoders, trained on clean codes (eq. 9)."""

import math
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from leakbench.errors import InputError
from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.attacks.learned import fit_decoder
from leakbench.templates.training import placed, predict, seed_torch

BATCH, IMAGE_RATE, SYNTHETIC_RATE = 32, 3e-3, 1e-3


@torch.no_grad()
def _convolution(inputs: int, outputs: int, kernel: int, mix: list[list[float]]) -> nn.Conv2d:
    """Its first outputs start as a `mix` of its first inputs, pixel by pixel.

    Each network so starts by passing its linear layer's output on, which shortens training.
    """
    layer, centre = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2), kernel // 2
    layer.weight[: len(mix)] = layer.get_parameter("bias")[: len(mix)] = 0
    layer.weight[: len(mix), : len(mix[0]), centre, centre] = torch.tensor(mix)
    return layer


@torch.no_grad()
def _linear(length: int, shape: tuple[int, int], start: float) -> nn.Linear:
    layer = nn.Linear(length, math.prod(shape))
    layer.weight.mul_(start)
    layer.bias.fill_(start)
    return layer


def synthetic_decoder(length: int, shape: tuple[int, int]) -> nn.Sequential:
    """A signed value gets past each ReLU in two channels."""
    return nn.Sequential(
        *(_linear(length, shape, 0), nn.Tanh(), nn.Unflatten(1, (1, *shape))),
        *(_convolution(1, 32, 7, [[1], [-1]]), nn.ReLU(inplace=True)),
        *(_convolution(32, 16, 5, [[1, -1], [-1, 1]]), nn.Tanh()),
        *(_convolution(16, 8, 3, [[0.5, -0.5], [-0.5, 0.5]]), nn.ReLU(inplace=True)),
        *(_convolution(8, 1, 3, [[1, -1]]), nn.Tanh(), nn.Flatten()),
    )


def image_decoder(length: int, shape: tuple[int, int]) -> nn.Sequential:
    """It starts at grey, since a ReLU that starts closed never opens."""
    return nn.Sequential(
        *(_linear(length, shape, 0.1), nn.ReLU(), nn.Unflatten(1, (1, *shape))),
        *(_convolution(1, 32, 5, [[1]]), nn.ReLU(inplace=True)),
        *(_convolution(32, 16, 5, [[1]]), nn.ReLU(inplace=True)),
        *(_convolution(16, 1, 5, [[1]]), nn.ReLU(), nn.Flatten()),
    )


@dataclass
class PaperDecoder:
    """The first encoder's network trains for `steps`; those of others go on from it."""

    background: Background
    steps: int
    further_steps: int
    knows_parameters = False

    def fit(self, observed: Observation) -> nn.Module:
        networks = self.background.learnt
        if observed.encoder not in networks:
            first = next(iter(networks.values()), None)
            network = deepcopy(first) if first else self._build(observed.templates.shape[2])
            steps = self.further_steps if first else self.steps
            rate = IMAGE_RATE if self.background.image_shape else SYNTHETIC_RATE
            self.background.curves[observed.encoder] = fit_decoder(
                network, observed.code, self.background, steps, BATCH, rate
            )
            networks[observed.encoder] = network
        return networks[observed.encoder]

    def reconstruct(self, observed: Observation) -> np.ndarray:
        return predict(self.fit(observed), observed.templates.mean(axis=0))

    def _build(self, length: int) -> nn.Module:
        seed_torch(self.background.rng)
        dimension = self.background.samples.shape[1]
        side = math.isqrt(dimension)
        if shape := self.background.image_shape:
            network = image_decoder(length, shape)
        elif side**2 == dimension:
            network = synthetic_decoder(length, (side, side))
        else:
            raise InputError(
                f"The attack cnn lays a vector out as a square, and {dimension} values make none. "
                "Use the attack mlp."
            )
        return placed(network)
