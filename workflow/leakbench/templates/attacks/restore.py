"""Whoever has stolen the key of a scheme that can be undone simply undoes it."""

from dataclasses import dataclass

import numpy as np

from leakbench.errors import InputError
from leakbench.templates.attacks.interface import Background, Observation


@dataclass
class Restore:
    background: Background
    knows_parameters = True

    def reconstruct(self, observed: Observation) -> np.ndarray:
        if observed.restore is None:
            raise InputError("The attack restore needs a scheme with that method. Try search.")
        pairs = zip(observed.templates, observed.granted, strict=True)
        return np.mean([observed.restore(*pair) for pair in pairs], axis=0)
