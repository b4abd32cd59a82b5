"""The best linear decoder, learned from ambiguized pairs with the encoder as a black box."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge

from leakbench.templates.attacks.interface import Background, Observation, side_by_side


@dataclass
class Regression:
    background: Background
    pairs: int
    knows_parameters = False

    def reconstruct(self, observed: Observation) -> np.ndarray:
        order = self.background.rng.permutation(len(self.background.samples))
        samples = self.background.samples[np.resize(order, self.pairs)]
        features = side_by_side(observed.protect(samples))
        # About one distinct sample's worth of shrinkage for each feature.
        penalty = np.square(features).sum() / min(len(order), self.pairs)
        decoder = Ridge(penalty).fit(features, samples)
        estimates = decoder.predict(side_by_side(observed.templates))
        return self.background.clip(estimates.reshape(-1, samples.shape[1]))
