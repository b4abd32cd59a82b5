"""The classifier that reads the digit in each reconstruction. No attack uses it."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from leakbench.study.templates.folders import Vectors, stream
from leakbench.templates import training
from leakbench.templates.checkpoint import resuming
from leakbench.templates.training import DEVICE, tensor


def _degrade(images: Tensor) -> Tensor:
    """Blur and add noise, by random amounts: a reader's eye forgives both."""
    blur, noise = torch.rand(2, len(images), 1, device=DEVICE)
    blurred = nn.functional.avg_pool2d(images.view(-1, 1, 28, 28), 3, 1, 1).flatten(1)
    return (images.lerp(blurred, blur) + 0.5 * noise**4 * torch.randn_like(images)).clamp(0)


class FullContrast(nn.Module):
    """Brighten each image to full scale. Linear decoders return faint ones."""

    def forward(self, images: Tensor) -> Tensor:
        return images / images.amax(dim=1, keepdim=True).clamp(1e-3)


def _network() -> nn.Module:
    layers = nn.Sequential(
        *(FullContrast(), nn.Unflatten(1, (1, 28, 28))),
        *(nn.Conv2d(1, 32, 5, stride=2, padding=2), nn.ReLU()),
        *(nn.Conv2d(32, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)),
    )
    return training.placed(layers)


def fit_judge(out: Path, background: Path, steps: int, seed: int) -> None:
    """Train on the background's images. The judge never sees a template or a reconstruction."""
    known, rng = Vectors.load(background, "part"), stream(seed, "judge")
    training.seed_torch(rng)
    judge, labels = _network(), tensor(known.labels).long()

    def loss() -> Tensor:
        rows = rng.integers(len(labels), size=128)
        with training.reduced_precision():
            logits = judge(_degrade(tensor(known.vectors[rows])))
        return nn.functional.cross_entropy(logits.float(), labels[rows], label_smoothing=0.1)

    with resuming(out):
        training.train(judge, loss, steps, 4e-3, rng)
    torch.save(judge.state_dict(), out / "judge.pt")


def read_digits(folder: Path, images: np.ndarray) -> np.ndarray:
    (judge := _network()).load_state_dict(torch.load(folder / "judge.pt", DEVICE))
    return training.predict(judge, images.clip(0, 1)).argmax(axis=1)
