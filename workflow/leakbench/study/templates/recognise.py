"""The job that reads the digit in each reconstruction, with a classifier that no attack uses."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from leakbench.study.templates.conditions import stream
from leakbench.study.templates.folders import Part
from leakbench.templates.training import (
    DEVICE,
    placed,
    predict,
    reduced_precision,
    seed_torch,
    tensor,
    train,
)


def _degrade(images: Tensor) -> Tensor:
    """Blur and add noise, by random amounts: a reader's eye forgives both."""
    blur, noise = torch.rand(2, len(images), 1, device=DEVICE)
    blurred = nn.functional.avg_pool2d(images.view(-1, 1, 28, 28), 3, 1, 1).flatten(1)
    return (images.lerp(blurred, blur) + 0.5 * noise**4 * torch.randn_like(images)).clamp(0)


class FullContrast(nn.Module):
    """Brighten each image to full scale. Linear decoders return faint ones."""

    def forward(self, images: Tensor) -> Tensor:
        return images / images.amax(dim=1, keepdim=True).clamp(1e-3)


def fit_judge(part: Part, steps: int, rng: np.random.Generator) -> nn.Module:
    """Train on the background's images. The judge never sees a template or a reconstruction."""
    assert part.labels is not None
    seed_torch(rng)
    judge = nn.Sequential(
        FullContrast(),
        nn.Unflatten(1, (1, 28, 28)),
        *(nn.Conv2d(1, 32, 5, stride=2, padding=2), nn.ReLU()),
        *(nn.Conv2d(32, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)),
    )
    placed(judge)
    labels = tensor(part.labels).long()

    def loss() -> Tensor:
        rows = rng.integers(len(labels), size=128)
        with reduced_precision():
            logits = judge(_degrade(tensor(part.vectors[rows])))
        return nn.functional.cross_entropy(logits.float(), labels[rows], label_smoothing=0.1)

    train(judge, loss, steps, 4e-3)
    return judge


def recognise(
    out: Path, background: Path, sources: Path, attacks: list[Path], steps: int, seed: int
) -> None:
    judge = fit_judge(Part.load(background), steps, stream(seed, "judge"))

    def read(images: np.ndarray) -> np.ndarray:
        logits = predict(judge, images.reshape(-1, images.shape[-1]).clip(0, 1))
        return logits.argmax(axis=1).astype(np.int8).reshape(images.shape[:-1])

    digits = {"original": read(Part.load(sources).vectors)}
    for index, folder in enumerate(attacks):
        for file in sorted(folder.glob("*.npy")):
            digits[f"{index} {file.stem}"] = read(np.load(file))
    np.savez_compressed(out / "digits.npz", allow_pickle=False, **digits)
