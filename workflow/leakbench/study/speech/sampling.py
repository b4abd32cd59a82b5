"""Choices that follow from names and the seed alone, never from order, shards or machines."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Protocol, TypeVar

import numpy as np


class _Named(Protocol):
    @property
    def id(self) -> str: ...


Named = TypeVar("Named", bound=_Named)


def rank(*labels: object) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(labels).encode()).digest()[:16], "big")


def study_rng(seed: int, *labels: object) -> np.random.Generator:
    """Whatever is drawn from this is public, study keys included."""
    return np.random.default_rng(rank(seed, *labels))


def in_share(name: str, share: float) -> bool:
    return rank("share", name) / 2**128 < share


def select(utterances: Iterable[Named], part: Mapping[str, int]) -> list[Named]:
    """Everything, one of several shards ({"shard", "of"}), or a fixed sample ({"sample"})."""
    if "sample" in part:
        return sorted(utterances, key=lambda utterance: rank(utterance.id))[: part["sample"]]
    return [u for u in utterances if rank(u.id) % part.get("of", 1) == part.get("shard", 0)]
