"""Reading a finished report's folder, which may be the wrong one or a damaged one."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from leakbench.errors import InputError
from leakbench.faults import some
from leakbench.report.results import Results
from leakbench.study.results import COLUMNS, FILE

RECORD = "provenance.json"
RECORD_KEYS = {"study", "commit", "config", "corpus", "data", "jobs", "models"}
SIDE_FILES = ("det.csv", "speakers.csv", "training.csv", "sweep.csv")
REMEDY = "Restore it, or run the study again."


def read_report(folder: Path) -> tuple[Results, dict[str, Any]]:
    """The results, and the record of the study that gave them."""
    _check_folder(folder)
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except ValueError as error:
        raise InputError(f"{folder / RECORD} is not JSON: {error}. {REMEDY}") from None
    if not (isinstance(record, dict) and record.keys() >= RECORD_KEYS):
        raise InputError(f"{folder / RECORD} is not the record of a study. {REMEDY}")
    results = Results([folder], record | {"name": record["study"]}, guarded=True)
    for file in (file for name in (FILE, *SIDE_FILES) for file in results.files(name)):
        try:
            results.table(file.name)
        except ValueError as error:
            raise InputError(f"{file} cannot be read: {str(error).strip()}. {REMEDY}") from None
    _check_results(results.table(), folder / FILE)
    return results, record


def _check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name a report's folder, such as reports/mini.")
    if missing := [name for name in (FILE, RECORD) if not (folder / name).is_file()]:
        near = [*folder.glob(f"*/{FILE}"), *folder.parent.glob(f"private/{folder.name}/{FILE}")]
        reports = sorted(file.parent for file in near if file.with_name(RECORD).is_file())
        remedy = f"Try {some(reports)}" if reports else "Name a report's folder"
        raise InputError(f"{folder} has no {missing[0]}. {remedy}, or run its study again.")


def _check_results(table: pd.DataFrame, file: Path) -> None:
    if missing := [column for column in COLUMNS if column not in table]:
        raise InputError(f"{file} lacks the columns {some(missing)}. {REMEDY}")
    for column in (column for column, empty in COLUMNS.items() if empty != ""):
        cells = table[column]
        is_wrong = pd.to_numeric(cells, errors="coerce").isna() & cells.notna()
        if (is_wrong := is_wrong | (cells.isna() & pd.notna(COLUMNS[column]))).any():
            line = is_wrong.argmax() + 2
            raise InputError(f"{file}, row {line}: `{column}` has no valid value. {REMEDY}")
