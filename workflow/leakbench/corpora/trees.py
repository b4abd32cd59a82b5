"""Corpora whose folders say who speaks: LibriSpeech, VoxCeleb, and a plain folder."""

import os
import re
from collections import Counter
from pathlib import Path

from leakbench.audio_folders import audio_files, is_audio, visible_files
from leakbench.corpora.corpus import Utterance
from leakbench.corpora.labels import id_from_path, parse_gender, read_keyed, warn_unused
from leakbench.faults import collecting, some
from leakbench.tabular import find_columns, iter_rows, read_lines, read_text

_LIBRISPEECH_STEM = re.compile(r"([^-]+)-([^-]+)-[^-]+")
_SPEAKER_COLUMNS = {
    "speaker": ["voxceleb1id", "voxceleb2id", "actorid", "id"],
    "gender": ["gender", "sex"],
}


def is_librispeech(file: Path) -> bool:
    stem = _LIBRISPEECH_STEM.fullmatch(file.stem)
    return stem is not None and stem.groups() == file.absolute().parts[-3:-1]


def is_voxceleb(file: Path) -> bool:
    return re.fullmatch(r"id\d{5}", file.absolute().parent.parent.name) is not None


def read_librispeech(root: Path, faults: list[str]) -> list[Utterance]:
    """Read speaker/chapter/speaker-chapter-number.flac, at any depth below `root`."""
    files = audio_files(root)
    genders = listed_genders(files[0], faults)
    texts: dict[str, str] = {}
    for folder in dict.fromkeys(file.parent for file in files):
        for transcripts in sorted(folder.glob("[!.]*.trans.txt")):
            with collecting(faults):
                texts |= {key: text for key, (text, _) in read_keyed(transcripts, faults).items()}
    warn_unused(root, sorted(texts.keys() - {file.stem for file in files}))
    utterances = []
    for file in files:
        if stem := _LIBRISPEECH_STEM.fullmatch(file.stem):
            speaker, chapter = stem.groups()
            text, gender = texts.get(file.stem), genders.get(speaker)
            utterances.append(Utterance(file.stem, file, speaker, text, gender, chapter))
        else:
            faults.append(f"{file} is not named speaker-chapter-number. Rename or remove it.")
    return utterances


def read_voxceleb(root: Path, faults: list[str]) -> list[Utterance]:
    """Read speaker/video/number.wav, at any depth below `root`."""
    files = audio_files(root)
    genders = tabled_genders(files[0], ["vox1_meta.csv", "vox2_meta.csv"], faults)
    if 0 < len(strays := [file for file in files if not is_voxceleb(file)]) < len(files):
        faults.append(f"{some(strays)}: not in a folder such as id10270/video. Move or remove it.")
    utterances = []
    for file in files:
        speaker, video, name = ("", *file.absolute().parts)[-3:]
        identifier = id_from_path(Path(speaker, video, name))
        utterances.append(Utterance(identifier, file, speaker, None, genders.get(speaker), video))
    return utterances


def listed_genders(file: Path, faults: list[str]) -> dict[str, str | None]:
    """Read the SPEAKERS.TXT above a file of LibriSpeech or LibriTTS."""
    genders = {}
    if listing := nearest(file, "SPEAKERS.TXT") or nearest(file, "SPEAKERS.txt"):
        for number, line in read_lines(listing):
            if not line.startswith(";") and len(cells := line.split("|")) > 1:
                with collecting(faults):
                    genders[cells[0].strip()] = parse_gender(cells[1], f"{listing}, line {number}")
    return genders


def tabled_genders(file: Path, names: list[str], faults: list[str]) -> dict[str, str | None]:
    """Read the tables of speakers, of these names, above a file."""
    genders = {}
    for name in names:
        if (listing := nearest(file, name)) and (rows := list(iter_rows(listing, spaces=True))):
            columns = find_columns(rows[0][1], _SPEAKER_COLUMNS)
            for number, cells in rows[1:]:
                if len(columns) < 2 or len(cells) <= max(columns.values()):
                    faults.append(f"{listing}, line {number}: no ID and gender. Copy it again.")
                    break
                with collecting(faults):
                    gender = parse_gender(cells[columns["gender"]], f"{listing}, line {number}")
                    genders[cells[columns["speaker"]]] = gender
    return genders


def read_folder(root: Path, faults: list[str]) -> list[Utterance]:
    """Read [speaker/[session/]]name.wav, with any transcript beside it as name.txt."""
    files = audio_files(root)
    root = unwrapped(files)
    utterances = []
    for file in files:
        name = id_from_path(file.relative_to(root))
        speaker, session = [*name.split("/")[:-1], None, None][:2]
        text = transcript([file.with_suffix(end) for end in (".txt", ".TXT", ".lab")], faults)
        utterances.append(Utterance(name, file, speaker, text, None, session))
    return utterances


def unwrapped(files: list[Path]) -> Path:
    """A lone folder such as wav/ wraps the speakers, and is not one of them."""
    return Path(os.path.commonpath({file.parent for file in files}))


def transcript(candidates: list[Path], faults: list[str]) -> str | None:
    """Return the text of the first of these files that exists."""
    if not (file := next(filter(Path.is_file, candidates), None)):
        return None
    with collecting(faults):
        return " ".join(read_text(file).split())
    return ""


def skipped(root: Path, utterances: list[Utterance]) -> dict[str, int]:
    """Count the files below `root` that were not read, apart from those that may hold labels."""
    read = {utterance.path for utterance in utterances}
    return Counter(
        "audio files that the layout or its list leaves out"
        if is_audio(file)
        else f"files that are not audio ({_kind(file)})"
        for file in visible_files(root)
        if file not in read and file.suffix.lower() not in (".txt", ".lab", ".csv", ".tsv")
    )


def _kind(file: Path) -> str:
    """What follows a dot may be part of a person's name, which a report must not show."""
    return (
        file.suffix.lower()
        if re.fullmatch(r"\.[a-z0-9]{1,4}|\.[A-Z0-9]{1,4}", file.suffix)
        else "other"
    )


def nearest(file: Path, name: str) -> Path | None:
    """Find a corpus's list of speakers, which lies a few folders above its audio."""
    return next((up / name for up in file.absolute().parents[:6] if (up / name).is_file()), None)
