"""The two sides of a study: protecting an utterance, and attacking it with what a threat grants."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from leakbench import plugins, schemes
from leakbench.audio import SAMPLE_RATE
from leakbench.corpora.corpus import Utterance
from leakbench.errors import InputError
from leakbench.speech.attacks import threats
from leakbench.speech.attacks.threats import Guess, Intercepted
from leakbench.speech.models.sources import geometry
from leakbench.study.speech.listing import read_listing
from leakbench.study.speech.long_recordings import Clip
from leakbench.study.speech.sampling import study_rng
from leakbench.study.speech.stored_audio import StoredAudio, state_of

_KNOWN_SAMPLES = SAMPLE_RATE // 2


@dataclass(frozen=True, eq=False)
class Protected:
    intercepted: Intercepted
    protector: schemes.Protector | None = None
    key: Any = None


def generators(
    seed: int,
    stream: Sequence[Any],
    utterance: Utterance,
    scope: str,
    owner: str | None,
    is_background: bool,
) -> tuple[np.random.Generator, np.random.Generator | None]:
    """What a pass protects one utterance with: its own generator, and that of a shared key."""
    sharers = {"system": [], "subject": [owner]}.get(scope)
    name = [utterance.id, utterance.index] if isinstance(utterance, Clip) else utterance.id
    return (
        study_rng(seed, "background" if is_background else "protect", *stream, name),
        None if sharers is None else study_rng(seed, "shared key", *stream, *sharers),
    )


class Protection:
    """A scheme as code, audio that was protected elsewhere, or with neither no protection.

    Beside a scheme, `protected` holds what it has returned before, and `keep_in` gets the rest.
    """

    def __init__(
        self,
        model: Path,
        scheme: str | None = None,
        options: Mapping[str, Any] | None = None,
        protected: Sequence[Path] = (),
        keep_in: Path | None = None,
    ) -> None:
        self.name = f"The scheme {(scheme or '').rpartition(':')[2]}"
        self.ready = {} if scheme else {u.id: u for u in read_listing(*protected)}
        self.stored = StoredAudio(protected, keep_in)
        self.protector = None
        if scheme:
            self.protector = schemes.build(scheme, options or {}, client=lambda: geometry(model))

    def __call__(
        self,
        utterance: Utterance,
        recording: np.ndarray,
        rng: np.random.Generator,
        key_rng: np.random.Generator | None = None,
    ) -> Protected:
        """The key comes from `key_rng` if it belongs to more than this sample."""
        if not (protector := self.protector):
            if not self.ready:
                return Protected(Intercepted(recording))
            copy = self.ready[utterance.id]
            part = utterance.of(copy) if isinstance(utterance, Clip) else copy
            return Protected(Intercepted(part.read()))
        before = state_of(rng, key_rng)
        key = protector.keygen(key_rng or rng)
        if (signal := self.stored.find(recording, before)) is None:
            signal = _checked(protector.protect(recording, rng, key), self.name, utterance)
            has_drawn = protector.is_keyed or state_of(rng, key_rng) != before
            self.stored.add(recording, before * has_drawn, signal)
        return Protected(
            getattr(protector.scheme, "intercept", Intercepted)(signal), protector, key
        )


class Attacker:
    """An attack as a function, or as a class with `recover` and perhaps `fit` and `load`.

    A class gets a waveform, which the function `prepare` makes of what was intercepted.
    """

    def __init__(
        self,
        model: Path,
        attack: str,
        threat: str,
        attack_options: Mapping[str, Any] | None = None,
        prepare: str | None = None,
    ) -> None:
        self.model, self.threat, self.name = model, threat, attack.rpartition(":")[2]
        loaded = plugins.load(attack)
        self.learner: Any = loaded(**attack_options or {}) if inspect.isclass(loaded) else None
        self.function = plugins.load(str(prepare)) if self.learner else loaded

    def view(self, protected: Protected, recording: np.ndarray) -> Intercepted:
        seen = protected.intercepted
        public = (seen.signal.copy(), seen.block_size, seen.stride)
        if self.threat == "semi-informed" or self.learner:
            return threats.Informed(*public, protected.protector)
        if self.threat == "authorised":
            return threats.Authorised(*public, protected.protector, protected.key)
        if self.threat == "known-plaintext":
            opening = recording[: min(_KNOWN_SAMPLES, len(recording) // 2)].copy()
            return threats.KnownPlaintext(*public, opening=opening)
        if self.threat == "server" and protected.protector:
            with safe_open(self.model / "weights.safetensors", "numpy") as weights:
                kernel = weights.get_tensor("convolutions.0.conv.weight")[:, 0].T
            kernels = protected.protector.scheme.encrypted_kernels(protected.key, kernel)
            return threats.ServerView(*public, encrypted_kernels=kernels, public_kernel=kernel)
        return Intercepted(*public)

    def __call__(self, protected: Protected, utterance: Utterance, recording: np.ndarray) -> Guess:
        result = self.function(self.view(protected, recording))
        result = self.learner.recover(result) if self.learner else result
        guess = result if isinstance(result, Guess) else Guess(result)
        waveform = _checked(guess.waveform, f"The attack {self.name}", utterance)
        return Guess(waveform, guess.claimed, guess.key)


def _checked(signal: Any, author: str, utterance: Utterance) -> np.ndarray:
    """A broken plug-in must stop the study, not pass for a scheme that hides everything."""
    waveform = np.ascontiguousarray(signal if signal is not None else [], np.float32)
    if waveform.ndim != 1 or waveform.size < 2 or not np.isfinite(waveform).all():
        raise InputError(
            f"{author} returned no usable waveform for {utterance.id}. It must return a "
            "one-dimensional array of finite samples at 16 kHz."
        )
    return waveform
