"""The paper's two convolutional decoders, trained on clean codes (eq. 9)."""

import math
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from torch import nn

from leakbench.errors import InputError
from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.attacks.learned import fit_decoder
from leakbench.templates.training import placed, predict, seed_torch

BATCH, LEARNING_RATE = 32, 2e-3


def _convolution(inputs: int, outputs: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)


def synthetic_decoder(length: int, shape: tuple[int, int]) -> nn.Sequential:
    return nn.Sequential(
        *(nn.Linear(length, math.prod(shape)), nn.Tanh(), nn.Unflatten(1, (1, *shape))),
        *(_convolution(1, 32, 7), nn.ReLU()),
        *(_convolution(32, 16, 5), nn.Tanh()),
        *(_convolution(16, 8, 3), nn.ReLU()),
        *(_convolution(8, 1, 3), nn.Tanh(), nn.Flatten()),
    )


def image_decoder(length: int, shape: tuple[int, int]) -> nn.Sequential:
    last = _convolution(16, 1, 5)
    nn.init.constant_(last.get_parameter("bias"), 0.1)  # a last ReLU that starts closed never opens
    return nn.Sequential(
        *(nn.Linear(length, math.prod(shape)), nn.ReLU(), nn.Unflatten(1, (1, *shape))),
        *(_convolution(1, 32, 5), nn.ReLU()),
        *(_convolution(32, 16, 5), nn.ReLU()),
        *(last, nn.ReLU(), nn.Flatten()),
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
            self.background.curves[observed.encoder] = fit_decoder(
                network, observed.code, self.background, steps, BATCH, LEARNING_RATE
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
