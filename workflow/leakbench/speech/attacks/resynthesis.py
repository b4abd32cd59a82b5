"""From restored magnitudes to a waveform. Which phase suits them depends on the scheme."""

import torch
from torch import Tensor

from leakbench.speech.attacks.spectra import DEEP_FLOOR, log_magnitude, synthesise, transform

PHASES = "heard", "filtered", "iterated"
_QUEFRENCIES = 60  # of an envelope: fewer than a high voice's period has samples
_EMPTY = 7.5  # a band this far below its frame's strongest, 65 dB, holds only artefacts
_ROUNDS, _MOMENTUM = 24, 0.9


def _minimum_phase(log_gains: Tensor) -> Tensor:
    """The log responses of the minimum-phase filters that have these envelopes."""
    cepstra = torch.fft.irfft(log_gains)
    cepstra[:, 1:_QUEFRENCIES] *= 2
    cepstra[:, _QUEFRENCIES:] = 0
    return torch.fft.rfft(cepstra)


def resynthesise(restored: Tensor, spectra: Tensor, length: int, phase: str) -> Tensor:
    """`restored` is (frames, BINS) log magnitudes, and `spectra` is what was heard, complex.

    "heard" keeps its phase. "filtered" turns it as a causal filter would, and fills empty bands
    with noise. "iterated" makes it agree with the magnitudes, by fast Griffin-Lim iteration.
    """
    magnitudes, phases = restored.exp(), spectra.sgn()
    if phase == "filtered":
        heard = log_magnitude(spectra, DEEP_FLOOR)
        angles, envelope = _minimum_phase(restored - heard).imag, _minimum_phase(heard).real
        noise = torch.randn(length, generator=torch.Generator().manual_seed(0))
        noise = transform(noise.to(spectra.device))
        phases = torch.where(
            envelope < envelope.amax(1, keepdim=True) - _EMPTY,
            noise / log_magnitude(noise).mean().exp(),
            phases * torch.complex(angles.cos(), angles.sin()),
        )
    for _ in range(_ROUNDS if phase == "iterated" else 0):
        before, spectra = spectra, transform(synthesise(magnitudes * phases, length))
        phases = (spectra + _MOMENTUM * (spectra - before)).sgn()
    return synthesise(magnitudes * phases, length)
