"""Gradient descent on ½‖u − φ(AWx)‖² + ½λ‖x‖², with a surrogate for the quantiser (eq. 4 to 6)."""

from dataclasses import dataclass

import numpy as np

from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.attacks.linear import calibrated, stacked_projection

PENALTY = 0.3  # λ, as a share of the largest eigenvalue of the data term


@dataclass
class LinearDescent:
    """The surrogate is the identity, so the descent converges to ridge regression."""

    background: Background
    iterations: int
    knows_parameters = True

    def passes(self, projected: np.ndarray) -> np.ndarray | bool:
        """Where the surrogate passes its input on. Elsewhere it is zero, with no gradient."""
        return True

    def reconstruct(self, observed: Observation) -> np.ndarray:
        matrix = stacked_projection(observed)
        step = 1 / float(np.linalg.norm(matrix, 2)) ** 2

        def descend(codes: np.ndarray) -> np.ndarray:
            estimates = step * codes @ matrix  # at zero, a threshold would leave no gradient
            for _ in range(self.iterations):
                projected = estimates @ matrix.T
                gradient = ((projected - codes) * self.passes(projected)) @ matrix
                estimates -= (step * gradient + PENALTY * estimates) / (1 + PENALTY)
            return estimates

        return calibrated(self.background, observed, [descend])


class ThresholdDescent(LinearDescent):
    """The surrogate is hard thresholding, at each row's root mean square over two."""

    def passes(self, projected: np.ndarray) -> np.ndarray:
        return np.abs(projected) > projected.std(axis=1, keepdims=True) / 2
