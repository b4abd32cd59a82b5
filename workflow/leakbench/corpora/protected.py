"""Audio that was protected elsewhere, matched one to one with its originals."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from leakbench.audio import duration
from leakbench.audio_folders import audio_files
from leakbench.corpora import voiceprivacy
from leakbench.corpora.corpus import Utterance
from leakbench.corpora.kaldi import read_kaldi_folder
from leakbench.corpora.labels import expand_home, id_from_path
from leakbench.corpora.manifest import find_manifest, read_manifest
from leakbench.errors import InputError
from leakbench.faults import refuse, some
from leakbench.files import identity

_DRIFT_SECONDS = 0.1  # a codec or vocoder pads a recording by a few frames


def read_protected(
    path: str | Path, originals: Sequence[Utterance], original_path: Path | None = None
) -> list[Utterance]:
    """Return each original, with its id and labels, pointing at its protected audio.

    A copy is found by the original's id, or by the end of its path. A segment's copy is a file
    or segment of that id, or the same span of a whole protected recording. `original_path` is
    the corpus that the originals come from. `check_corpus` checks the audio itself.
    """
    path = expand_home(path)
    path = path.parent if path.name == "wav.scp" else path
    if original_path and path.resolve() == expand_home(original_path).resolve():
        raise InputError(f"{path} is the original, unprotected corpus. Name the scheme's output.")
    parts = _parts(path)
    faults: list[str] = []
    found = list(dict.fromkeys(one for part in parts for one in _read_part(part, faults)))
    refuse(path, faults)
    copies = _match(path, originals, found)
    _refuse_unprotected(path, copies, originals, parts)
    _refuse_shared(path, originals, copies)
    return copies


def _parts(path: Path) -> list[Path]:
    if not voiceprivacy.is_part(path) and (path.is_file() or (path / "wav.scp").is_file()):
        return [path]
    parts = list(voiceprivacy.set_folders(path).values())
    return parts if parts and (path.exists() or not voiceprivacy.is_part(path)) else [path]


def _read_part(path: Path, faults: list[str]) -> list[Utterance]:
    """Return what a list names, or else every audio file, without an id."""
    if (path / "wav.scp").is_file():
        return read_kaldi_folder(path, faults)
    if path.is_file() or (path.is_dir() and find_manifest(path)):
        return read_manifest(path, faults)
    return [Utterance("", file) for file in audio_files(path)]


def _tails(file: Path) -> list[str]:
    """Return "a/b/c", "b/c" and "c" for a/b/c.wav."""
    names = id_from_path(Path(os.path.normpath(file.absolute()))).split("/")
    return ["/".join(names[start:]) for start in range(len(names))]


def _match(path: Path, originals: Sequence[Utterance], found: list[Utterance]) -> list[Utterance]:
    listed, named, owners = defaultdict(list), defaultdict(list), defaultdict(set)
    for one in found:
        listed[one.id].append(one)
        for tail in _tails(one.path) if _is_whole(one) else ():
            named[tail].append(one)
    for one in originals:
        for tail in _tails(one.path):
            owners[tail].add(one.path)

    speakers = {one.speaker for one in originals}

    def by_id(name: str | None) -> Utterance | None:
        return _only(listed.get(name, []) or named.get(name, [])) if name else None

    def by_file(original: Utterance) -> Utterance | None:
        tail = next((tail for tail in _tails(original.path) if tail in named), "")
        whole = _only(named[tail]) if len(owners.get(tail, ())) == 1 else None
        if whole and "/" not in tail and original.speaker != whole.path.parent.name in speakers:
            return None  # the same name, but in another speaker's folder
        return whole or (None if _is_whole(original) else by_id(original.session))

    pairs = [(by_id(one.id), by_file(one)) for one in originals]
    # An id that happens to be another file's name must not outvote a naming that fits them all.
    ids_fit, files_fit = (all(pair[side] for pair in pairs) for side in (0, 1))
    copies, missing, faults = [], [], []
    for original, (own, file) in zip(originals, pairs, strict=True):
        if own and file and own != file and _is_whole(original) and own.id != original.id:
            if ids_fit == files_fit:
                faults.append(
                    f"{own.path} has the id of {original.id}, and {file.path} has its file's "
                    "name. List the protected audio in a manifest with the columns id and path."
                )
            own = own if ids_fit else file
        if file and own in (None, file) and not _is_whole(original):
            if abs(duration(file.path) - duration(original.path)) <= _DRIFT_SECONDS:
                own = replace(file, start=original.start, end=original.end)
            elif not own:
                faults.append(
                    f"{file.path} is not as long as {original.path}, so the segments' times do "
                    "not hold in it. Protect each segment, and name its file by its id."
                )
        if copy := own or file:
            copies.append(replace(original, path=copy.path, start=copy.start, end=copy.end))
        else:
            missing.append(original)
    unclear = [
        one.id
        for one in missing
        if one.id in listed or one.id in named or _tails(one.path)[-1] in named
    ]
    if unclear:
        faults.append(
            f"{path} does not match the originals one to one: no file, or more than one, belongs "
            f"to {some(unclear)} alone. Keep the originals' folders, or name each file by its id."
        )
    if absent := sorted({one.id for one in missing} - set(unclear)):
        faults.append(
            f"{path} has no protected audio for {some(absent)}. Give each utterance one file, "
            "with its original's name or id."
        )
    refuse(path, list(dict.fromkeys(faults)))
    return copies


def _is_whole(utterance: Utterance) -> bool:
    return not utterance.start and utterance.end is None


def _only(candidates: Iterable[Utterance]) -> Utterance | None:
    distinct = {(one.path.absolute(), one.start, one.end): one for one in candidates}
    return distinct.popitem()[1] if len(distinct) == 1 else None


def _refuse_unprotected(
    path: Path, copies: list[Utterance], originals: Sequence[Utterance], parts: list[Path]
) -> None:
    # A public corpus has no files yet, but the challenge's own lists and LEAKBENCH_DATA show it.
    files = {one.path for one in originals}
    for plain in {voiceprivacy.without_suffix(part) for part in parts} - set(parts):
        if (plain / "wav.scp").is_file():
            files |= {one.path for one in read_kaldi_folder(plain, [])}
    unprotected = {identity(file) for file in files if file.is_file()}
    data = os.environ.get("LEAKBENCH_DATA")
    public = (expand_home(data) / "LibriSpeech").resolve() if data else None

    def is_original(file: Path) -> bool:
        return identity(file) in unprotected or public in file.resolve().parents

    if same := list(filter(is_original, dict.fromkeys(one.path for one in copies))):
        raise InputError(
            f"{path} leads to the original, unprotected audio: {some(same)}. Name the scheme's "
            "output, and correct any wav.scp, manifest or link that points at the originals."
        )


def _refuse_shared(path: Path, originals: Sequence[Utterance], copies: list[Utterance]) -> None:
    sources: dict[object, dict[object, Utterance]] = defaultdict(dict)
    for original, copy in zip(originals, copies, strict=True):
        span = (original.path.absolute(), original.start, original.end)
        sources[identity(copy.path), copy.start or 0, copy.end][span] = copy
    refuse(
        path,
        [
            f"{next(iter(same.values())).path} would stand for {len(same)} originals "
            f"({some([one.id for one in same.values()])}). Give each its own protected audio."
            for same in sources.values()
            if len(same) > 1
        ],
    )
