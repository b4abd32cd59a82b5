"""What an attack has learnt, in a file that runs no code when it is read."""

from pathlib import Path

import torch
from torch import nn

from leakbench.templates.attacks.generative import Autoencoder
from leakbench.templates.attacks.interface import Background
from leakbench.templates.attacks.mlp import Decoder
from leakbench.templates.priors.denoiser import Denoiser
from leakbench.templates.priors.mixture import Mixture
from leakbench.templates.training import DEVICE, Residual

FILE = "learnt.pt"
_LAYERS = [c for c in vars(nn).values() if isinstance(c, type) and issubclass(c, nn.Module)]


def save_learnt(background: Background, folder: Path) -> None:
    torch.save([background.learnt, background.curves], folder / FILE)


def load_learnt(background: Background, folder: Path) -> None:
    with torch.serialization.safe_globals(
        [*_LAYERS, Autoencoder, Decoder, Denoiser, Mixture, Residual]
    ):
        learnt, curves = torch.load(folder / FILE, DEVICE, weights_only=True)
    background.learnt.update(learnt)
    background.curves.update(curves)
