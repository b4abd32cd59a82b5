"""The one table of results. docs/report.md explains its columns."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

FILE = "results.csv"
_TEXT = ("kind", "dataset", "scheme", "setting", "key_scope", "role", "threat", "attack", "model")
_NAN = float("nan")
# Each column, with what an empty cell means.
COLUMNS: dict[str, Any] = {
    **dict.fromkeys(_TEXT, ""),
    **{"seed": _NAN, "held": 1, "metric": "", "value": _NAN, "low": _NAN, "high": _NAN},
    **{"secret": "", "chance": _NAN, "subjects": _NAN, "trained": False, "flag": "", "remedy": ""},
}


def write_rows(file: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write a CSV file with every column that any row has, unless there is no row."""

    def cell(value: Any) -> Any:
        return ("" if value != value else f"{value:.6g}") if isinstance(value, float) else value

    if cells := [{name: cell(value) for name, value in row.items()} for row in rows]:
        with file.open("w", newline="", encoding="utf-8") as stream:
            writer = csv.DictWriter(stream, list({n: 0 for row in cells for n in row}))
            writer.writeheader()
            writer.writerows(cells)


def write_results(out: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    write_rows(out / FILE, (COLUMNS | dict(row) for row in rows))


def read_results(folders: Iterable[Path], name: str = FILE) -> "pd.DataFrame":
    """Join the folders' files of this name. Text stays text: scheme NA and data set 007 too."""
    import pandas as pd

    text = [column for column, empty in COLUMNS.items() if empty == ""] + ["speaker", "gender"]
    frames = [
        pd.read_csv(file, dtype=dict.fromkeys(text, str), keep_default_na=False, na_values=[""])
        for folder in folders
        if (file := Path(folder, name)).is_file()
    ]
    empty = pd.DataFrame(columns=list(COLUMNS) if name == FILE else [])
    table = pd.concat(frames, ignore_index=True) if frames else empty
    return table.fillna({column: "" for column in text if column in table})
