"""Running an attack on exactly what its threat model grants."""

import numpy as np

from leakbench import plugins
from leakbench.audio import SAMPLE_RATE
from leakbench.corpora.corpus import Utterance
from leakbench.speech.attacks.threats import (
    Guess,
    Informed,
    Intercepted,
    KnownPlaintext,
    ServerView,
)
from leakbench.study.speech.protection import Protected, checked_waveform

_KNOWN_SAMPLES = SAMPLE_RATE // 2


def run_attack(
    attack: str,
    threat: str,
    protected: Protected,
    utterance: Utterance,
    recording: np.ndarray,
    kernel: np.ndarray,
) -> Guess:
    """`kernel` is the public checkpoint's (M, C) first layer."""
    seen = protected.intercepted
    public = (seen.signal.copy(), seen.block_size, seen.stride)
    view = Intercepted(*public)
    if threat == "semi-informed":
        view = Informed(*public, protected.n_keys)
    elif threat == "known-plaintext":
        view = KnownPlaintext(
            *public, opening=recording[: min(_KNOWN_SAMPLES, len(recording) // 2)].copy()
        )
    elif threat == "server" and protected.key:
        kernels = (protected.key.matrices.mT @ kernel).astype(np.float32)
        view = ServerView(*public, encrypted_kernels=kernels, public_kernel=kernel.copy())
    result = plugins.load(attack)(view)
    guess = result if isinstance(result, Guess) else Guess(result)
    return Guess(
        checked_waveform(guess.waveform, f"The attack {attack}", utterance),
        guess.claimed,
        guess.key,
    )
