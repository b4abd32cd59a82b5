"""Finding what a study left behind under settings, data or code that have since changed."""

import shutil
from pathlib import Path

from filelock import Timeout

from leakbench.engine.graph import Graph
from leakbench.engine.sharing import keep_out_of_git
from leakbench.engine.store import (
    PRIVATE,
    PUBLIC,
    SCRATCH,
    UNSHARED,
    count_files,
    lock,
    recorded_files,
    scratch_folder,
)


def _is_only_ours(folder: Path) -> bool:
    """A further file in a job's folder is the user's, hidden or not."""
    hidden = {file.name for file in folder.rglob(".*")} - {".snakemake_timestamp"}
    return not hidden and count_files(folder) == recorded_files(folder)


def _former(graph: Graph, area: Path) -> list[Path]:
    """The finished jobs that the study no longer leads to. A job's record proves who made it."""
    return [
        folder
        for folder in sorted(area.glob("*/*-" + "[0-9a-f]" * 12))
        if str(folder) not in graph.jobs and recorded_files(folder) is not None
        if not (folder.is_symlink() or folder.parent.is_symlink())
        if not any(path.is_relative_to(folder.resolve()) for path in graph.paths)
    ]


def withdraw(graph: Graph) -> None:
    """Move former jobs to the private area, if the study has one: consent may have ended."""
    if not any(Path(folder).is_relative_to(PRIVATE) for folder in graph.jobs):
        return
    for folder in _former(graph, PUBLIC / graph.name):
        keep_out_of_git(PRIVATE / graph.name)
        target = PRIVATE / folder.relative_to(PUBLIC)
        # A folder that names its study's places would be wrong in the new one.
        while target.exists() or (target.name == folder.name and (folder / UNSHARED).exists()):
            target = target.with_name(f"former-{target.name}")
        target.parent.mkdir(exist_ok=True)
        with lock(folder):
            folder.rename(target)


def superseded(graph: Graph) -> list[Path]:
    """The study's job folders, finished or not, that its configuration no longer leads to."""
    current = {Path(folder) for folder in graph.jobs}
    areas = [PUBLIC / graph.name, PRIVATE / graph.name]
    finished = [f for area in areas for f in _former(graph, area) if _is_only_ours(f)]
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
