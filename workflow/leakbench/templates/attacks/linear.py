"""The pseudo-inverse and ridge regression (eq. 7), which treat the quantiser as linear."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import eigh

from leakbench.templates.attacks.interface import Background, Observation

CALIBRATION = 200
Decoder = Callable[[np.ndarray], np.ndarray]


def stacked_projection(observed: Observation) -> np.ndarray:
    """The matrix that the rows of `stacked` are codes under."""
    schemes = observed.granted[:1] if observed.share_a_code else observed.granted
    return np.vstack([scheme.projection for scheme in schemes])


def stacked(observed: Observation, templates: np.ndarray) -> np.ndarray:
    """One row per source: the signed intersection if templates share a code, else end to end."""
    if observed.share_a_code:
        return (templates[0] * (templates == templates[0]).all(axis=0)).astype(np.float32)
    return np.hstack(list(templates), dtype=np.float32)


def calibrated(
    background: Background, observed: Observation, decoders: list[Decoder]
) -> np.ndarray:
    """Apply the decoder, and the gain, that do best on the attacker's own samples.

    A ternary code has no amplitude, so without a gain the error would only show a bad scale.
    """
    samples = background.draw(CALIBRATION)
    codes, targets = stacked(observed, observed.protect(samples)), samples - observed.scheme.centre

    def trial(decode: Decoder) -> tuple[float, float, Decoder]:
        decoded = decode(codes)
        gain = float((decoded * targets).sum() / max(np.square(decoded).sum(), 1e-30))
        return float(np.square(gain * decoded - targets).mean()), gain, decode

    _, gain, decode = min(map(trial, decoders), key=lambda result: result[0])
    return observed.scheme.centre + gain * decode(stacked(observed, observed.templates))


@dataclass
class PseudoInverse:
    background: Background
    knows_parameters = True
    penalties: ClassVar[tuple[float, ...]] = (0.0,)  # λ

    def reconstruct(self, observed: Observation) -> np.ndarray:
        matrix = stacked_projection(observed)
        spectrum, axes = eigh(matrix.T.astype(np.float64) @ matrix, driver="evd")
        seen = spectrum > 1e-10 * spectrum[-1]
        spectrum, axes = spectrum[seen].astype(np.float32), axes[:, seen].astype(np.float32)
        rotated = matrix @ axes

        def decoder(penalty: float) -> Decoder:
            return lambda codes: (codes @ rotated / (spectrum + penalty)) @ axes.T

        return calibrated(self.background, observed, list(map(decoder, self.penalties)))


class Ridge(PseudoInverse):
    """Under an orthonormal projection λ only rescales, so this equals the pseudo-inverse."""

    penalties = (0.01, 0.1, 1.0, 10.0)
