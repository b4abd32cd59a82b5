"""Choices that follow from names and the seed alone, never from order, shards or machines."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest

import numpy as np

from leakbench.corpora.corpus import Utterance
from leakbench.errors import InputError


def rank(*labels: object) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(labels).encode()).digest()[:16], "big")


def study_rng(seed: int, *labels: object) -> np.random.Generator:
    """Whatever is drawn from this is public, study keys included."""
    return np.random.default_rng(rank(seed, *labels))


def in_share(name: str, share: float) -> bool:
    return rank("share", name) / 2**128 < share


def _by_speaker(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    speakers: dict[str, list[Utterance]] = {}
    for utterance in sorted(utterances, key=lambda utterance: rank(utterance.id)):
        speakers.setdefault(utterance.speaker or utterance.id, []).append(utterance)
    return [speakers[name] for name in sorted(speakers, key=rank)]


def select(utterances: Sequence[Utterance], part: Mapping[str, int]) -> list[Utterance]:
    """Everything, a shard ({"shard", "of"}), a sample ({"sample"}) or half ({"half"}: 0 or 1).

    The halves have different speakers, and like numbers of each gender.
    """
    if "sample" in part:
        return sorted(utterances, key=lambda utterance: rank(utterance.id))[: part["sample"]]
    if "half" in part:
        ranked = sorted(
            _by_speaker(utterances), key=lambda own: (len(own) < 2, own[0].gender or "")
        )
        return list(chain(*ranked[part["half"] :: 2]))
    return [u for u in utterances if rank(u.id) % part.get("of", 1) == part.get("shard", 0)]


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
