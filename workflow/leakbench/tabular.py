"""Text files and tables, as editors and spreadsheets save them."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO, TypeAlias

from leakbench.errors import InputError
from leakbench.file_kinds import file_kind
from leakbench.workbooks import is_workbook, read_sheet

Row: TypeAlias = tuple[int, list[str]]  # line number, cells

MAX_ROWS, MAX_BYTES = 5_000_000, 2 * 10**9  # of a file that is held whole

# Headings, as `heading` reduces them, that several kinds of file share.
LABEL_NAMES = ["label", "labels", "target", "istarget", "key", "class", "type", "targettype"]
UTTERANCE_NAMES = ["utteranceid", "uttid", "id", "utt"]
TEXT_NAMES = ["text", "transcript", "transcription", "sentence", "words", "wrd"]

_LABELS = {
    **dict.fromkeys(["1", "target", "tgt", "true", "yes", "genuine"], True),
    **dict.fromkeys(["0", "-1", "false", "no", "imp", "impostor", "imposter"], False),
    **dict.fromkeys(["nontarget", "non-target", "non_target", "non target"], False),
}
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # but not a spreadsheet's #DIV/0!
_DELIMITERS = "\t;,|"  # the earlier wins a tie, since a comma may be a decimal mark
_SAMPLE_LINES = 200


@contextmanager
def open_text(path: str | Path) -> Iterator[TextIO]:
    """Open UTF-8 text, which is gzipped if its name ends in .gz."""
    with _open_bytes(path) as raw, io.TextIOWrapper(raw, encoding="utf-8-sig") as file:
        if b"\0" in raw.peek(1024)[:1024]:
            raise _not_text(path)
        try:
            yield file
        except UnicodeDecodeError:
            raise _not_text(path) from None


@contextmanager
def _open_bytes(path: str | Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    if not Path(path).exists() or Path(path).is_dir():
        cause = "is a folder, not a file" if Path(path).is_dir() else "does not exist"
        raise InputError(f"{path} {cause}. Check the path.")
    try:
        with gzip.open(path) if Path(path).suffix == ".gz" else Path(path).open("rb") as raw:
            yield raw
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is truncated, damaged or not gzipped. Copy it again.") from None


def _not_text(path: str | Path) -> InputError:
    kind = file_kind(path) if Path(path).is_file() else None
    if kind and not kind.endswith("text"):
        return InputError(f"{path} is {kind}, not text. Save what it lists as CSV or plain text.")
    return InputError(
        f"{path} is {f'{kind}, ' if kind else ''}not UTF-8 text. Save it with the encoding UTF-8 "
        '(in Excel: "CSV UTF-8").'
    )


def check_size(path: str | Path, max_rows: int | None = None) -> None:
    """Refuse a text that is too large to hold, without holding it."""
    max_rows, rows, size = max_rows or MAX_ROWS, 0, 0
    if not Path(path).is_file() or is_workbook(path):
        return
    with _open_bytes(path) as raw:
        while rows <= max_rows and size <= MAX_BYTES and (block := raw.read(2**20)):
            rows += max(block.count(b"\n"), block.count(b"\r"))
            size = max(size + len(block), Path(path).stat().st_size)
    if rows > max_rows or size > MAX_BYTES:
        raise InputError(
            f"{path} is over the limit of {max_rows:,} rows or {MAX_BYTES / 1e9:g} GB. Use a part."
        )


def read_text(path: str | Path) -> str:
    check_size(path)
    with open_text(path) as file:
        return file.read()


def read_lines(path: str | Path) -> list[tuple[int, str]]:
    """Return the lines that are not blank, with their numbers."""
    check_size(path)
    with open_text(path) as file:
        return [(number, line.strip("\n")) for number, line in enumerate(file, 1) if line.strip()]


def read_rows(path: str | Path) -> list[Row]:
    """Return (line number, stripped cells) of a table, without empty rows and margins."""
    check_size(path)
    rows = list(iter_rows(path))
    filled = {place for _, cells in rows for place, cell in enumerate(cells) if cell}
    columns = slice(min(filled, default=0), max(filled, default=0) + 1)
    return [(line, cells[columns]) for line, cells in rows]


def iter_rows(path: str | Path, spaces: bool = False) -> Iterator[Row]:
    """Yield the rows that are not empty. With `spaces`, blanks may separate the cells instead."""
    if is_workbook(path):
        yield from read_sheet(path)
        return
    delimiter = find_delimiter(path, spaces)
    with open_text(path) as file:
        for line, cells in _split(path, file, delimiter):
            cells = [cell.strip() for cell in cells]
            if spaces and (len(cells) == 1 or delimiter is None):
                cells = " ".join(cells).split()
            if any(cells) and not (line == 1 and cells[0].lower() == "sep="):
                yield line, cells


def iter_list(path: str | Path) -> Iterator[Row]:
    """Yield the rows of a list whose cells blanks may separate, and which may have # comments."""
    return (row for row in iter_rows(path, spaces=True) if not _COMMENT.match(row[1][0]))


def find_delimiter(path: str | Path, spaces: bool = False) -> str | None:
    """Return the delimiter that splits most of the first lines, or None for a single column."""
    if is_workbook(path):
        return ","  # its cells are apart, as in the CSV that it would be saved as
    with open_text(path) as file:
        sample = list(islice(filter(str.strip, file), _SAMPLE_LINES))
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in sample]
    if spaces:  # the comma in "1 0,75" is a decimal mark
        unquoted = [re.sub(r"^([^,]*\S +-?\d+),(\d+\s*)$", r"\1.\2", line) for line in unquoted]
    lines_split = {mark: sum(mark in line for line in unquoted) for mark in _DELIMITERS}
    best = max(lines_split, key=lines_split.__getitem__)
    return best if 4 * lines_split[best] > len(sample) else None


def _split(path: str | Path, lines: Iterable[str], delimiter: str | None) -> Iterator[Row]:
    if delimiter in ("\t", "|", None):
        # Scripts write these without escaping, so a quote counts only around a whole cell.
        for number, line in enumerate(lines, 1):
            cells = line.split(delimiter or "\t")
            yield number, list(map(_unquote, cells)) if '"' in line else cells
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: a quoted cell is not closed properly ({error}). "
            "Put quotes around the whole cell, and double those inside it."
        ) from None


def _unquote(cell: str) -> str:
    quoted = re.fullmatch(r'\s*"((?:[^"]|"")*)"\s*', cell)
    return quoted[1].replace('""', '"') if quoted else cell


def heading(cell: str) -> str:
    """Reduce "Speaker ID", "speaker_id" and "Start (s)" to "speakerid" and "start"."""
    return re.sub(r"\((s|sec|secs|seconds)\)|[\W_]", "", cell.lower())


def find_columns(cells: Sequence[str], names: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Return the place of each field in a header row. A field's earlier names are preferred."""
    headings = [heading(cell) for cell in cells]
    places = {}
    for field, accepted in names.items():
        if name := next((name for name in accepted if name in headings), None):
            places[field] = headings.index(name)
    return places


def to_number(cell: str) -> float:
    """Read a number with a decimal point or a decimal comma."""
    return float(cell.replace(",", ".").replace("−", "-"))


def is_number(cell: str) -> bool:
    try:
        to_number(cell)
    except ValueError:
        return False
    return True


def to_label(cell: str) -> bool | None:
    """Read whether a trial is a target; None if the cell is no label."""
    if (label := _LABELS.get(cell.lower())) is not None:
        return label
    try:
        return {1.0: True, 0.0: False, -1.0: False}.get(to_number(cell))
    except ValueError:
        return None


def is_label(cell: str) -> bool:
    return to_label(cell) is not None
