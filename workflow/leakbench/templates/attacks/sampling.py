"""The posterior mean by Langevin dynamics, for a scheme that offers its `responses`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from leakbench.errors import InputError
from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.attacks.learnt_linear import LinearInverse, draw_white
from leakbench.templates.priors.gaussian import Gaussian
from leakbench.templates.training import DEVICE, seed_torch, tensor

SOFTNESS = (0.4, 0.2)  # of the quantiser at the first and last step, where responses vary by 1
MOMENTUM, FASTEST = 0.9, 5.0


def _tensors(key: Any) -> Any:
    if isinstance(key, tuple | list):
        return tuple(map(_tensors, key))
    if isinstance(key, np.ndarray):
        return tensor(key) if key.dtype.kind == "f" else torch.tensor(key, device=DEVICE)
    return key


def _misfit(responses: Tensor, templates: Tensor, softness: Tensor) -> Tensor:
    """The negative log-likelihood of indices of the largest, of values, or of signs."""
    if responses.ndim == 3:
        logits = (responses / softness).transpose(1, 2)
        return nn.functional.cross_entropy(logits, templates.long(), reduction="sum")
    if templates.is_floating_point():
        return ((responses - templates) / softness).square().sum() / 2
    return nn.functional.softplus(torch.where(templates > 0, -1, 1) * responses / softness).sum()


@dataclass
class Sampling:
    background: Background
    chains: int
    iterations: int
    knows_parameters = True

    def reconstruct(self, observed: Observation) -> np.ndarray:
        if (responses := observed.responses) is None:
            raise InputError("The attack sampling needs a scheme with `responses`. Try search.")
        prior, rng = Gaussian(self.background.samples), self.background.rng
        seed_torch(rng)
        drawn = draw_white(prior, 20, observed, rng)
        start = LinearInverse(observed.protect(prior.vectors(drawn)), drawn)(observed.templates)
        mean, root, keys = tensor(prior.mean), tensor(prior.root), _tensors(observed.granted)

        def respond(white: Tensor, key: Any) -> Tensor:
            vectors = mean + white @ root
            if prior.length is not None:
                vectors = float(prior.length) * nn.functional.normalize(vectors)
            return responses(vectors, key)

        spreads = [respond(tensor(drawn[:200]), key).std(0).mean() for key in keys]
        templates = torch.tensor(np.tile(observed.templates, (1, self.chains, 1)), device=DEVICE)
        stiffness = max(1, templates[:, 0].numel() / len(mean))
        white = tensor(np.tile(start, (self.chains, 1)))
        white += 0.5 * torch.randn_like(white)
        speed, average, settled = 0 * white, 0 * white, self.iterations // 3
        for done, softness in enumerate(np.geomspace(*SOFTNESS, self.iterations)):
            white.requires_grad_()
            misfit: Any = sum(
                _misfit(respond(white, key), own, softness * spread)
                for key, own, spread in zip(keys, templates, spreads, strict=True)
            )
            force = -torch.autograd.grad(misfit, white)[0].nan_to_num() - white.detach()
            step, kick = softness / stiffness**0.5, torch.randn_like(white)
            speed = MOMENTUM * speed + step * force + (1 - MOMENTUM**2) ** 0.5 * kick
            white = white.detach() + step * speed.clamp_(-FASTEST, FASTEST)
            average += white * (done >= settled) / (self.iterations - settled)
        return prior.vectors(average.unflatten(0, (self.chains, -1)).mean(0).cpu().numpy())
