"""The output folders of the measuring jobs, read as one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from leakbench.report.escaping import from_spreadsheet
from leakbench.study.results import FILE, read_results


@dataclass(frozen=True)
class Results:
    folders: Sequence[Path]
    study: Mapping[str, Any] = field(default_factory=dict)
    guarded: bool = False  # a report's own files guard names against spreadsheets
    tables_read: dict[str, pd.DataFrame] = field(default_factory=dict, init=False)

    def files(self, pattern: str) -> list[Path]:
        return [file for folder in self.folders for file in sorted(Path(folder).glob(pattern))]

    def record(self, name: str) -> dict[str, Any]:
        """Merge the JSON objects in the files of this name."""
        objects = [json.loads(file.read_bytes()) for file in self.files(name)]
        return {key: value for entries in objects for key, value in entries.items()}

    def table(self, name: str = FILE) -> pd.DataFrame:
        """Join the files of this name. An empty cell is "" in a text column, and NaN elsewhere."""
        if name not in self.tables_read:
            table = read_results(self.folders, name)
            self.tables_read[name] = table.map(from_spreadsheet) if self.guarded else table
        return self.tables_read[name].copy()
