"""Vectors and templates as the commands read and write them, one to a row."""

import os
import re
import warnings
from pathlib import Path

import numpy as np

from leakbench.corpora.vectors import read_vector_file
from leakbench.errors import InputError
from leakbench.faults import some
from leakbench.files import atomic
from leakbench.templates.encoder import Scheme
from leakbench.templates.stored import fingerprint

VERSION = 1
DELIMITERS = {".npy": "", ".csv": ",", ".tsv": "\t"}
_STAMP = re.compile(rb"# leakbench-templates (\d+) projection (\w+)")
_STAMP_REACH = 200  # bytes from either end of a file


def read_vectors(path: str | Path) -> np.ndarray:
    """Return (N, n) finite float64 values."""
    data = read_vector_file(Path(path), np.float64)
    if data.labels:
        warnings.warn(f"{path}: not read as features: {some(list(data.labels))}.", stacklevel=2)
    return data.vectors


def read_templates(path: str | Path, scheme: Scheme) -> np.ndarray:
    """Read templates, refusing those stamped by a newer version or for another projection."""
    templates = read_vectors(path)
    with Path(path).open("rb") as file:
        head = file.read(_STAMP_REACH)
        file.seek(max(0, file.seek(0, os.SEEK_END) - _STAMP_REACH))
        stamp = _STAMP.search(head + file.read())
    if stamp and int(stamp[1]) != VERSION:
        raise InputError(f"{path} has template format {int(stamp[1])}. Upgrade leakbench.")
    if stamp and stamp[2].decode() != fingerprint(scheme):
        raise InputError(f"{path} was made with another projection. Name that one.")
    return templates


def check_suffix(path: str | Path) -> str:
    if (suffix := Path(path).suffix.lower()) not in DELIMITERS:
        raise InputError(f"{path}: end the output's name in .npy, .csv or .tsv.")
    return suffix


def write_vectors(path: str | Path, vectors: np.ndarray, scheme: Scheme | None = None) -> None:
    """Templates of a `scheme` get a last line with their version, which numpy's readers skip."""
    suffix = check_suffix(path)
    with atomic(path) as scratch, scratch.open("wb") as file:
        if suffix == ".npy":
            np.save(file, vectors)
        else:
            np.savetxt(file, vectors, "%.7g", DELIMITERS[suffix])
        if scheme:
            file.write(
                f"# leakbench-templates {VERSION} projection {fingerprint(scheme)}\n".encode()
            )
