"""A slow scheme's output, filed under all that decides it: the recording and the random draws.

So a stored copy is exactly what the scheme would return, and never one made under another key.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.files import atomic
from leakbench.study.speech.listing import OWN_AUDIO

State = list[Any]


def state_of(*generators: np.random.Generator | None) -> State:
    """It changes with every draw, and with every generator that is spawned."""
    sources: list[Any] = [each and each.bit_generator for each in generators]
    return [bits and [bits.state, bits.seed_seq.n_children_spawned] for bits in sources]


def _file_name(recording: np.ndarray, draws: State) -> str:
    digest = hashlib.sha256(json.dumps(draws).encode() + recording.tobytes())
    return f"{digest.hexdigest()[:32]}.npy"


@dataclass(frozen=True)
class StoredAudio:
    """The output of earlier jobs, and the folder to which this job adds, if it does."""

    jobs: Sequence[Path]
    own: Path | None = None

    def find(self, recording: np.ndarray, draws: State) -> np.ndarray | None:
        folders = [*(job / OWN_AUDIO for job in self.jobs), *filter(None, [self.own])]
        files = (folder / _file_name(recording, each) for folder in folders for each in ([], draws))
        return next((np.load(file) for file in files if file.is_file()), None)

    def add(self, recording: np.ndarray, draws: State, signal: np.ndarray) -> None:
        """Without `draws`, the scheme drew nothing, and this copy serves every use."""
        if self.own:
            path = self.own / _file_name(recording, draws)
            with atomic(path) as scratch, scratch.open("wb") as file:
                np.save(file, signal)
