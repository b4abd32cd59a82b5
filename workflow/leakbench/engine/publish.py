"""Copies a finished report to its fixed place: `python -m leakbench.engine.publish FROM STAMP`.

The stamp lists the files with their hashes: they are ours, but git or DVC may later swap them.
"""

import hashlib
import os
import shutil
import sys
from pathlib import Path

from leakbench.engine.sharing import keep_out_of_git
from leakbench.engine.store import PRIVATE, RECORD
from leakbench.errors import InputError
from leakbench.faults import some
from leakbench.files import atomic
from leakbench.project import NAMED

STAMPS = ".stamp-" + "[0-9a-f]" * 12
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
    return list(stamp.parent.glob(STAMPS)) == [stamp] and all(
        _hash(stamp.parent / name) == digest for name, digest in _listed(stamp).items()
    )


def _published(folder: Path) -> list[Path]:
    """The files of earlier reports. Whatever else is there is the user's."""
    stamps = list(folder.glob(STAMPS))
    files = [folder / name for stamp in stamps for name in _listed(stamp)]
    return [f for f in files if f.parent.resolve().is_relative_to(folder.resolve())] + stamps


def publish(report: Path, stamp: Path) -> None:
    target = stamp.parent
    usual, private = Path("reports", target.name), Path("reports/private", target.name)
    found = sorted(file.relative_to(report) for file in report.rglob("[!.]*") if file.is_file())
    names = [name for name in found if name != Path(RECORD)]
    signpost, text = usual / "report.html", SIGNPOST.format(name=target.name)
    earlier = _published(usual) + _published(private)
    earlier += [signpost] * (_hash(signpost) == hashlib.sha256(text.encode()).hexdigest())
    wanted = {target / name: _hash(report / name) for name in names}
    foreign = [
        file
        for file in dict.fromkeys([*wanted, signpost])
        if os.path.lexists(file) and file not in earlier and _hash(file) != wanted.get(file)
    ]
    if foreign:
        raise InputError(
            f"The report would replace {some(foreign)}, which leakbench did not make. Move them, "
            "or give the study another name."
        )
    for file in earlier:
        file.unlink(missing_ok=True)
    if report.is_relative_to(PRIVATE) and target.name not in NAMED:
        keep_out_of_git(usual)
    if target == private:
        keep_out_of_git(private)
        usual.mkdir(exist_ok=True)
        signpost.write_bytes(text.encode())
    # The stamp comes first, so that the files of an interrupted copy are known to be ours.
    with atomic(stamp) as scratch:
        scratch.write_text("".join(f"{wanted[target / n]}  {n.as_posix()}\n" for n in names))
    for name in names:
        with atomic(target / name) as scratch:
            shutil.copyfile(report / name, scratch)
    print(f"The report is {(target / 'report.html').resolve()}")


if __name__ == "__main__":
    try:
        publish(*map(Path, sys.argv[1:3]))
    except (InputError, OSError) as error:
        Path(sys.argv[3]).parent.mkdir(parents=True, exist_ok=True)
        Path(sys.argv[3]).write_text(str(error))
        sys.exit(f"leakbench: {error}")
