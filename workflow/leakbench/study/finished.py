"""Job folders that exist already: whether they are whole, and whether another study has one."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from leakbench.errors import InputError
from leakbench.faults import some

RECORD = "job.json"


def count_files(folder: Path) -> int:
    names = (name for _, _, files in os.walk(folder) for name in files)
    return sum(name != RECORD and not name.startswith(".") for name in names)


def is_whole(folder: Path) -> bool:
    try:
        return count_files(folder) >= json.loads((folder / RECORD).read_bytes())["files"]
    except (FileNotFoundError, ValueError, KeyError):
        return False


def check_whole(folders: Iterable[str]) -> None:
    """Snakemake takes any folder for finished, and a report would silently lack its results."""
    if partial := [f for f in folders if Path(f).is_dir() and not is_whole(Path(f))]:
        raise InputError(
            f"Files are missing from {some(partial)}, perhaps after an interrupted `dvc pull`. "
            "Pull again, or delete each such folder to have it made anew."
        )


def twin(out: Path) -> Path | None:
    """The same job, finished by another study in this directory."""
    area, rule = out.parents[2], out.parent.name
    if rule == "corpus":  # its list of files points into its own study's downloads
        return None
    return next(filter(is_whole, sorted(area.glob(f"*/{rule}/{out.name}"))), None)
