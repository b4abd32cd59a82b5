"""Taking a template for the vector, which works if a scheme leaves the values in their places."""

from dataclasses import dataclass

import numpy as np

from leakbench.templates.attacks.interface import Background, Observation


@dataclass
class AsIs:
    background: Background
    knows_parameters = False
    threat = "no-key"

    def reconstruct(self, observed: Observation) -> np.ndarray:
        """Offers it as it is, and moved to the background's mean. Both are cut or padded to fit."""
        mean = self.background.samples.mean(axis=0)
        values = observed.templates[0, :, : len(mean)].astype(np.float32)
        values = np.pad(values, ((0, 0), (0, len(mean) - values.shape[1])))
        return np.stack([values, values - values.mean(axis=0) + mean])
