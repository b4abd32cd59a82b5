"""Text files and tables, as editors and spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO, TypeAlias

from leakbench.errors import InputError

Row: TypeAlias = tuple[int, list[str]]  # line number, cells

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
    if not Path(path).exists() or Path(path).is_dir():
        cause = "is a folder, not a file" if Path(path).is_dir() else "does not exist"
        raise InputError(f"{path} {cause}. Check the path.")
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(
            f'{path} is not UTF-8 text. Save it with the encoding UTF-8 (in Excel: "CSV UTF-8").'
        ) from None


def read_text(path: str | Path) -> str:
    with open_text(path) as file:
        return file.read()


def read_lines(path: str | Path) -> list[tuple[int, str]]:
    """Return the lines that are not blank, with their numbers."""
    with open_text(path) as file:
        return [(number, line.strip("\n")) for number, line in enumerate(file, 1) if line.strip()]


def read_rows(path: str | Path) -> list[Row]:
    """Return (line number, stripped cells) of a CSV or TSV, without empty rows and margins."""
    rows = list(iter_rows(path))
    filled = {place for _, cells in rows for place, cell in enumerate(cells) if cell}
    columns = slice(min(filled, default=0), max(filled, default=0) + 1)
    return [(line, cells[columns]) for line, cells in rows]


def iter_rows(path: str | Path, spaces: bool = False) -> Iterator[Row]:
    """Yield the rows that are not empty. With `spaces`, blanks may separate the cells instead."""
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
