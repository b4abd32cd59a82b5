"""The attacker's own corpus: split by speaker, and protected afresh at every use."""

from collections.abc import Sequence
from itertools import chain, zip_longest

import numpy as np

from leakbench.corpora.corpus import Utterance
from leakbench.errors import InputError
from leakbench.speech.attacks.semi_informed import preprocess
from leakbench.speech.attacks.threats import Informed
from leakbench.speech.training.examples import Channel
from leakbench.study.speech.protection import Protector
from leakbench.study.speech.sampling import rank


def _by_speaker(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    speakers: dict[str, list[Utterance]] = {}
    for utterance in sorted(utterances, key=lambda utterance: rank(utterance.id)):
        speakers.setdefault(utterance.speaker or utterance.id, []).append(utterance)
    return [speakers[name] for name in sorted(speakers, key=rank)]


def spread(utterances: Sequence[Utterance], most: int) -> list[Utterance]:
    """At most this many, taken from the speakers in turn, two at a time."""
    pairs = ([own[i : i + 2] for i in range(0, len(own), 2)] for own in _by_speaker(utterances))
    return list(chain.from_iterable(filter(None, chain(*zip_longest(*pairs)))))[:most]


def hold_out(
    all_utterances: Sequence[Utterance], speakers: int, utterances: int
) -> tuple[list[Utterance], list[Utterance]]:
    """Return training and validation utterances, with at most a third of the speakers held out."""
    groups = _by_speaker(all_utterances)
    if len(groups) < 2:
        raise InputError("Training needs at least two speakers: one is held out to validate on.")
    held = max(min(speakers, len(groups) // 3), 1)
    return list(chain(*groups[held:])), spread(list(chain(*groups[:held])), utterances)


def channel(protect: Protector, n_keys: Sequence[int | None], aligned: bool) -> Channel:
    """With several `n_keys`, each use draws one."""

    def hear(utterance: Utterance, recording: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        n = n_keys[int(rng.integers(len(n_keys)))]
        seen = protect(utterance, recording, n, rng).intercepted
        return preprocess(
            Informed(seen.signal, seen.block_size, seen.stride, n if aligned else None)
        )

    return hear
