"""A decoder trained on ambiguized codes, which the paper leaves as an open problem."""

from dataclasses import dataclass, field

import numpy as np
from torch import Tensor, nn

from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.attacks.learned import fit_decoder
from leakbench.templates.attacks.regression import side_by_side
from leakbench.templates.training import DEVICE, perceptron, predict, seed_torch, tensor

BATCH, LEARNING_RATE = 128, 1.5e-3


class Decoder(nn.Module):
    def __init__(self, inputs: int, background: Background) -> None:
        super().__init__()
        samples = background.samples
        self.mean, self.scale = tensor(samples.mean(axis=0)), float(samples.var(0).mean() ** 0.5)
        self.pixels = (samples.min(), samples.max()) if background.image_shape else None
        self.layers = perceptron(inputs, samples.shape[1], width=384)

    def forward(self, codes: Tensor) -> Tensor:
        estimates = self.mean + self.scale * self.layers(codes).float()
        if self.pixels is None:
            return estimates
        # A little slope outside the range lets a pixel come back.
        return estimates.lerp(estimates.clamp(*map(float, self.pixels)), 0.95)


@dataclass
class AmbiguizedDecoder:
    """Retrained for each observation, going on from the last one with the same encoder."""

    background: Background
    steps: int
    further_steps: int
    networks: dict[tuple[str, int], Decoder] = field(default_factory=dict)
    knows_parameters = False

    def reconstruct(self, observed: Observation) -> np.ndarray:
        features = side_by_side(observed.templates)
        key = observed.encoder, features.shape[1]
        steps = self.further_steps if key in self.networks else self.steps
        if key not in self.networks:
            seed_torch(self.background.rng)
            self.networks[key] = Decoder(features.shape[1], self.background).to(DEVICE)

        def encode(samples: np.ndarray) -> np.ndarray:
            return side_by_side(observed.protect(samples))

        name = f"{observed.encoder}, run {len(self.background.curves) + 1}"
        self.background.curves[name] = fit_decoder(
            self.networks[key], encode, self.background, steps, BATCH, LEARNING_RATE
        )
        return self.background.clip(predict(self.networks[key], features))
