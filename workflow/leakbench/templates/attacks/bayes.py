"""The strongest attack here: the exact likelihood, with a learned denoiser as the prior.

Message passing finds one mode of the posterior. Under heavy ambiguization there are several,
so chains are also started from the modes that a mixture prior finds, and the results blended.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor

from leakbench.templates.attacks.interface import Observation
from leakbench.templates.attacks.mixture import MixturePosterior, scaled_samples
from leakbench.templates.priors.denoiser import Denoiser, fit_denoiser
from leakbench.templates.priors.message_passing import pass_messages
from leakbench.templates.priors.mixture import Modes
from leakbench.templates.training import hold_out, seed_torch, tensor

ROUNDS, CHAIN_ROUNDS, BLOCK = 10, 4, 125
ANCHOR_VARIANCE = 3.0  # a chain is told its mode through this much noise
BLEND_ABOVE = 0.25  # the noise rate ρ from which other modes matter
TRIALS = 250  # sources that the blend is fitted on


@dataclass
class Bayes(MixturePosterior):
    steps: int
    chains: int

    def fit(self, observed: Observation) -> object:
        return self.denoiser(observed), self.chains and self.mixture(observed)

    def denoiser(self, observed: Observation) -> Denoiser:
        known = self.background
        if observed.encoder not in known.learnt:
            samples = scaled_samples(known.samples, observed.scheme)
            known.learnt[observed.encoder], known.curves[observed.encoder] = fit_denoiser(
                *samples, known.image_shape, self.steps, known.rng
            )
        return known.learnt[observed.encoder]

    def reconstruct(self, observed: Observation) -> np.ndarray:
        scheme, self.inferred = observed.scheme, None
        seed_torch(self.background.rng)
        if not self.chains or len(observed.templates) > 1 or scheme.noise_rate < BLEND_ABOVE:
            return self.background.clip(scheme.centre + self._from_the_prior(observed))
        # The blend is fitted on samples that neither prior was trained on.
        validation = hold_out(self.background.samples)[1][-TRIALS:]
        templates = np.concatenate([observed.protect(validation), observed.templates], axis=1)
        both = replace(observed, templates=templates)
        modes = self.modes(both, both.views())
        self.infer(modes, len(validation))
        estimates = self._three_ways(both, modes)
        trial, wanted = np.split(estimates, [len(validation)])
        targets = (validation - scheme.centre).ravel()
        weights = nnls(trial.reshape(len(targets), -1), targets)[0].astype(np.float32)
        return self.background.clip(scheme.centre + wanted @ weights)

    def _three_ways(self, observed: Observation, modes: Modes) -> np.ndarray:
        """(N, n, 3): message passing alone, the mixture's mean, and the mean of the chains."""
        cumulative, rows = modes.weights().cumsum(dim=1), range(len(modes.scaled))
        chains = []
        for chain in range(self.chains):
            # Modes are drawn by strata, and the noise in opposite pairs, to cut the variance.
            drawn = (cumulative < (chain + 0.5) / self.chains).sum(dim=1)
            if chain % 2 == 0:
                noise = ANCHOR_VARIANCE**0.5 * torch.randn_like(modes.scaled[:, 0])
            anchors = modes.scaled[rows, drawn] + (-1) ** chain * noise
            chains.append(self._pass(observed, anchors, 1 / ANCHOR_VARIANCE, CHAIN_ROUNDS))
        ways = self._from_the_prior(observed), modes.mean().cpu().numpy(), np.mean(chains, axis=0)
        return np.stack(ways, axis=2)

    def _from_the_prior(self, observed: Observation) -> np.ndarray:
        anchors = self.denoiser(observed).mean.expand(observed.templates.shape[1], -1)
        return self._pass(observed, anchors, 1e-3, ROUNDS)

    def _pass(
        self, observed: Observation, anchors: Tensor, precision: float, rounds: int
    ) -> np.ndarray:
        denoiser, views = self.denoiser(observed), observed.views()
        projection = tensor(np.vstack([view.projection for view in views]))
        levels = tensor(np.stack([view.levels for view in views], axis=2))
        noise = observed.source_noise / denoiser.threshold**2
        blocks = [
            torch.mul(*pass_messages(denoiser, projection, part, noise, anchor, precision, rounds))
            for part, anchor in zip(levels.split(BLOCK, dim=1), anchors.split(BLOCK), strict=True)
        ]
        return torch.cat(blocks).cpu().numpy()
