"""An open audio file, whichever library decodes it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leakbench.errors import InputError
from leakbench.file_kinds import file_kind


@dataclass(frozen=True)
class Recording:
    rate: int
    channels: int
    frames: int
    comment: str
    blocks: Callable[[int, int], Iterator[np.ndarray]]  # from frame, to frame -> (T, channels)
    slack: float = 0  # frames by which a length that is only an estimate may be too long


def empty(path: str | Path) -> InputError:
    return InputError(f"{path} is empty: it holds no audio. Remove it, or export it again.")


def truncated(path: str | Path) -> InputError:
    return InputError(f"{path} is truncated: it ends before its audio does. Copy it again.")


def unreadable(path: Path, expected: str) -> InputError:
    kind = file_kind(path) or "audio"
    if "shorten" in kind:
        return InputError(f"{path} is {kind}. Convert it to WAV with sph2pipe or ffmpeg.")
    if kind != "audio" and kind.split()[0] not in expected:
        return InputError(
            f"{path} is {kind}, not {expected} audio. Replace it, or end its name as its format's."
        )
    return InputError(
        f"{path} is truncated, damaged, or not {expected} audio. "
        "Copy it again, or convert it to WAV, for example with ffmpeg."
    )
