"""What every corpus format is read into."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from leakbench.audio import read_audio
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


def save_utterances(utterances: Iterable[Utterance], path: str | Path) -> None:
    """Write one JSON object a line. Audio paths are stored as they are given."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        for utterance in utterances:
            print(json.dumps(vars(utterance) | {"path": str(utterance.path)}), file=file)


def load_utterances(path: str | Path) -> list[Utterance]:
    with Path(path).open(encoding="utf-8") as file:
        return [Utterance(**row | {"path": Path(row["path"])}) for row in map(json.loads, file)]
