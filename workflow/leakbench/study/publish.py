"""Copies a finished report to its fixed place: `python -m leakbench.study.publish FROM STAMP`.

The stamp lists the files with their hashes, because git or DVC may later swap them under it.
"""

import hashlib
import shutil
import sys
from pathlib import Path

from leakbench.files import atomic
from leakbench.study.finished import RECORD
from leakbench.study.project import NAMED
from leakbench.study.sharing import keep_out_of_git

SIGNPOST = """<!doctype html><meta charset="utf-8"><title>{name}</title>
<p>This report plays private recordings, so it is kept out of git and DVC, in
<a href="../private/{name}/report.html">reports/private/{name}/</a>.
"""


def _hash(file: Path) -> str | None:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else None


def _listed(stamp: Path) -> dict[str, str]:
    """Each file's hash by its name. The lines are those of `sha256sum`."""
    lines = (line.rpartition("  ") for line in stamp.read_text().splitlines())
    return {name: digest for digest, _, name in lines if name}


def is_intact(stamp: Path) -> bool:
    """Whether the folder holds this stamp's report, and no other."""
    return list(stamp.parent.glob(".stamp-*")) == [stamp] and all(
        _hash(stamp.parent / name) == digest for name, digest in _listed(stamp).items()
    )


def _withdraw(folder: Path) -> None:
    """Delete the files of earlier reports, and leave alone whatever else the user keeps there."""
    for stamp in folder.glob(".stamp-*"):
        for file in (folder / name for name in _listed(stamp)):
            if file.resolve().is_relative_to(folder.resolve()):
                file.unlink(missing_ok=True)
        stamp.unlink()


def publish(report: Path, stamp: Path) -> None:
    target = stamp.parent
    usual, private = Path("reports", target.name), Path("reports/private", target.name)
    _withdraw(usual)
    _withdraw(private)
    if report.is_relative_to("data/private") and target.name not in NAMED:
        keep_out_of_git(usual)
    if target == private:
        keep_out_of_git(private.parent)
        usual.mkdir(exist_ok=True)
        (usual / "report.html").write_text(SIGNPOST.format(name=target.name), "utf-8")
    found = sorted(file.relative_to(report) for file in report.rglob("[!.]*") if file.is_file())
    names = [name for name in found if name != Path(RECORD)]
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(report / name, target / name)
    with atomic(stamp) as scratch:
        scratch.write_text("".join(f"{_hash(report / n)}  {n.as_posix()}\n" for n in names))
    print(f"The report is {(target / 'report.html').resolve()}")


if __name__ == "__main__":
    try:
        publish(*map(Path, sys.argv[1:]))
    except OSError as error:
        sys.exit(f"leakbench: {error}")
