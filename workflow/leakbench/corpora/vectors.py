"""Feature vectors in whatever file they come, with the subject of each."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from leakbench.audio_folders import is_audio
from leakbench.corpora.labelled import LabelledVectors
from leakbench.corpora.vector_archives import SCP_ENTRY, is_ark, read_ark, read_scp
from leakbench.corpora.vector_arrays import read_npy, read_npz
from leakbench.corpora.vector_labels import labels_beside, with_labels
from leakbench.corpora.vector_tables import find_layout, read_table
from leakbench.errors import InputError
from leakbench.tabular import heading, open_text

__all__ = ["LabelledVectors", "holds_vectors", "read_labelled", "read_vector_file"]

_READERS = {".npy": read_npy, ".npz": read_npz, ".scp": read_scp}
_UNREAD = {
    **dict.fromkeys([".pt", ".pth", ".pkl", ".pickle"], "a pickle, which could run code"),
    **dict.fromkeys([".h5", ".hdf5"], "an HDF5 file"),
    ".mat": "a MATLAB file",
    ".parquet": "a Parquet file",
    ".safetensors": "a safetensors file",
}
_AUDIO_HEADINGS = {"path", "audio", "wav", "audiopath", "wavpath", "audiofilepath", "filepath"}
_LEAST_EMBEDDING = 8  # more numbered columns than a manifest has


def read_labelled(
    path: str | Path, labels: str | Path | None = None, *, keep_integers: bool = False
) -> LabelledVectors:
    """Return float32 vectors; or int64, with `keep_integers`, if all values are whole.

    Subjects come from `labels`, else from the file itself, else from a label file beside it.
    """
    path = Path(path)
    data = read_vector_file(path, np.float64 if keep_integers else np.float32)
    if keep_integers:
        whole = (data.vectors == data.vectors.round()).all() and abs(data.vectors).max() < 2**53
        data = _converted(path, data, np.int64 if whole else np.float32)
    if labels is None and data.subjects is None:
        labels = labels_beside(path, data.ids is not None)
    return with_labels(data, path, Path(labels)) if labels else data


def read_vector_file(path: Path, dtype: type) -> LabelledVectors:
    """Return what this one file holds, as finite values."""
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"{path}: no such file. Give a table, .npy, .npz, .ark or .scp file.")
    if suffix in _UNREAD:
        raise InputError(f"{path} is {_UNREAD[suffix]}. Save the vectors with numpy.save.")
    reader = _READERS.get(suffix, read_ark if is_ark(path) else None)
    with np.errstate(over="ignore"):
        data = reader(path) if reader else read_table(path, dtype)
    if not data.vectors.size:
        raise InputError(f"{path} holds no vectors. Give one row of numbers for each.")
    return _converted(path, data, dtype)


def _converted(path: Path, data: LabelledVectors, dtype: type) -> LabelledVectors:
    with np.errstate(over="ignore"):
        vectors: np.ndarray = data.vectors.astype(dtype, copy=False)
    if not (finite := np.isfinite(vectors)).all():
        row, column = np.unravel_index(finite.argmin(), finite.shape)
        place = data.ids[row] if data.ids else f"row {row + 1}"
        raise InputError(
            f"{path}, {place}, column {column + 1}: the value is NaN or infinite "
            f"({(~finite).sum()} such in all). Fill in or remove those rows."
        )
    return replace(data, vectors=vectors)


def holds_vectors(path: str | Path) -> bool:
    """Tell vectors from a speech corpus or a manifest, by the name and the first rows."""
    path = Path(path)
    suffix = path.suffix.lower()
    if not path.is_file() or is_audio(path) or suffix in (".json", ".jsonl", ".yaml", ".yml"):
        return False
    if suffix in (".npy", ".npz", *_UNREAD) or is_ark(path):
        return True
    try:
        if suffix == ".scp":
            with open_text(path) as file:
                entry = SCP_ENTRY.fullmatch(next(filter(str.strip, file), ""))
            return bool(entry) and path.name != "wav.scp"
        with warnings.catch_warnings(action="ignore"):
            layout = find_layout(path)
    except InputError:
        return False
    if layout is None:
        return False
    names_audio = any(is_audio(Path(cell)) for cell in layout.first[1]) or any(
        heading(name) in _AUDIO_HEADINGS for name in layout.texts
    )
    return len(layout.numbered) >= _LEAST_EMBEDDING if names_audio else len(layout.features) > 1
