"""The score of two recordings under any verifier."""

from pathlib import Path

import numpy as np

from leakbench.audio import SAMPLE_RATE, read_audio
from leakbench.errors import InputError
from leakbench.speech.verifiers.families import xvector
from leakbench.speech.verifiers.loading import family_of, load_verifier

_ONE_FRAME = SAMPLE_RATE // 40


def _audible(file: Path) -> np.ndarray:
    """A study must score every recording, but here such a score could only mislead."""
    waveform = read_audio(file)
    if len(waveform) < _ONE_FRAME or waveform.min() == waveform.max():
        raise InputError(
            f"{file} is silent or too short (under 25 ms). Name a recording of speech."
        )
    return waveform


def compare(first: Path, second: Path, reference: str, trusted: bool, precision: str) -> float:
    """The cosine score. An encrypted x-vector model takes two ciphertexts."""
    if family_of(reference) is xvector:
        from leakbench.speech.service import Service

        return Service(reference, precision).verify(first, second)
    waveforms = _audible(first), _audible(second)
    verifier = load_verifier(reference, trusted, precision)
    a, b = (verifier.embed(waveform).astype(float) for waveform in waveforms)
    if not (a.any() and b.any()):
        raise InputError(f"{reference} returned only zeros, which have no cosine. Check `embed`.")
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b)))
