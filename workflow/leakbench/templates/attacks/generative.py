"""Search in the latent space of a variational autoencoder, with the linear surrogate (eq. 8)."""

import numpy as np
import torch
from torch import Tensor, nn

from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.attacks.linear import CALIBRATION, stacked, stacked_projection
from leakbench.templates.training import DEVICE, reduced_precision, seed_torch, tensor, train

LATENT, WIDTH, BATCH = 32, 256, 128
RESIDUAL = 0.3  # the autoencoder's error variance, as a share of the data's


class Autoencoder(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Linear(size, WIDTH), nn.SiLU(), nn.Linear(WIDTH, 2 * LATENT)
        )
        self.hidden = nn.Sequential(
            nn.Linear(LATENT, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU()
        )
        self.output = nn.Linear(WIDTH, size)

    def loss(self, standardised: Tensor) -> Tensor:
        with reduced_precision():
            mean, log_deviation = self.encoder(standardised).float().chunk(2, dim=1)
            latent = mean + log_deviation.exp() * torch.randn_like(mean)
            decoded = self.output(self.hidden(latent)).float()
        divergence = mean.square() + (2 * log_deviation).exp() - 2 * log_deviation
        return ((decoded - standardised).square().sum() / RESIDUAL + divergence.sum()) / BATCH


class GenerativePrior:
    knows_parameters = True

    def __init__(self, background: Background, steps: int, iterations: int) -> None:
        self.background, self.steps, self.iterations = background, steps, iterations
        self.mean = background.samples.mean(axis=0)
        self.scale = float(background.samples.var(axis=0).mean() ** 0.5)

    def fit(self, observed: Observation) -> Autoencoder:
        """One autoencoder serves every encoder."""
        known = self.background
        if not known.learnt:
            seed_torch(known.rng)
            network = Autoencoder(len(self.mean)).to(DEVICE)

            def loss() -> Tensor:
                return network.loss(tensor((known.draw(BATCH) - self.mean) / self.scale))

            train(network, loss, self.steps, 2e-3, known.rng)
            known.learnt["autoencoder"] = network.requires_grad_(False)
        return known.learnt["autoencoder"]

    def reconstruct(self, observed: Observation) -> np.ndarray:
        network = self.fit(observed)
        matrix, centre = stacked_projection(observed), observed.scheme.centre
        # Fit u = gain AWx + error on the attacker's own samples; the error's variance is λ.
        samples = self.background.draw(CALIBRATION)
        codes, linear = stacked(observed, observed.protect(samples)), (samples - centre) @ matrix.T
        gain = float((codes * linear).sum() / np.square(linear).sum())
        penalty = float(np.square(codes - gain * linear).mean())

        offset = gain * (self.mean - centre) @ matrix.T
        through, output = tensor(gain * self.scale * matrix), network.output
        targets = tensor(stacked(observed, observed.templates) - offset) - through @ output.bias
        # The last layer is linear, so the data term is a quadratic form in its input.
        weights = through @ output.weight
        gram, pull = weights.T @ weights, targets @ weights
        latent = torch.zeros(len(targets), LATENT, device=DEVICE, requires_grad=True)
        optimiser = torch.optim.Adam([latent], lr=0.1)
        for _ in range(self.iterations):
            optimiser.zero_grad()
            hidden = network.hidden(latent)
            misfit = ((hidden @ gram - 2 * pull) * hidden).sum()
            (misfit + penalty * latent.square().sum()).backward()
            optimiser.step()
        decoded = output(network.hidden(latent.detach())).cpu().numpy()
        return self.background.clip(self.mean + self.scale * decoded)
