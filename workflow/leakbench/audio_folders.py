"""Finding the audio in a folder, and converting all of it or none."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from leakbench.errors import InputError
from leakbench.faults import collecting, refuse, some

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff", ".sph"}
    # libsndfile cannot read these. They count as audio so that they are refused, not overlooked.
    | {".m4a", ".aac", ".wma", ".amr", ".webm"}
)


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
        raise InputError(f"{path} holds no WAV, FLAC, MP3 or Ogg file. Check the path.")
    return files


def convert(
    source: str | Path, target: str | Path, function: Callable[[Path, Path], object]
) -> list[Path]:
    """Run `function(in_file, out_file)` on a file or each file of a folder; return the outputs.

    A folder's outputs keep their relative paths and stems, and end in .wav. None of them appears
    unless all succeed.
    """
    from tqdm import tqdm

    source, target = Path(source), Path(target)
    outputs = _folder_outputs(source, target) if source.is_dir() else _file_output(source, target)
    inputs = {identity(file) for file in outputs if file.exists()}
    for output in outputs.values():
        if output.is_dir():
            raise InputError(f"{output} is a folder, so it cannot be written. Choose another name.")
        if output.exists() and identity(output) in inputs:
            raise InputError(f"{output} is an input, which is never overwritten. Write elsewhere.")

    faults: list[str] = []
    nearest = next(folder for folder in (target, *target.absolute().parents) if folder.is_dir())
    with tempfile.TemporaryDirectory(dir=nearest, prefix=".partial-") as scratch:
        staged = {file: Path(scratch, f"{number}.wav") for number, file in enumerate(outputs)}
        for file in tqdm(outputs, unit="file", delay=2, leave=False):
            with collecting(faults):
                function(file, staged[file])
        refuse(source, faults)
        for output in outputs.values():
            output.parent.mkdir(parents=True, exist_ok=True)
        return [staged[file].replace(output) for file, output in outputs.items()]


def identity(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_dev, status.st_ino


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
