"""Finding the audio in a folder, and converting all of it or none."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from leakbench import audio_ffmpeg, audio_libsndfile
from leakbench.errors import InputError
from leakbench.faults import collecting, refuse, some
from leakbench.files import all_or_none, check_outputs

AUDIO_SUFFIXES = audio_libsndfile.SUFFIXES | audio_ffmpeg.SUFFIXES


def visible_files(folder: Path, above: frozenset[str] = frozenset()) -> Iterator[Path]:
    """Yield the files below a folder, following links, without hidden files and folders."""
    real = os.path.realpath(folder)
    if real in above:
        return
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from visible_files(folder / entry.name, above | {real})
        else:
            yield folder / entry.name


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def audio_files(path: str | Path) -> list[Path]:
    """Return the file itself, or the audio files anywhere below the folder, sorted."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    files = list(filter(is_audio, visible_files(path))) if path.is_dir() else [path]
    if not files:
        raise InputError(
            f"{path} holds no WAV, FLAC, MP3, M4A or other audio file. Check the path."
        )
    return files


def convert(
    source: str | Path,
    target: str | Path,
    function: Callable[[Path, Path], object],
    force: bool = False,
) -> list[Path]:
    """Run `function(in_file, out_file)` on a file or each file of a folder; return the outputs.

    A folder's outputs keep their relative paths and stems, and end in .wav. None of them appears
    unless all succeed.
    """
    from tqdm import tqdm

    outputs = output_files(Path(source), Path(target))
    check_outputs(outputs.values(), outputs, force=force)
    faults: list[str] = []
    with all_or_none(list(outputs.values()), force) as staged:
        for file, scratch in zip(
            tqdm(outputs, unit="file", delay=2, leave=False), staged, strict=True
        ):
            with collecting(faults):
                function(file, scratch)
        refuse(source, faults)
    return list(outputs.values())


def output_files(source: Path, target: Path) -> dict[Path, Path]:
    """Where `convert` writes each input."""
    return _folder_outputs(source, target) if source.is_dir() else _file_output(source, target)


def _file_output(source: Path, target: Path) -> dict[Path, Path]:
    (file,) = audio_files(source)
    if target.is_dir():
        return {file: target / f"{file.stem}.wav"}
    if is_audio(target) and target.suffix.lower() != ".wav":
        raise InputError(f"{target} would hold a float32 WAV. End its name in .wav.")
    return {file: target}


def _folder_outputs(source: Path, target: Path) -> dict[Path, Path]:
    if target.is_file():
        raise InputError(f"{target} is a file, but {source} is a folder. Name a folder to write.")
    files = audio_files(source)
    if source.resolve() in target.resolve().parents:
        earlier = source / target.resolve().relative_to(source.resolve())
        if any(earlier in file.parents for file in files):
            raise InputError(
                f"{target} lies inside {source} and already holds audio, which could be inputs or "
                "earlier outputs. Write outside the input folder."
            )
    sources = defaultdict(list)
    for file in files:
        sources[target / file.relative_to(source).with_suffix(".wav")].append(file)
    refuse(
        source,
        [
            f"{some(same)} would share the output {output}. Rename or remove all but one."
            for output, same in sources.items()
            if len(same) > 1
        ],
    )
    return {file: output for output, (file,) in sources.items()}
