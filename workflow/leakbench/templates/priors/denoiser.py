"""A prior in the form of a denoiser: it estimates y from y plus white noise of any variance."""

import numpy as np
import torch
from torch import Tensor, nn

from leakbench.templates.training import (
    DEVICE,
    hold_out,
    perceptron,
    reduced_precision,
    seed_torch,
    tensor,
    train,
)

AXES, CHANNELS, BATCH = 192, 32, 128
LOG_NOISE = (-3.0, 1.5)  # the variances that message passing meets; thresholds are at ±1


class Denoiser(nn.Module):
    """A Wiener filter, corrected by a perceptron and, for images, by local filters.

    Untrained, it is the Wiener filter alone, which is the best denoiser of Gaussian data.
    """

    def __init__(
        self, scaled: np.ndarray, threshold: float, image_shape: tuple[int, int] | None
    ) -> None:
        from sklearn.covariance import oas  # slow to import, and most jobs only load a prior

        super().__init__()
        spectrum, axes = np.linalg.eigh(oas(scaled)[0])
        self.spectrum, self.axes = tensor(spectrum[::-1].clip(1e-8)), tensor(axes[:, ::-1].copy())
        self.mean, self.threshold, self.image_shape = tensor(scaled.mean(0)), threshold, image_shape
        size = len(spectrum)
        self.dense = perceptron(min(AXES, size) + 2, size + 2, width=384, depth=3)
        halves = image_shape and not any(side % 2 for side in image_shape)
        self.local = _local_filters() if halves else None

    def forward(self, noisy: Tensor, variance: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Estimate y, its mean squared error and the threshold, from (N, n) and (N, 1)."""
        gain = self.spectrum / (self.spectrum + variance)
        level = variance.log().clamp(LOG_NOISE[0], LOG_NOISE[1] + 0.5)
        with reduced_precision():
            filtered = ((noisy - self.mean) @ self.axes) * gain
            features = (filtered * self.spectrum**-0.25)[:, :AXES]
            output = self.dense(torch.cat([features, level, level**2 / 3], dim=1)).float()
            estimate = self.mean + filtered @ self.axes.T + output[:, 2:] / 4
            if self.local:
                innovation = (noisy - estimate) / (variance + 0.1)
                planes = torch.stack([estimate, innovation / 2, level.expand_as(noisy) / 2], dim=1)
                planes = planes.unflatten(2, self.image_shape)
                planes = planes.contiguous(memory_format=torch.channels_last)
                estimate = estimate + self.local(planes).flatten(1)
        error = (gain * variance).mean(1, keepdim=True) * output[:, :1].exp()
        return estimate, error, self.threshold * (1 + output[:, 1:2] / 4)


def _local_filters() -> nn.Sequential:
    last = nn.Conv2d(CHANNELS, 4, 1)
    nn.init.zeros_(last.weight)
    return nn.Sequential(
        nn.Conv2d(3, CHANNELS, 4, stride=2, padding=1),
        nn.ReLU(inplace=True),
        nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1),
        nn.ReLU(inplace=True),
        last,
        nn.PixelShuffle(2),
    )


def fit_denoiser(
    scaled: np.ndarray,
    thresholds: np.ndarray,
    image_shape: tuple[int, int] | None,
    steps: int,
    rng: np.random.Generator,
) -> tuple[Denoiser, list[float]]:
    """Train on (N, n) vectors y and their (N, 1) thresholds. Also returns the validation curve."""
    seed_torch(rng)
    network = Denoiser(scaled, float(thresholds.mean()), image_shape).to(DEVICE)
    training, validation = map(tensor, hold_out(np.hstack([scaled, thresholds])))

    def corrupt(rows: Tensor) -> tuple[Tensor, Tensor]:
        variance = torch.empty_like(rows[:, :1]).uniform_(*LOG_NOISE).exp()
        return rows[:, :-1] + variance.sqrt() * torch.randn_like(rows[:, :-1]), variance

    def loss() -> Tensor:
        rows = training[torch.randint(len(training), (BATCH,))]
        noisy, variance = corrupt(rows)
        estimate, error, threshold = network(noisy, variance)
        squared = (estimate - rows[:, :-1]).square().mean(1, keepdim=True)
        calibration = squared.detach() / error + error.log()
        scale = (threshold - rows[:, -1:]).square() / network.threshold**2
        return (squared / error.detach() + 0.05 * calibration + 3 * scale).mean()

    fixed = corrupt(validation)

    @torch.no_grad()
    def validate() -> float:
        return float((network(*fixed)[0] - validation[:, :-1]).square().mean())

    return network, train(network, loss, steps, 2e-3, rng, validate)
