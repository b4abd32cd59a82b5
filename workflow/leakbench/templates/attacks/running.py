"""Asking an attack about an observation, under its threat model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from leakbench.errors import InputError
from leakbench.templates.attacks.interface import Attack, Observation, knows_parameters

THREATS = ("stolen-key", "known-pairs", "no-key")
STILL_IMPROVING = 0.05


def threat_of(attack: object) -> str:
    threat = getattr(attack, "threat", THREATS[0])
    if threat not in THREATS:
        raise InputError(f"An attack's threat is {threat!r}. Choose from {', '.join(THREATS)}.")
    return threat


def without_key(vectors: np.ndarray) -> NoReturn:
    raise InputError('An attack without the key cannot protect. Set its threat to "stolen-key".')


def candidates(attack: Attack, observed: Observation, dimension: int) -> np.ndarray:
    """Return (C, N, n) estimates. An attack gets no more than it claims to know."""
    threat = threat_of(attack)
    granted = replace(observed, known=observed.known if threat == "known-pairs" else None)
    if threat != "stolen-key":
        granted = replace(granted, protect=without_key, code=without_key)
    if threat != "stolen-key" or not knows_parameters(attack):
        granted = replace(granted, granted=(), responses=None, restore=None)
    if threat == "known-pairs" and observed.known is None:
        raise InputError("An attack on known pairs runs only in an audit. Try learnt-linear.")
    estimates = np.asarray(attack.reconstruct(granted), dtype=np.float32)
    name, shape = type(attack).__name__, (observed.templates.shape[1], dimension)
    if estimates.shape[-2:] != shape or estimates.ndim > 3:
        raise InputError(f"The attack {name} returned shape {estimates.shape}. Return {shape}.")
    if not np.isfinite(estimates).all():
        raise InputError(f"The attack {name} failed: it returned NaN or infinity. Try another.")
    return estimates.reshape(-1, *shape)


def late_gain(curve: Sequence[float]) -> float:
    """The share by which a validation error still fell in the last fifth of training."""
    early = curve[: 4 * len(curve) // 5]
    return 1 - min(curve) / min(early) if early and min(early) else 0.0
