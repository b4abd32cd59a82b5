"""The posterior mean under the exact likelihood and a mixture prior."""

from dataclasses import dataclass, field

import numpy as np

from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.encoder import Scheme
from leakbench.templates.likelihood import View
from leakbench.templates.priors.augment import with_warped_copies
from leakbench.templates.priors.mixture import Mixture, Modes, find_modes, fit_mixture
from leakbench.templates.training import hold_out


def scaled_samples(samples: np.ndarray, scheme: Scheme) -> tuple[np.ndarray, np.ndarray]:
    """Vectors y = (x − centre) / t(x), and their thresholds t(x)."""
    thresholds = scheme.thresholds(samples)
    thresholds = thresholds.clip(thresholds.mean() / 100)
    return (samples - scheme.centre) / thresholds, thresholds


@dataclass
class MixturePosterior:
    background: Background
    components: int
    rank: int
    refined: int  # components refined for each source
    copies: int  # warped copies of each image that the mixture also learns from
    inferred: np.ndarray | None = field(default=None, init=False)
    knows_parameters = True

    def fit(self, observed: Observation) -> object:
        return self.mixture(observed)

    def mixture(self, observed: Observation) -> Mixture:
        if (name := f"mixture, {observed.encoder}") not in self.background.learnt:
            known, samples = self.background, hold_out(self.background.samples)[0]
            classes = (
                np.zeros(len(samples)) if known.classes is None else hold_out(known.classes)[0]
            )
            if known.image_shape and self.copies:
                samples = with_warped_copies(samples, known.image_shape, self.copies, known.rng)
                classes = np.tile(classes, 1 + self.copies)
            known.learnt[name] = fit_mixture(
                *scaled_samples(samples, observed.scheme),
                classes,
                self.components,
                self.rank,
                self.background.rng,
            )
        return self.background.learnt[name]

    def modes(self, observed: Observation, views: list[View]) -> Modes:
        prior = self.mixture(observed)
        noise = observed.source_noise / float(prior.thresholds.mean()) ** 2
        return find_modes(prior, views, noise, self.refined)

    def infer(self, modes: Modes, first: int = 0) -> None:
        if self.background.classes is not None:
            self.inferred = modes.likeliest_class()[first:].cpu().numpy()

    def reconstruct(self, observed: Observation) -> np.ndarray:
        modes = self.modes(observed, observed.views())
        self.infer(modes)
        estimates = modes.mean().cpu().numpy()
        return self.background.clip(observed.scheme.centre + estimates)
