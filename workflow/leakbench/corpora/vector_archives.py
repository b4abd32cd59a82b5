"""Vectors in Kaldi's ark and scp files.

kaldiio's loaders would run a command in an scp and unpickle an entry, so only its reader of
binary matrices is called.
"""

import mmap
import re
import struct
from collections import defaultdict
from pathlib import Path

import numpy as np
from kaldiio.matio import read_matrix_or_vector

from leakbench.corpora.labelled import LabelledVectors, check_size, stacked
from leakbench.errors import InputError
from leakbench.tabular import read_lines

_ID = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\S+)[ \t]?")
_TEXT_ENTRY = re.compile(rb"\s*\[([^\]]*)\]")
_TEXT_ARCHIVE = re.compile(rb'\s*[^\s,;"]+[ \t]+\[\s+[-+.\d]')
SCP_ENTRY = re.compile(r"\s*(\S+)\s+(.+):(\d+)\s*")


def is_ark(path: Path) -> bool:
    """Text archives are often named .txt."""
    with path.open("rb") as file:
        return path.suffix.lower() == ".ark" or bool(_TEXT_ARCHIVE.match(file.read(1024)))


def read_ark(path: Path) -> LabelledVectors:
    named = []
    if path.stat().st_size:
        with _mapped(path) as archive:
            while found := _ID.match(archive, archive.tell()):
                name = found[1].decode(errors="replace")
                named.append((name, _entry(path, archive, found.end(), name)))
                check_size(path, len(named) * named[-1][1].size)
    return stacked(path, named)


def read_scp(path: Path) -> LabelledVectors:
    entries = defaultdict(list)
    for line, text in read_lines(path):
        if text.rstrip().endswith("|"):
            raise InputError(
                f"{path}, line {line} holds a command, and commands are never run. "
                "Write its vectors to an archive with copy-vector, and name that."
            )
        if not (entry := SCP_ENTRY.fullmatch(text)):
            raise InputError(f"{path}, line {line} names no vector. Write: id archive.ark:offset")
        entries[entry[2]].append((line, entry[1], int(entry[3])))
    named = {}
    for written, wanted in entries.items():
        ark = _find_ark(path, Path(written), *wanted[0])
        with _mapped(ark) as archive:
            for line, name, offset in wanted:
                named[line] = (name, _entry(ark, archive, offset, name))
                check_size(path, len(named) * named[line][1].size)
    return stacked(path, [named[line] for line in sorted(named)])


def _find_ark(scp: Path, written: Path, line: int, name: str, offset: int) -> Path:
    """Kaldi's paths start at the recipe's folder, and stay as they were when a folder is moved."""
    for ark in (scp.parent / written, written):
        if ark.is_file() and ark.stat().st_size:
            return ark
    if (ark := scp.parent / written.name).is_file() and ark.stat().st_size:
        with _mapped(ark) as archive:
            if archive[max(0, offset - 1024) : offset].endswith(f"{name} ".encode()):
                return ark
    raise InputError(
        f"{scp}, line {line}: {written} is missing or empty. Put that archive beside the list."
    )


def _mapped(path: Path) -> mmap.mmap:
    """Reading a map allocates no more than the file holds, whatever size an entry claims."""
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _entry(path: Path, archive: mmap.mmap, offset: int, name: str) -> np.ndarray:
    """Read the vector at `offset`, and leave the archive at its end."""
    try:
        if text := _TEXT_ENTRY.match(archive, offset):
            archive.seek(text.end())
            # kaldiio takes a text vector whose first value is whole for one of integers.
            return np.array([row.split() for row in text[1].strip().splitlines()], float)
        archive.seek(offset)
        vector, size = read_matrix_or_vector(archive, return_size=True)
        if archive.tell() == offset + size:
            return vector
    except (ValueError, AssertionError, OverflowError, struct.error):
        pass
    raise InputError(
        f"{path}: the entry {name[:80]!r} is truncated, or is not a Kaldi vector of real numbers. "
        "Write the archive again with copy-vector."
    )
