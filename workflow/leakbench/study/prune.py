"""Finding what a study left behind under settings, data or code that have since changed."""

import re
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from leakbench.study.plan import ORDERS, Study
from leakbench.study.worker import WORK, scratch_folder

_JOB = re.compile(r".+-[0-9a-f]{12}")


def superseded(study: Study) -> list[Path]:
    """The study's job folders, finished or not, that its configuration no longer leads to."""
    current = {Path(folder) for folder in study.jobs}
    areas = [Path("data", study.name), Path("data/private", study.name)]
    finished = [folder for area in areas for folder in area.glob("*/*") if folder not in current]
    # A scratch folder's name does not say whose it is, but the order that started it does.
    ordered = [
        area / order.parent.name / order.stem
        for order in (ORDERS / study.name).glob("*/*.json")
        for area in areas
    ]
    unfinished = [scratch_folder(folder) for folder in ordered if folder not in current]
    return sorted(f for f in finished + unfinished if f.is_dir() and _JOB.fullmatch(f.name))


def size(folder: Path) -> int:
    return sum(file.lstat().st_size for file in folder.rglob("*") if file.is_file())


def remove(folder: Path) -> bool:
    """Delete the folder and its log, unless a job is still writing it."""
    scratch = folder if folder.parent == WORK else scratch_folder(folder)
    try:
        with FileLock(f"{scratch}.lock", blocking=False):
            # Half a folder under its own name would pass for a result if the setting came back.
            if folder != scratch:
                shutil.rmtree(scratch, ignore_errors=True)
                folder.replace(scratch)
                Path("logs", *folder.parts[1:-1], f"{folder.name}.log").unlink(missing_ok=True)
            shutil.rmtree(scratch)
    except Timeout:
        return False
    return True
