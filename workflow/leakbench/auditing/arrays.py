"""Data in the caller's memory as files, named by their content so that an audit resumes."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leakbench.audio import write_audio
from leakbench.audio_folders import is_audio
from leakbench.errors import InputError

LONGEST_VECTOR = 8192


def _column(values: Any, count: int, what: str) -> list[str]:
    cells = np.asarray(values, dtype=object).ravel()
    if len(cells) != count:
        raise InputError(f"There are {count:,} samples and {len(cells):,} {what}. Give one each.")
    if (missing := pd.isna(cells)).any():
        raise InputError(f"Number {missing.argmax()} of the {what} is missing. Fill it in.")
    return [cell.decode() if isinstance(cell, bytes) else str(cell) for cell in cells]


def _matrix(vectors: Any) -> np.ndarray:
    try:
        matrix = np.asarray(vectors)
        if matrix.dtype.kind in "biuf" and matrix.ndim > 1 and matrix.shape[-1] <= LONGEST_VECTOR:
            return matrix
    except (ValueError, TypeError):
        pass
    raise InputError(
        f"Vectors must be rows of numbers of one length, at most {LONGEST_VECTOR:,}. If these are "
        "waveforms, give their `sample_rate`."
    )


def _waveform(samples: Any, number: int) -> np.ndarray:
    waveform = np.asarray(samples).squeeze()
    if waveform.ndim != 1 or waveform.dtype.kind not in "if" or not np.isfinite(waveform).all():
        raise InputError(f"Waveform {number} must be one channel of finite samples.")
    if waveform.dtype.kind == "f":
        return waveform
    if waveform.dtype.itemsize > 4:
        raise InputError(f"Waveform {number} has no known full scale. Give floats, or int16.")
    return waveform / (np.iinfo(waveform.dtype).max + 1)


def _absolute(cell: Any) -> Any:
    is_file = isinstance(cell, str | Path) and is_audio(Path(cell)) and Path(cell).is_file()
    return str(Path(cell).absolute()) if is_file else cell


@dataclass(frozen=True)
class Inputs:
    folder: Path
    sample_rate: int | None

    def _stored(self, name: str, write: Callable[[Path], object]) -> str:
        with tempfile.TemporaryDirectory(dir=self.folder, prefix=".partial-") as scratch:
            (staged := Path(scratch, "staged")).mkdir(0o700)
            write(staged / name)
            digest = hashlib.sha256()
            for file in sorted(file for file in staged.rglob("*") if file.is_file()):
                digest.update(os.fsencode(file.relative_to(staged)) + file.read_bytes())
            if not (place := self.folder / digest.hexdigest()[:16]).exists():
                staged.rename(place)
        return str(place / name)

    def _write_speech(self, folder: Path, waveforms: Sequence[Any], **columns: Any) -> None:
        if not isinstance(rate := self.sample_rate, int | np.integer) or not 0 < rate < 10**6:
            raise InputError(f"`sample_rate` must be a whole number of hertz, not {rate!r}.")
        table = {"path": [f"{number:07}.wav" for number in range(len(waveforms))]}
        for name, values in columns.items():
            if values is not None:
                table[name] = _column(values, len(waveforms), f"{name}s")
        folder.mkdir()
        for number, (name, samples) in enumerate(zip(table["path"], waveforms, strict=True)):
            write_audio(folder / name, _waveform(samples, number), int(rate))
        if columns:
            pd.DataFrame(table).to_csv(folder / "manifest.csv", index=False)

    def _table(self, frame: pd.DataFrame, name: str) -> str:
        frame = frame.reset_index(drop=not any(frame.index.names))
        for column in frame.select_dtypes(exclude="number"):
            frame[column] = frame[column].map(_absolute)
        return self._stored(f"{name}.csv", lambda file: frame.to_csv(file, index=False))

    def originals(self, data: Any, subjects: Any = None, transcripts: Any = None) -> str:
        if isinstance(data, tuple) and len(data) in (2, 3) and subjects is None:
            return self.originals(*data, *[transcripts] * (len(data) == 2))
        if isinstance(data, str | os.PathLike):
            if subjects is not None or transcripts is not None:
                raise InputError("Subjects and transcripts go with arrays. For a file: `labels`.")
            return str(Path(data).expanduser())
        if isinstance(data, pd.DataFrame):
            if subjects is not None:
                data = data.assign(subject=_column(subjects, len(data), "subjects"))
            return self._table(data, "data")
        if self.sample_rate is not None:
            columns = {"speaker": subjects, "transcript": transcripts}
            return self._stored("data", lambda to: self._write_speech(to, data, **columns))
        vectors = _matrix(data)
        if subjects is None:
            raise InputError("Say whose each vector is, with `subjects`.")
        labels = np.array(_column(subjects, len(vectors), "subjects"))
        return self._stored("data.npz", lambda file: np.savez(file, x=vectors, subject=labels))

    def protected(self, data: Any) -> str:
        """In the order of the originals."""
        if isinstance(data, str | os.PathLike):
            return str(Path(data).expanduser())
        if isinstance(data, pd.DataFrame):
            return self._table(data, "protected")
        if self.sample_rate is not None:
            return self._stored("protected", lambda folder: self._write_speech(folder, data))
        return self._stored("protected.npy", lambda file: np.save(file, np.asarray(data)))
