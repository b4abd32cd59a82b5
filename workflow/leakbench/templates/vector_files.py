"""Vectors and templates as .npy, CSV or TSV files, one to a row."""

import os
import re
import warnings
from pathlib import Path

import numpy as np

from leakbench.errors import InputError
from leakbench.files import atomic
from leakbench.tabular import Row, read_rows, to_number
from leakbench.templates.encoder import Scheme
from leakbench.templates.stored import fingerprint

VERSION = 1
DELIMITERS = {".npy": "", ".csv": ",", ".tsv": "\t"}
_STAMP = re.compile(rb"# leakbench-templates (\d+) projection (\w+)")
_MISSING = {"NA", "N/A", "#N/A", "NULL", "NONE"}
_STAMP_REACH = 200  # bytes from either end of a file


def read_vectors(path: str | Path) -> np.ndarray:
    """Return (N, n) finite float64 values."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file. Give a .npy or CSV file with one vector a row.")
    if Path(path).suffix.lower() == ".npy":
        vectors = _read_array(path)
        places = [f"row {number}" for number in range(1, len(vectors) + 1)]
    else:
        rows = _without_headings(path, read_rows(path))
        vectors, places = _parse(path, rows), [f"line {line}" for line, _ in rows]
    if not vectors.size:
        raise InputError(f"{path} holds no vectors. Give one row of numbers for each.")
    if len(faults := np.argwhere(~np.isfinite(vectors))):
        row, column = faults[0]
        raise InputError(
            f"{path}, {places[row]}, column {column + 1}: the value is NaN or infinite "
            f"({len(faults)} such in all). Fill in or remove those rows."
        )
    return vectors


def _read_array(path: str | Path) -> np.ndarray:
    try:
        with Path(path).open("rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except ValueError:
        raise InputError(
            f"{path} is truncated, or is not a .npy array of numbers with rows of one length. "
            "Save it again with numpy.save."
        ) from None
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise InputError(
            f"{path} holds {array.dtype} values of shape {array.shape}. "
            "Save real numbers of shape (vectors, values)."
        )
    return np.atleast_2d(array).astype(np.float64)


def _is_number(cell: str) -> bool:
    try:
        to_number(cell)
    except ValueError:
        return False
    return True


def _holds_values(cells: list[str]) -> bool:
    return any(_is_number(cell) or cell.upper() in _MISSING for cell in cells)


def _without_headings(path: str | Path, rows: list[Row]) -> list[Row]:
    """Drop comments, titles, a header and an unnamed index column; split at blanks if need be."""
    rows = [row for row in rows if not re.match(r"#(?![A-Z/0]+[!?]?$)", row[1][0])]  # not #N/A
    if all(len(cells) == 1 for _, cells in rows):
        rows = [(line, cells[0].split()) for line, cells in rows]
    start = next((i for i, (_, cells) in enumerate(rows) if _holds_values(cells)), len(rows))
    # pandas names its columns 0, 1, 2, ..., which is also a possible vector.
    counted = list(filter(None, rows[start][1])) if start + 1 < len(rows) else []
    if len(counted) > 2 and counted == [str(place) for place in range(len(counted))]:
        warnings.warn(f"{path}, line {rows[start][0]}: read as a header.", stacklevel=3)
        start += 1
    header, body = rows[start - 1][1] if start else [], rows[start:]
    if body and len(header) == len(body[0][1]) > 1 and not header[0] and all(header[1:]):
        return [(line, cells[1:]) for line, cells in body]
    if header and re.fullmatch(r"(\w+[ _])?id|index|label|speaker|subject", header[0].lower()):
        raise InputError(f"{path}: the column {header[0]!r} holds no feature. Remove it.")
    return body


def _parse(path: str | Path, rows: list[Row]) -> np.ndarray:
    vectors = np.empty((len(rows), len(rows[0][1]) if rows else 0))
    for vector, (line, cells) in zip(vectors, rows, strict=True):
        if len(cells) != len(vector):
            raise InputError(
                f"{path}, line {line} has {len(cells)} values, but line {rows[0][0]} has "
                f"{len(vector)}. Make all rows the same length."
            )
        try:
            vector[:] = list(map(to_number, cells))
        except ValueError:
            column, cell = next(
                (i, cell) for i, cell in enumerate(cells, 1) if not _is_number(cell)
            )
            fault = f"{cell[:40]!r} is not a number" if cell else "the cell is empty"
            raise InputError(
                f"{path}, line {line}, column {column}: {fault}. "
                "Fill it in, or remove that row or column."
            ) from None
    return vectors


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
