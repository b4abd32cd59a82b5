"""An attack on the decoy defence: peel the superposed codes off the template one by one."""

import numpy as np

from leakbench.templates.attacks.interface import Observation
from leakbench.templates.attacks.mixture import MixturePosterior
from leakbench.templates.likelihood import View, levels, tilt

MOST_CANDIDATES = 8
SPREAD = 0.06  # about the variance of a candidate's projection, where the threshold is 1


class Separator(MixturePosterior):
    """Returns one candidate for the source and one for each decoy, from the first template.

    Entries that a candidate explains are no evidence for the next, which must explain others.
    """

    def reconstruct(self, observed: Observation) -> np.ndarray:
        scheme, templates = observed.scheme, observed.templates[0]
        count = min(MOST_CANDIDATES, 1 + -(-scheme.ambiguization // scheme.sparsity))
        explained = np.zeros(templates.shape, np.float32)
        candidates = []
        for found in range(count):
            others = max(scheme.ambiguization - found * scheme.sparsity, scheme.sparsity / 2)
            unexplained = min(others / scheme.length, 1) / 2
            likelihood = levels(templates, explained + (1 - explained) * unexplained)
            if found:  # a decoy's entry may have been overwritten, or left out for lack of room
                likelihood[[0, 2]] = likelihood[[0, 2]].clip(0.1 * likelihood[1])
            modes = self.modes(observed, [View(scheme.projection, likelihood)])
            best = range(len(templates)), modes.log_evidence.argmax(dim=1)
            scaled = modes.scaled[best].cpu().numpy()
            candidates.append(
                scheme.centre + scaled * modes.thresholds[best].cpu().numpy()[:, None]
            )
            active, _, _ = tilt(levels(templates, 0), scaled @ scheme.projection.T, SPREAD)
            explained += (1 - explained) * (2 * active).clip(0, 1) * (templates != 0)
        return self.background.clip(np.stack(candidates))
