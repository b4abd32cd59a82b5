"""Job folders: whether they are ours and whole, and sharing them between studies."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock

from leakbench.errors import InputError
from leakbench.faults import some

PUBLIC, PRIVATE, SCRATCH = Path("data"), Path("data/private"), Path("data/.work")
RECORD = "job.json"
UNSHARED = "unshared"  # a job leaves this file if its output names its own study's folders


def count_files(folder: Path) -> int:
    names = (name for _, _, files in os.walk(folder) for name in files)
    return sum(name != RECORD and not name.startswith(".") for name in names)


def recorded_files(folder: Path) -> int | None:
    """How many files its job left there; None unless the folder holds the record of such a job."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        is_ours = record["rule"] == folder.parent.name and "leakbench" in record["versions"]
        return record["files"] if is_ours else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def users_files(folder: Path) -> Iterator[Path]:
    """The files in a folder, or in data/ itself, that no study made."""
    ours = {PRIVATE.resolve(), (PUBLIC / "downloads").resolve()}
    for name, folders, files in os.walk(folder):
        if Path(name).resolve() in ours or recorded_files(Path(name)) is not None:
            folders.clear()
        else:
            folders[:] = [each for each in folders if not each.startswith(".")]
            yield from (Path(name, file) for file in files if not file.startswith("."))


def is_whole(folder: Path) -> bool:
    return (files := recorded_files(folder)) is not None and count_files(folder) >= files


def check_whole(folders: Iterable[str]) -> None:
    """Snakemake takes any folder for finished, and a report would silently lack its results."""
    if partial := [f for f in folders if Path(f).is_dir() and not is_whole(Path(f))]:
        raise InputError(
            f"Files are missing from {some(partial)}, perhaps after an interrupted `dvc pull`. "
            "Pull again, or delete each such folder to have it made anew."
        )


def scratch_folder(out: Path) -> Path:
    return SCRATCH / "-".join(out.parts[1:])


def _digest(folder: Path) -> str:
    return folder.name.rpartition("-")[2]


def lock(folder: Path, blocking: bool = True) -> FileLock:
    """One lock for a job in all studies, so that the second to want it waits, and then shares."""
    return FileLock(SCRATCH / f"{_digest(folder)}.lock", blocking=blocking)


def share(out: Path, work: str, scratch: Path) -> dict[str, Any] | None:
    """Link the files of a job here that did the same work, and return its record.

    Private ones stay private. An empty folder may be that of a job that was not needed.
    """
    areas = (PUBLIC, PRIVATE) if out.is_relative_to(PRIVATE) else (PUBLIC,)
    pattern = f"*/{out.parent.name}/*-{work}*"
    for folder in (found for area in areas for found in sorted(area.glob(pattern))):
        if 0 < count_files(folder) == recorded_files(folder) and not (folder / UNSHARED).exists():
            hidden = shutil.ignore_patterns(".*")
            shutil.copytree(folder, scratch, ignore=hidden, copy_function=_link, dirs_exist_ok=True)
            (scratch / RECORD).unlink()  # it names the other study's job
            return json.loads((folder / RECORD).read_bytes())
    return None


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # another disk, or one without hard links
        shutil.copyfile(source, target)
