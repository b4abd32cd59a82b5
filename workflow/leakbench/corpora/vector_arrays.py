"""Vectors and labels in NumPy's .npy and .npz files. Nothing is ever unpickled."""

import math
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy

from leakbench.corpora.labelled import LabelledVectors, check_size, stacked, with_columns
from leakbench.errors import InputError


def read_npy(path: Path) -> LabelledVectors:
    return LabelledVectors(_as_rows(path, read_array(path)))


def read_array(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        return _array(path, file, path.stat().st_size)


def read_npz(path: Path) -> LabelledVectors:
    """One matrix with arrays of labels beside it, or else one vector under each id."""
    arrays = {}
    try:
        with ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.filelist) // 8)
            for member in archive.filelist:
                name = member.filename.removesuffix(".npy")
                with archive.open(member) as file:
                    arrays[name] = _array(path / name, file, member.file_size)
    except (BadZipFile, zlib.error, EOFError):
        raise InputError(
            f"{path} is truncated, or is not a .npz archive. Save it again with numpy.savez."
        ) from None
    matrices = [name for name, array in arrays.items() if array.squeeze().ndim > 1]
    if not matrices:
        return stacked(path, [(name, _as_rows(path / name, row)) for name, row in arrays.items()])
    if len(matrices) > 1:
        raise InputError(
            f"{path} holds several matrices, such as {matrices[0]} and {matrices[1]}. Save one: "
            "numpy.savez(path, vectors=vectors, subject=subjects)."
        )
    vectors = _as_rows(path, arrays.pop(matrices[0]))
    columns = {name: as_text(array) for name, array in arrays.items() if array.size == len(vectors)}
    if list(columns) in (["y"], ["arr_0"], ["arr_1"]):
        [subjects] = columns.values()
        return LabelledVectors(vectors, subjects)
    found = with_columns(vectors, columns)
    unfit = with_columns(vectors, {name: [] for name in arrays.keys() - columns.keys()})
    if found.subjects is None and unfit.subjects is not None:
        raise InputError(f"{path} has {len(vectors)} vectors. Save one subject for each.")
    return found


def as_text(array: np.ndarray) -> list[str]:
    cells = np.char.decode(array, "utf-8", "replace") if array.dtype.kind == "S" else array
    return cells.astype(str).ravel().tolist()


def _array(path: Path, file: IO[bytes], size: int) -> np.ndarray:
    """NumPy allocates what a header claims before it reads, so the claim is checked first."""
    try:
        first = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)
        if not dtype.hasobject:
            if math.prod(shape) * dtype.itemsize > size:
                raise ValueError
            check_size(path, math.prod(shape))
            file.seek(0)
            return npy.read_array(file, allow_pickle=False)
    except InputError:
        raise
    except (ValueError, TokenError):
        raise InputError(
            f"{path} is truncated, or is not a .npy array. Save it again with numpy.save."
        ) from None
    raise InputError(
        f"{path} holds pickled objects, which could run code. Save numbers in rows of one length, "
        "and names with .astype(str)."
    )


def _as_rows(path: Path, array: np.ndarray) -> np.ndarray:
    if array.ndim == 3 and array.shape[1] == 1:  # as SpeechBrain's encoders return them
        array = array[:, 0]
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise InputError(
            f"{path} holds {array.dtype} values of shape {array.shape}. "
            "Save real numbers of shape (vectors, values)."
        )
    return np.atleast_2d(array)
