"""A Kaldi data folder, or VoicePrivacy's set of enrolment and trial folders."""

import re
from pathlib import Path

from leakbench.corpora import voiceprivacy
from leakbench.corpora.corpus import Utterance
from leakbench.corpora.labels import decoded_file, find_audio, parse_gender, read_keyed, warn_unused
from leakbench.errors import InputError
from leakbench.faults import collecting, some
from leakbench.tabular import to_number

_WHOLE = (None, None, None)  # no recording, start or end
_NOT_LABELS = {"spk", "utt", "gender", "dur", "num_frames", "uniq"}


def kaldi_folders(path: Path) -> list[Path]:
    """Return the folders that make up the corpus; none if it is not in Kaldi's layout."""
    if not voiceprivacy.is_part(path) and (path / "wav.scp").is_file():
        return [path]
    folders = voiceprivacy.corpus_folders(path)
    return folders if all((folder / "wav.scp").is_file() for folder in folders) else []


def kaldi_lists(path: Path, name: str) -> list[Path]:
    """Return the corpus's files named `trials` or `enrolls`."""
    return [folder / name for folder in kaldi_folders(path) if (folder / name).is_file()]


def read_kaldi(path: Path, faults: list[str]) -> list[Utterance]:
    if not (folders := kaldi_folders(path)):
        raise InputError(f"{path} holds no wav.scp. Name a Kaldi data folder.")
    # An utterance may serve in more than one of VoicePrivacy's folders.
    merged = {one.id: one for folder in folders for one in read_kaldi_folder(folder, faults)}
    return list(merged.values())


def read_kaldi_folder(folder: Path, faults: list[str]) -> list[Utterance]:
    def optional(name: str) -> dict[str, tuple[str, str]]:
        entries: dict[str, tuple[str, str]] = {}
        with collecting(faults):
            if (folder / name).exists() and not (entries := read_keyed(folder / name, faults)):
                faults.append(f"{folder / name} is empty. Fill it in, or remove it.")
        return entries

    recordings = _recordings(folder, faults)
    texts, speakers, segments = optional("text"), optional("utt2spk"), optional("segments")
    genders = {}
    for name, (word, where) in optional("spk2gender").items():
        with collecting(faults):
            genders[name] = parse_gender(word, where)
    for name, (value, where) in speakers.items():
        if len(value.split()) != 1:
            faults.append(f"{where}: {name} needs exactly one speaker. Write: utterance speaker")
    if not speakers:
        speakers = {
            name: (speaker, where)
            for speaker, (names, where) in optional("spk2utt").items()
            for name in names.split()
        }

    tables = {
        file.name: optional(file.name)
        for file in sorted([*folder.glob("spk2*"), *folder.glob("utt2*")], key=lambda f: f.name)
        if file.name[4:] not in _NOT_LABELS and not file.suffix and file.stat().st_size
    }
    names = segments or recordings
    for file, entries in (("text", texts), ("utt2spk", speakers)):
        warn_unused(folder / file, [name for name in entries if name not in names])
        if entries and (missing := [name for name in names if name not in entries]):
            faults.append(f"{folder / file} has no line for {some(missing)}. Add one for each.")
    utterances = []
    for name in names:
        text = " ".join(texts.get(name, [""])[0].split()) if texts else None
        speaker = speakers.get(name, [""])[0] if speakers else None
        with collecting(faults):
            session, start, end = _segment(*segments[name], recordings) if segments else _WHOLE
            path, gender = recordings[session or name], genders.get(speaker or "")
            labels = {
                file[4:].lower(): value
                for file, table in tables.items()
                if (value := table.get(name if file[:3] == "utt" else speaker or "", [""])[0])
            }
            utterances.append(
                Utterance(name, path, speaker, text, gender, session, start, end, labels)
            )
    return utterances


def _recordings(folder: Path, faults: list[str]) -> dict[str, Path]:
    # Kaldi's paths start at the recipe's folder, which is usually two above the data folder.
    roots = [folder, *folder.absolute().parents[:3], Path()]
    recordings, commands = {}, []
    for name, (written, where) in read_keyed(folder / "wav.scp", faults).items():
        if written.endswith("|") and (file := decoded_file(written[:-1])):
            recordings[name] = find_audio(file, roots, where, faults)
        elif written.endswith("|"):
            commands.append(where)
            recordings[name] = folder / "wav.scp" / name  # no file; keeps the id known to trials
        elif re.search(r"\.ark:\d+$", written):
            raise InputError(
                f"{where} points into a Kaldi archive, whose audio is not read. Write each "
                "utterance to a WAV file, for example with wav-copy, and name those."
            )
        else:
            recordings[name] = find_audio(written.strip("\"'"), roots, where, faults)
    if commands:
        others = f" (and {len(commands) - 1} more lines)" if len(commands) > 1 else ""
        faults.append(
            f"{commands[0]}{others} holds a command, and commands are never run. Name the audio "
            "file itself, since FLAC, MP3 and any sample rate are read directly, or convert by "
            "running the command yourself and saving its output as a WAV file."
        )
    return recordings


def _segment(
    value: str, where: str, recordings: dict[str, Path]
) -> tuple[str | None, float | None, float | None]:
    try:
        recording, first, last = value.split()
        start, end = to_number(first), to_number(last)
    except ValueError:
        raise InputError(f"{where} is not: utterance recording start end (in seconds).") from None
    if recording not in recordings:
        raise InputError(f"{where}: wav.scp has no recording {recording}. Add it there.")
    if not (start >= 0 and (end > start or end == -1)):
        raise InputError(f"{where}: no segment runs from {first} to {last} s. Correct the times.")
    return recording, start, None if end == -1 else end
