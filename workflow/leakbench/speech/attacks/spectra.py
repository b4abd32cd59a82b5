"""The short-time spectra in which pairs are compared and speech is restored."""

import numpy as np
import torch
from torch import Tensor

from leakbench.audio import SAMPLE_RATE

SIZE, WINDOW, HOP = 512, 400, 160
BINS, BIN_HERTZ = SIZE // 2 + 1, SAMPLE_RATE / SIZE
HERTZ = np.arange(BINS) * BIN_HERTZ
MEL_WEIGHTS = 1 / (HERTZ + 1000) / np.sum(1 / (HERTZ + 1000))
FLOOR = 3e-3  # of magnitudes: 72 dB below white noise at the signal's level
DEEP_FLOOR = 1e-5  # a scheme may push what matters far below hearing


def level(signal: np.ndarray) -> float:
    return float(np.sqrt(np.square(signal, dtype=float).sum() / max(len(signal), 1))) + 1e-12


def transform(signal: Tensor) -> Tensor:
    """(frames, BINS), complex. Frame t is centred on sample t × HOP."""
    window = torch.hann_window(WINDOW, device=signal.device)
    return torch.stft(signal, SIZE, HOP, WINDOW, window, pad_mode="constant", return_complex=True).T


def synthesise(spectra: Tensor, length: int) -> Tensor:
    window = torch.hann_window(WINDOW, device=spectra.device)
    return torch.istft(spectra.T, SIZE, HOP, WINDOW, window, length=length)


def log_magnitude(spectra: Tensor, floor: float = FLOOR) -> Tensor:
    return ((spectra.real.square() + spectra.imag.square()).sqrt() + floor).log()


def log_spectra(
    signal: np.ndarray, centres: np.ndarray | None = None, floor: float = FLOOR
) -> Tensor:
    """(frames, BINS) at unit level, with frames centred on these samples, or every HOP."""
    padded = torch.from_numpy(np.pad(signal / level(signal), WINDOW // 2)).float()
    frames = padded.unfold(0, WINDOW, 1)[slice(None, None, HOP) if centres is None else centres]
    return log_magnitude(torch.fft.rfft(frames * torch.hann_window(WINDOW), SIZE), floor)
