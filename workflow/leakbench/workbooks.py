"""Excel workbooks, with each cell as the text that it shows."""

import datetime
import re
import warnings
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any

from leakbench.errors import InputError
from leakbench.faults import some
from leakbench.file_kinds import file_kind

MAX_BYTES = 500 * 10**6  # unpacked


def is_workbook(path: str | Path) -> bool:
    return Path(path).suffix.lower() in (".xlsx", ".xlsm") and Path(path).is_file()


def read_sheet(path: str | Path) -> list[tuple[int, list[str]]]:
    """Return (row number, cells) of the one sheet that is filled in."""
    sheets = read_sheets(path)
    if len(sheets) > 1:
        raise InputError(f"{path} has the sheets {some(list(sheets))}. Save one of them alone.")
    return next(iter(sheets.values()), [])


def read_sheets(path: str | Path) -> dict[str, list[tuple[int, list[str]]]]:
    """Return the rows that are not empty, of each visible sheet that has any."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size <= MAX_BYTES:
            with (
                warnings.catch_warnings(action="ignore"),  # about styles and other unused parts
                closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
            ):
                visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
                return {sheet.title: rows for sheet in visible if (rows := _rows(sheet))}
    except (zipfile.BadZipFile, zlib.error, LookupError, OSError, SyntaxError, ValueError):
        kind = file_kind(path)
        cause = kind if kind and "ZIP" not in kind else "damaged, or of another format"
        raise InputError(
            f"{path} is not an .xlsx workbook: it is {cause}. Save it again, as .xlsx or CSV."
        ) from None
    raise InputError(
        f"{path} unpacks to over the limit of {MAX_BYTES // 10**6} MB. Save it as CSV."
    )


def _rows(sheet: Any) -> list[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs state a wrong size, and rows would be lost
    rows = []
    for number, row in enumerate(sheet.iter_rows(), 1):
        if filled := [place for place, cell in enumerate(row) if cell.value is not None]:
            rows.append((number, [_shown(cell) for cell in row[: filled[-1] + 1]]))
    return [(number, cells) for number, cells in rows if any(cells)]


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime.time) and "s" not in cell.number_format.lower():
        return f"{value:%H:%M}"  # Excel takes a typed 1:30 for hours and minutes
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if type(value) in (int, float) and value == int(value):
        width = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0
        return str(int(value)).zfill(width)  # 007 is stored as 7, with the format 000
    return str(value).strip()
