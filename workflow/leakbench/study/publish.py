"""Copies a finished report to its fixed place: `python -m leakbench.study.publish FROM STAMP`."""

import shutil
import sys
from pathlib import Path

from leakbench.study.project import NAMED


def publish(report: Path, stamp: Path) -> None:
    """Replace the files of the last report, and leave alone whatever else the user keeps there."""
    target = stamp.parent
    target.mkdir(parents=True, exist_ok=True)
    for old in target.glob(".stamp-*"):
        names = old.read_text().splitlines()
        old.unlink()
        for name in names:
            (target / name).unlink(missing_ok=True)
    if report.is_relative_to("data/private") and target.name not in NAMED:
        (target / ".gitignore").write_text("*\n")
    ignored = shutil.ignore_patterns(".*", "job.json")
    shutil.copytree(
        report, target, ignore=ignored, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    copied = (
        f.relative_to(report)
        for f in report.rglob("*")
        if (target / f.relative_to(report)).is_file()
    )
    stamp.write_text("".join(f"{name.as_posix()}\n" for name in sorted(copied)))
    print(f"The report is {(target / 'report.html').resolve()}")


if __name__ == "__main__":
    publish(*map(Path, sys.argv[1:]))
