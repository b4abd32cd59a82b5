"""The corpus job for a user's own files."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from leakbench.corpora.corpus import Utterance
from leakbench.study.speech.listing import OWN_AUDIO, write_listing

_MOST_COPIED_BYTES = 5 * 10**9


def snapshot(out: Path, rows: Sequence[Mapping[str, Any]], labelled: bool) -> None:
    """Copy the audio, so that the study outlives a move. A very large corpus is read in place."""
    utterances = [Utterance(**{**row, "path": Path(row["path"])}) for row in rows]
    files = list(dict.fromkeys(utterance.path for utterance in utterances))
    if sum(file.stat().st_size for file in files) <= _MOST_COPIED_BYTES:
        copies = {
            file: Path(OWN_AUDIO, f"{index}{file.suffix}") for index, file in enumerate(files)
        }
        (out / OWN_AUDIO).mkdir()
        for file, copy in copies.items():
            shutil.copyfile(file, out / copy)
        utterances = [replace(u, path=copies[u.path]) for u in utterances]
    write_listing(out, utterances, labelled)
