"""The exact likelihood of a template, entry by entry.

Vectors are taken as y = x / t(x), where t(x) is x's own threshold, so that every code switches
at ±1 on z = AWy. The likelihood of z then has three levels: below −1, between, and above 1.
"""

import math
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.special import erfc

NUMPY = SimpleNamespace(erfc=erfc, exp=np.exp)
# No entry may rule a candidate out alone: priors are approximate, and tails underflow.
FLOOR = 1e-5


@dataclass(frozen=True, eq=False)
class View:
    """What the templates under one projection say about each source."""

    projection: np.ndarray  # (m, n)
    levels: np.ndarray  # (3, N, m)


def levels(templates: np.ndarray, chance: float | np.ndarray) -> np.ndarray:
    """Likelihood levels, (3, N, m), if noise writes a given sign with probability `chance`."""
    between = np.where(templates == 0, 1, chance)
    return np.stack([templates < 0, between, templates > 0], dtype=np.float32)


def tilt(levels: Any, mean: Any, variance: Any, xp: Any = NUMPY) -> tuple[Any, Any, Any]:
    """Integrate the likelihood against N(mean, variance), on numpy arrays or with `xp=torch`.

    Returns the integral Z, and the slope and negated curvature of log Z in the mean. The
    posterior has mean `mean + variance * slope` and variance `variance - variance² * curvature`.
    """
    scale = (2 * variance) ** -0.5
    low, high = (1 + mean) * scale, (1 - mean) * scale
    step_low, step_high = levels[0] - levels[1], levels[2] - levels[1]
    mass = levels[1] + FLOOR + (step_low * xp.erfc(low) + step_high * xp.erfc(high)) / 2
    mass = mass.clip(FLOOR)
    # The cap keeps the exponentials clear of subnormal numbers, which are slow.
    edge_low = step_low * xp.exp(-(low * low).clip(0, 30))
    edge_high = step_high * xp.exp(-(high * high).clip(0, 30))
    unit = scale / (math.sqrt(math.pi) * mass)
    slope = (edge_high - edge_low) * unit
    return mass, slope, slope * slope - 2 * scale * unit * (high * edge_high + low * edge_low)
