"""Writing that leaves either the whole result or nothing, and destroys nothing unasked."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from leakbench.errors import InputError
from leakbench.faults import refuse, some

# The backslash is for a projection, whose JSON is a string inside the header of safetensors.
_KEY_FORMAT = re.compile(rb'"format\\?"\s*:\s*\\?"leakbench-(key|template-secret|projection)\b')
_HEAD_BYTES = 4096


def _key_fault(path: Path) -> str | None:
    """Keys, secrets and projections are known by their content, since they may have any name."""
    if not (real := Path(os.path.realpath(path))).is_file():
        return None
    with real.open("rb") as file:
        found = _KEY_FORMAT.search(file.read(_HEAD_BYTES))
    return _irreplaceable(path, f"is a {found[1].decode().replace('-', ' ')}") if found else None


def _irreplaceable(path: str | Path, state: str = "exists") -> str:
    return (
        f"{path} {state} and is never overwritten, because whatever was protected with it "
        "would be lost. Choose another name."
    )


def identity(path: Path) -> tuple[int, int]:
    """What all names of one file share."""
    status = path.stat()
    return status.st_dev, status.st_ino


def check_outputs(
    outputs: Iterable[Path] = (),
    inputs: Iterable[Path | None] = (),
    *,
    keys: Sequence[Path] = (),
    force: bool = False,
) -> None:
    """Refuse, in one message, the files that a command may not write.

    `force` lets it replace a file, but never a key, one of its `inputs` or a file in a folder
    among them. `keys` are further outputs, which must be new.
    """
    sources = [path for path in inputs if path]
    sources += [file for path in sources if path.is_dir() for file in path.rglob("*")]
    read = {identity(path) for path in sources if path.exists()}
    paths = [*outputs, *keys]
    places = [Path(os.path.realpath(path.parent), path.name) for path in paths]
    taken = {folder for place in places for folder in place.parents}
    faults, existing = [], []
    for path, place in zip(paths, places, strict=True):
        exists = os.path.lexists(place)
        if place.is_dir():
            faults.append(f"{path} is a folder. Name a file for the output.")
        elif place in taken:
            faults.append(f"{path} is needed for two outputs. Choose another name for one.")
        elif not (parent := _nearest(place.parent)).is_dir():
            faults.append(f"{parent} is not a folder, so it cannot hold {path}. Write elsewhere.")
        elif place.exists() and identity(place) in read:
            faults.append(f"{path} is an input, which is never overwritten. Write elsewhere.")
        elif exists and path in keys:
            faults.append(_irreplaceable(path))
        elif place.exists() and not place.is_file():
            faults.append(f"{path} is a device or a pipe. Name a file for the output.")
        elif fault := _key_fault(path):
            faults.append(fault)
        elif exists and not force:
            existing.append(path)
        taken.add(place)
    if existing:
        verb, them = ("exists", "it") if len(existing) == 1 else ("exist", "them")
        faults.append(f"{some(existing)} {verb}. Write elsewhere, or replace {them} with --force.")
    refuse("The output", faults)


def _nearest(path: Path) -> Path:
    return next(filter(os.path.lexists, (path, *path.absolute().parents)))


@contextmanager
def all_or_none(outputs: Sequence[Path], force: bool = False) -> Iterator[list[Path]]:
    """Yield a scratch path for each output file. They all appear if the block succeeds."""
    check_outputs(outputs, force=force)
    common = Path(os.path.commonpath([path.absolute().parent for path in outputs]))
    with tempfile.TemporaryDirectory(dir=_nearest(common), prefix=".partial-") as scratch:
        staged = [Path(scratch, path.absolute().relative_to(common)) for path in outputs]
        for file in staged:
            file.parent.mkdir(parents=True, exist_ok=True)
        yield staged
        check_outputs(outputs, force=force)  # a file may have appeared during the work
        for path in outputs:
            path.parent.mkdir(parents=True, exist_ok=True)
        for file, path in zip(staged, outputs, strict=True):
            file.replace(path)


@contextmanager
def _beside(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        yield Path(folder) / path.name


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which becomes `path` if the block succeeds."""
    if fault := _key_fault(Path(path)):
        raise InputError(fault)
    with _beside(Path(path)) as scratch:
        yield scratch
        scratch.replace(path)


def create_new(path: str | Path, content: bytes) -> None:
    """Write a file that only its owner can read, and never over an existing one."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    try:
        descriptor = os.open(path, flags, 0o600)
    except FileExistsError:
        raise InputError(_irreplaceable(path)) from None
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
    except BaseException:
        Path(path).unlink()
        raise
