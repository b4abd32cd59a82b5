"""A decoder trained on ambiguized codes, which the paper leaves as an open problem."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from leakbench.templates.attacks.interface import Background, Observation, side_by_side
from leakbench.templates.attacks.learned import fit_decoder
from leakbench.templates.training import DEVICE, perceptron, predict, seed_torch, tensor

BATCH, LEARNING_RATE = 128, 1.5e-3


class Decoder(nn.Module):
    def __init__(self, inputs: int, background: Background) -> None:
        super().__init__()
        samples = background.samples
        self.mean, self.scale = tensor(samples.mean(axis=0)), float(samples.var(0).mean() ** 0.5)
        self.pixels = (
            (float(samples.min()), float(samples.max())) if background.image_shape else None
        )
        self.layers = perceptron(inputs, samples.shape[1], width=384)

    def forward(self, codes: Tensor) -> Tensor:
        estimates = self.mean + self.scale * self.layers(codes).float()
        if self.pixels is None:
            return estimates
        # A little slope outside the range lets a pixel come back.
        return estimates.lerp(estimates.clamp(*self.pixels), 0.95)


@dataclass
class AmbiguizedDecoder:
    """Trains once for each encoder, and adapts a copy of that network to each observation."""

    background: Background
    steps: int
    further_steps: int
    knows_parameters = False

    def fit(self, observed: Observation) -> Decoder:
        count, _, length = observed.templates.shape
        if (name := f"{observed.encoder}, {count} held") not in self.background.learnt:
            seed_torch(self.background.rng)
            network = self.background.learnt[name] = Decoder(count * length, self.background)
            self._train(network.to(DEVICE), observed, self.steps)
        return self.background.learnt[name]

    def reconstruct(self, observed: Observation) -> np.ndarray:
        self._train(network := deepcopy(self.fit(observed)), observed, self.further_steps)
        return self.background.clip(predict(network, side_by_side(observed.templates)))

    def _train(self, network: Decoder, observed: Observation, steps: int) -> None:
        def encode(samples: np.ndarray) -> np.ndarray:
            return side_by_side(observed.protect(samples))

        name = f"{observed.encoder}, run {len(self.background.curves) + 1}"
        self.background.curves[name] = fit_decoder(
            network, encode, self.background, steps, BATCH, LEARNING_RATE
        )
