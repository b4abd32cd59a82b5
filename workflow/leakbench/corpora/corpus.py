"""What every corpus format is read into."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from leakbench.audio import duration, read_audio
from leakbench.files import atomic

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Utterance:
    """A recording, or its part from `start` to `end` seconds. None stands for unknown."""

    id: str
    path: Path
    speaker: str | None = None
    text: str | None = None
    gender: str | None = None  # "f" or "m"
    session: str | None = None  # a chapter, video or recording; compared within one speaker
    start: float | None = None
    end: float | None = None
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)  # such as emotion: sad

    def read(self) -> np.ndarray:
        """Return mono float32 samples at 16 kHz."""
        return read_audio(self.path, self.start, self.end)


@dataclass(frozen=True, eq=False)
class Trials:
    enrolment: dict[str, tuple[str, ...]]  # model -> utterance ids
    table: "pd.DataFrame"  # model, utterance, target (bool)


@dataclass(frozen=True, eq=False)
class Corpus:
    utterances: list[Utterance]
    trials: Trials | None = None
    format: str = ""
    skipped: Mapping[str, int] = field(default_factory=dict)  # what, and why -> how many

    @cached_property
    def seconds(self) -> float:
        """The utterances' total length, from every file's header."""
        return sum(duration(one.path, one.start, one.end) for one in self.utterances)


def save_utterances(utterances: Iterable[Utterance], path: str | Path) -> None:
    """Write one JSON object a line. Audio paths are stored as they are given."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        for utterance in utterances:
            plain = {"path": str(utterance.path), "labels": dict(utterance.labels)}
            print(json.dumps(vars(utterance) | plain), file=file)


def load_utterances(path: str | Path) -> list[Utterance]:
    with Path(path).open(encoding="utf-8") as file:
        return [Utterance(**row | {"path": Path(row["path"])}) for row in map(json.loads, file)]
