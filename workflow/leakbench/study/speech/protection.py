"""The user's side of a study: protecting an utterance under any scheme."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from leakbench import plugins
from leakbench.corpora.corpus import Utterance
from leakbench.errors import InputError
from leakbench.speech.attacks.threats import Intercepted
from leakbench.speech.cipher import encrypt
from leakbench.speech.keys import Key, generate_key
from leakbench.speech.models.sources import Geometry
from leakbench.speech.schemes import Scheme
from leakbench.study.speech.listing import read_listing

NEVER_REPEATING = 0  # as a number of matrices


@dataclass(frozen=True, eq=False)
class Protected:
    intercepted: Intercepted
    key: Key | None = None
    n_keys: int | None = None


def draw_key(n_keys: int, client: Geometry, rng: np.random.Generator) -> Key:
    return generate_key(
        n_keys, client.block_size, client.stride, normalise=client.normalise, rng=rng
    )


def under_key(waveform: np.ndarray, key: Key) -> Protected:
    blocks = encrypt(waveform, key).whole_blocks
    return Protected(Intercepted(blocks.ravel(), key.block_size, key.stride), key, key.n_keys)


def under_endless_key(
    waveform: np.ndarray, client: Geometry, rng: np.random.Generator
) -> Protected:
    """Give each block a uniform direction at its own length, as a fresh Haar matrix would."""
    blocks = under_key(waveform, draw_key(1, client, rng)).intercepted.blocks
    noise = rng.standard_normal(blocks.shape, np.float32)
    noise *= (np.linalg.norm(blocks, axis=1) / np.linalg.norm(noise, axis=1))[:, None]
    return Protected(
        Intercepted(noise.ravel(), client.block_size, client.stride), None, NEVER_REPEATING
    )


class Protector:
    """The orthogonal scheme, a scheme given as code, or audio that was protected elsewhere."""

    def __init__(
        self,
        client: Geometry,
        scheme: str | None = None,
        options: Mapping[str, Any] | None = None,
        protected: Sequence[Path] = (),
    ) -> None:
        self.client, self.reference = client, scheme
        self.scheme: Scheme | None = plugins.load(scheme)(**options or {}) if scheme else None
        self.ready = {utterance.id: utterance for utterance in read_listing(*protected)}

    def __call__(
        self,
        utterance: Utterance,
        waveform: np.ndarray,
        n_keys: int | None,
        rng: np.random.Generator,
    ) -> Protected:
        if self.ready:
            return Protected(Intercepted(self.ready[utterance.id].read()))
        if self.scheme:
            signal = self.scheme.protect(waveform.copy(), rng)
            return Protected(
                Intercepted(checked_waveform(signal, f"The scheme {self.reference}", utterance))
            )
        if n_keys is None:
            return Protected(Intercepted(waveform))
        if n_keys == NEVER_REPEATING:
            return under_endless_key(waveform, self.client, rng)
        return under_key(waveform, draw_key(n_keys, self.client, rng))


def checked_waveform(signal: Any, author: str, utterance: Utterance) -> np.ndarray:
    """A broken plug-in must stop the study, not pass for a scheme that hides everything."""
    waveform = np.asarray(signal if signal is not None else [], np.float32)
    if waveform.ndim != 1 or not waveform.size or not np.isfinite(waveform).all():
        raise InputError(
            f"{author} returned no usable waveform for {utterance.id}. It must return a "
            "one-dimensional array of finite samples at 16 kHz."
        )
    return waveform
