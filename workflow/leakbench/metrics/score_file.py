"""Reading rows of a label and a score."""

import warnings
from array import array
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from leakbench.errors import InputError
from leakbench.tabular import (
    LABEL_NAMES,
    Row,
    find_columns,
    find_delimiter,
    is_number,
    iter_list,
    open_text,
    to_label,
    to_number,
)

COLUMNS = {"label": LABEL_NAMES, "score": ["score", "scores", "llr", "similarity", "cosine"]}
SAMPLE_ROWS = 1000
_SPOOF = 2  # a kind of trial, beside 1 for a target and 0 for a non-target
_UNSCORED = {"", "na", "n/a", "#n/a", "null", "none"}
_EXAMPLE = "Write rows such as `1 0.73`, or name the columns in a header: label,score"


@dataclass(frozen=True)
class _Layout:
    label: int  # columns
    score: int
    width: int  # up to the last cell that is filled
    skipped: int  # lines of title and header


def read_scores(path: str | Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores, NaN where a row has none, and whether each trial is a target."""
    layout = _find_layout(path)
    try:
        scores, kinds = _read_in_bulk(path, layout)
    except ValueError:  # row by row is slower, but lenient, and names the line
        scores, kinds = _read_row_by_row(path, layout)
    return without_spoofs(path, scores, kinds)


def without_spoofs(
    path: str | Path, scores: np.ndarray, kinds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """ASVspoof's spoofed trials are neither the speaker nor an impostor."""
    if spoofs := int((kinds == _SPOOF).sum()):
        warnings.warn(f"{path}: left out {spoofs:,} spoof trials.", stacklevel=3)
        scores, kinds = scores[kinds != _SPOOF], kinds[kinds != _SPOOF]
    return scores, kinds == 1


def table_of(rows: list[Row]) -> list[tuple[str, ...]]:
    """The columns of the rows that have the usual width."""
    widths = [_width(cells) for _, cells in rows]
    width = max(sorted(set(widths)), key=widths.count)
    return list(zip(*(cells[:width] for _, cells in rows if _width(cells) == width), strict=True))


def label_columns(table: list[tuple[str, ...]]) -> list[int]:
    """Words such as `target` outrank 0 and 1, which may be speakers' numbers."""
    found = [i for i, column in enumerate(table) if sum(map(_is_label, column)) > 0.9 * len(column)]
    words = [i for i in found if any(_kind(x) in (0, 1) and not is_number(x) for x in table[i])]
    return words or found


def score_columns(table: list[tuple[str, ...]]) -> list[int]:
    """Whole numbers before a column of fractions are names."""
    found = [i for i, column in enumerate(table) if sum(map(is_number, column)) > len(column) / 2]
    fractions = [
        i for i in found if any(is_number(x) and "." in x.replace(",", ".") for x in table[i])
    ]
    return fractions if fractions == found[-1:] else found


def read_label(path: str | Path, line: int, cell: str) -> int:
    if (kind := _kind(cell)) is None:
        raise InputError(
            f"{path}, line {line}: {cell[:40]!r} is not a label. Write 1 or target for the "
            "same speaker, and 0, -1 or nontarget for different ones."
        )
    return kind


def read_score(path: str | Path, line: int, cell: str) -> float:
    try:
        return np.nan if cell.lower() in _UNSCORED else to_number(cell)
    except ValueError:
        raise InputError(
            f"{path}, line {line}: {cell[:40]!r} is not a score. Write a number, such as 0.73."
        ) from None


def _find_layout(path: str | Path) -> _Layout:
    rows = list(islice(iter_list(path), SAMPLE_ROWS))
    for line, cells in rows[:-1]:
        if len(columns := find_columns(cells, COLUMNS)) == 2:
            return _Layout(columns["label"], columns["score"], _width(cells), line)
    # A title or an unknown header has neither a label nor a number where the data have them.
    body = [(line, cells) for line, cells in rows if any(map(_is_label, cells))]
    body = [(line, cells) for line, cells in body if any(map(is_number, cells))]
    if not body:
        raise InputError(
            f"{path} has no row with a label and a score. If a key file holds the labels, name "
            f"it after the scores. {_EXAMPLE}"
        )
    table = table_of(body)
    labels = label_columns(table)
    numbers = score_columns([() if i in labels[:1] else column for i, column in enumerate(table)])
    if not labels and len(table) == 2 and all(score_columns([column]) for column in table):
        labels, numbers = [0], [1]  # so that the row with the bad label is named
    if not labels or len(numbers) != 1 or {*labels[1:]} - {*numbers}:
        raise InputError(
            f"{path}, line {body[0][0]}: cannot tell which columns hold the label and the score. "
            f"{_EXAMPLE}"
        )
    first = next(line for line, cells in rows if _is_data(cells, labels[0], numbers[0]))
    return _Layout(labels[0], numbers[0], len(table), first - 1)


def _read_in_bulk(path: str | Path, layout: _Layout) -> tuple[np.ndarray, np.ndarray]:
    fields = {layout.label: ("label", "S26"), layout.score: ("score", "f8")}
    row = [fields.get(place, (f"unused{place}", "S1")) for place in range(layout.width)]
    with open_text(path) as file:
        delimiter = find_delimiter(path, spaces=True)
        table = np.loadtxt(file, row, None, delimiter, skiprows=layout.skipped, ndmin=1)
    kinds = np.full(len(table), -1, np.int8)
    while (unread := kinds < 0).any():
        label = table["label"][unread.argmax()]
        if (kind := _kind(label.decode().strip())) is None:
            raise ValueError(label)
        kinds[table["label"] == label] = kind
    return table["score"].copy(), kinds


def _read_row_by_row(path: str | Path, layout: _Layout) -> tuple[np.ndarray, np.ndarray]:
    scores, kinds = array("d"), array("b")
    for line, cells in iter_list(path):
        if line <= layout.skipped:
            continue
        if len(cells) < layout.width or any(cells[layout.width :]):
            raise InputError(
                f"{path}, line {line} has {len(cells)} cells, where {layout.width} were expected. "
                f"{_EXAMPLE}"
            )
        if not _is_label(cells[layout.label]) and len(find_columns(cells, COLUMNS)) == 2:
            continue  # joined files repeat their header
        kinds.append(read_label(path, line, cells[layout.label]))
        scores.append(read_score(path, line, cells[layout.score]))
    return np.array(scores), np.array(kinds)


def _kind(cell: str) -> int | None:
    return _SPOOF if cell.lower() == "spoof" else to_label(cell)


def _is_label(cell: str) -> bool:
    return _kind(cell) is not None


def _is_data(cells: list[str], label: int, score: int) -> bool:
    return any(map(_is_label, cells[label : label + 1])) or any(
        map(is_number, cells[score : score + 1])
    )


def _width(cells: list[str]) -> int:
    return max(place for place, cell in enumerate(cells, 1) if cell)
