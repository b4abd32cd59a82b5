"""Feature vectors with whose they are, and what their files call such things."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from leakbench.errors import InputError
from leakbench.tabular import UTTERANCE_NAMES, find_columns

MAX_VALUES = 10**9  # nearly twice VoxCeleb2 at 512 values an utterance

_PEOPLE = ["subject", "speaker", "spk", "identity", "person", "client", "user", "participant"]
NAMES = {
    "subjects": [name + end for name in _PEOPLE for end in ("", "id", "s", "ids")]
    + ["label", "labels"],
    "ids": [*UTTERANCE_NAMES, "ids", "utterance", "utterances", "utts", "key", "keys"],
}


@dataclass(frozen=True, eq=False)
class LabelledVectors:
    vectors: np.ndarray  # (N, n)
    subjects: list[str] | None = None
    ids: list[str] | None = None
    labels: dict[str, list[str]] = field(default_factory=dict)  # such as gender or session


def with_columns(vectors: np.ndarray, columns: Mapping[str, Sequence[str]]) -> LabelledVectors:
    """Sort columns of text into subjects, ids and other labels, by their names."""
    labels, names = {name: list(cells) for name, cells in columns.items()}, list(columns)
    found = {role: labels.pop(names[at]) for role, at in find_columns(names, NAMES).items()}
    return LabelledVectors(vectors, found.get("subjects"), found.get("ids"), labels)


def check_size(path: Path, values: int) -> None:
    if values > MAX_VALUES:
        raise InputError(f"{path} is over the limit of {MAX_VALUES:,} values. Use fewer vectors.")


def stacked(path: Path, named: Sequence[tuple[str, np.ndarray]]) -> LabelledVectors:
    """Join vectors that are stored one by one under their ids."""
    seen = set()
    for name, vector in named:
        if vector.size != max(vector.shape, default=0):
            raise InputError(
                f"{path}: {name} has shape {vector.shape}, so it is not one vector. "
                "Give one embedding for each id, not its frames."
            )
        if vector.size != named[0][1].size:
            raise InputError(
                f"{path}: {name} has {vector.size} values, but {named[0][0]} has "
                f"{named[0][1].size}. Make all vectors the same length."
            )
        if name in seen:
            raise InputError(f"{path}: {name} is listed twice. Remove or rename one.")
        seen.add(name)
    vectors = np.array([vector.ravel() for _, vector in named], ndmin=2)
    return LabelledVectors(vectors, ids=[name for name, _ in named])
