"""The output folders of the measuring jobs, read as one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

# These hold names, so speaker 007 and scheme NA stay as they are written.
TEXT_COLUMNS = (
    *("scheme", "condition", "attack", "threat", "role", "backend", "metric", "axis"),
    *("speaker", "gender", "dataset", "defence"),
)


@dataclass(frozen=True)
class Results:
    folders: Sequence[Path]
    study: Mapping[str, Any] = field(default_factory=dict)

    def files(self, pattern: str) -> list[Path]:
        return [file for folder in self.folders for file in sorted(Path(folder).glob(pattern))]

    def record(self, name: str) -> dict[str, Any]:
        """Merge the JSON objects in the files of this name."""
        objects = [json.loads(file.read_bytes()) for file in self.files(name)]
        return {key: value for entries in objects for key, value in entries.items()}

    def table(self, name: str) -> pd.DataFrame:
        """Join the files of this name. An empty cell is "" in a text column, and NaN elsewhere."""
        frames = [frame for file in self.files(name) if len(frame := _read(file))]
        if not frames:
            return pd.DataFrame()
        table = pd.concat(frames, ignore_index=True)
        return table.fillna({column: "" for column in TEXT_COLUMNS if column in table})


def count(cell: Any) -> int | None:
    """A whole number from a column that may have gaps."""
    return None if pd.isna(cell) else int(cell)


def _read(file: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(
            file,
            dtype=dict.fromkeys(TEXT_COLUMNS, str),
            keep_default_na=False,
            na_values=[""],
        )
    except pd.errors.EmptyDataError:  # a job with no rows to report
        return pd.DataFrame()
