"""Attackers train on clips of long recordings, so that their budgets hold at any length."""

from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path

from leakbench.audio import duration
from leakbench.corpora.corpus import Utterance
from leakbench.study.speech.listing import read_json, read_listing

_LONGEST, _CLIP = 36, 12  # seconds


@dataclass(frozen=True)
class Clip(Utterance):
    """One of `count` equal parts. It keeps its recording's name, and has no transcript."""

    index: int = 0
    count: int = 1

    def of(self, copy: Utterance) -> "Clip":
        """The same part of a protected copy, which may be longer or shorter."""
        return _clip(copy, duration(copy.path, copy.start, copy.end), self.index, self.count)


def _clip(whole: Utterance, seconds: float, index: int, count: int) -> Clip:
    start, end = ((whole.start or 0) + seconds * at / count for at in (index, index + 1))
    part = replace(whole, text=None, start=start, end=whole.end if index + 1 == count else end)
    return Clip(**vars(part), index=index, count=count)


def training_speech(*corpora: Path) -> list[Utterance]:
    lengths = (seconds for folder in corpora for seconds in read_json(folder / "seconds.json"))
    parts: list[Utterance] = []
    for whole, seconds in zip(read_listing(*corpora), lengths, strict=True):
        count = ceil(seconds / _CLIP)
        clips = (_clip(whole, seconds, index, count) for index in range(count))
        parts += clips if seconds > _LONGEST else [whole]
    return parts
