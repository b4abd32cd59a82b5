"""Finding what a study left behind under settings, data or code that have since changed."""

import shutil
from pathlib import Path

from filelock import Timeout

from leakbench.engine.graph import Graph
from leakbench.engine.store import (
    PRIVATE,
    PUBLIC,
    SCRATCH,
    count_files,
    lock,
    recorded_files,
    scratch_folder,
)


def _is_only_ours(folder: Path) -> bool:
    """A job's record proves who made the folder, and a further file in it would be the user's."""
    is_link = folder.is_symlink() or folder.parent.is_symlink()
    return (
        not is_link
        and (files := recorded_files(folder)) is not None
        and count_files(folder) <= files
    )


def superseded(graph: Graph) -> list[Path]:
    """The study's job folders, finished or not, that its configuration no longer leads to."""
    current = {Path(folder) for folder in graph.jobs}
    areas = [PUBLIC / graph.name, PRIVATE / graph.name]
    finished = [
        folder
        for area in areas
        for folder in area.glob("*/*-" + "[0-9a-f]" * 12)
        if folder not in current and _is_only_ours(folder)
    ]
    # A scratch folder's name does not say whose it is, but the specification of its job does.
    started = [
        area / file.parent.name / file.stem
        for file in graph.specifications.glob("*/*.json")
        for area in areas
    ]
    unfinished = [scratch_folder(folder) for folder in started if folder not in current]
    return sorted(finished + [folder for folder in unfinished if folder.is_dir()])


def size(folder: Path) -> int:
    """The bytes that deleting it would free: another study may share its files."""
    files = (file.lstat() for file in folder.rglob("*") if file.is_file())
    return sum(file.st_size for file in files if file.st_nlink == 1)


def remove(folder: Path) -> bool:
    """Delete the folder and its log, unless a job is still writing it."""
    scratch = folder if folder.parent == SCRATCH else scratch_folder(folder)
    try:
        with lock(folder, blocking=False):
            # Half a folder under its own name would pass for a result if the setting came back.
            if folder != scratch:
                shutil.rmtree(scratch, ignore_errors=True)
                folder.replace(scratch)
                Path("logs", *folder.parts[1:-1], f"{folder.name}.log").unlink(missing_ok=True)
            shutil.rmtree(scratch)
    except Timeout:
        return False
    return True
