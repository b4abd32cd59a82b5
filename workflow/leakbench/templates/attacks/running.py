"""Asking an attack about an observation, under its threat model."""

from dataclasses import replace

import numpy as np

from leakbench.errors import InputError
from leakbench.templates.attacks.interface import Attack, Observation


def candidates(attack: Attack, observed: Observation, dimension: int) -> np.ndarray:
    """Return (C, N, n) estimates. An attack that claims not to know the parameters gets none."""
    granted = observed if attack.knows_parameters else replace(observed, granted=())
    estimates = np.asarray(attack.reconstruct(granted), dtype=np.float32)
    name, shape = type(attack).__name__, (observed.templates.shape[1], dimension)
    if estimates.shape[-2:] != shape or estimates.ndim > 3:
        raise InputError(f"The attack {name} returned shape {estimates.shape}. Return {shape}.")
    if not np.isfinite(estimates).all():
        raise InputError(f"The attack {name} failed: it returned NaN or infinity. Try another.")
    return estimates.reshape(-1, *shape)
