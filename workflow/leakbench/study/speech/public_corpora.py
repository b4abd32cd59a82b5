"""The corpus jobs for LibriSpeech and VoxCeleb1."""

from collections.abc import Mapping
from pathlib import Path

from leakbench.corpora.corpus import Utterance
from leakbench.corpora.fetch import local_copy
from leakbench.corpora.trees import read_librispeech, read_voxceleb
from leakbench.corpora.voxceleb import TRIALS_NAME
from leakbench.engine.store import UNSHARED
from leakbench.errors import InputError
from leakbench.faults import refuse
from leakbench.study.speech.listing import write_listing
from leakbench.study.speech.sampling import select


def voxceleb_folder() -> Path:
    if (folder := local_copy("VoxCeleb1/wav")) is None:
        raise InputError(
            "VoxCeleb1 needs registration, so it is not downloaded. Put your copy at "
            "$LEAKBENCH_DATA/VoxCeleb1/wav/<speaker>/<video>/*.wav."
        )
    return folder.parent.resolve()


def public_utterances(download: Path, voxceleb: str | None) -> list[Utterance]:
    """VoxCeleb's test part is the speakers of its official trials, and its dev part the rest."""
    faults: list[str] = []
    if voxceleb is None:
        utterances = read_librispeech(download, faults)
    else:
        tried = {word.split("/")[0] for word in (download / TRIALS_NAME).read_text().split()}
        everyone = read_voxceleb(voxceleb_folder(), faults)
        utterances = [u for u in everyone if (u.speaker in tried) == (voxceleb == "test")]
        faults += (
            []
            if utterances
            else [f"{voxceleb_folder()} lacks VoxCeleb1's {voxceleb} speakers. Add them."]
        )
    refuse(download, faults)
    return sorted(utterances, key=lambda utterance: utterance.id)


def list_public(
    out: Path, download: Path, voxceleb: str | None, part: Mapping[str, int], labelled: bool
) -> None:
    write_listing(out, select(public_utterances(download, voxceleb), part), labelled)
    (out / UNSHARED).touch()
