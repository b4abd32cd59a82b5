"""Reading rows of a label and a score."""

from array import array
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from leakbench.errors import InputError
from leakbench.tabular import (
    LABEL_NAMES,
    find_columns,
    find_delimiter,
    is_label,
    iter_list,
    open_text,
    to_label,
    to_number,
)

_COLUMNS = {"label": LABEL_NAMES, "score": ["score", "scores", "llr", "similarity", "cosine"]}
_UNSCORED = {"", "na", "n/a", "#n/a", "null", "none"}
_SAMPLE_ROWS = 1000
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
    with suppress(ValueError):  # row by row is slower, but lenient, and names the line
        return _read_in_bulk(path, layout)
    return _read_row_by_row(path, layout)


def _find_layout(path: str | Path) -> _Layout:
    rows = list(islice(iter_list(path), _SAMPLE_ROWS))
    for line, cells in rows[:-1]:
        if len(columns := find_columns(cells, _COLUMNS)) == 2:
            return _Layout(columns["label"], columns["score"], _width(cells), line)
    # A title or an unknown header has neither a label nor a number where the data have them.
    body = [(line, cells) for line, cells in rows if any(map(is_label, cells))]
    body = [(line, cells) for line, cells in body if any(map(_is_number, cells))]
    if not body:
        raise InputError(f"{path} has no row with a label and a score. {_EXAMPLE}")
    widths = [_width(cells) for _, cells in body]
    width = max(sorted(set(widths)), key=widths.count)
    table = zip(*(cells[:width] for _, cells in body if _width(cells) == width), strict=True)
    labels, numbers = [], []
    for place, column in enumerate(table):
        if sum(map(is_label, column)) > 0.9 * len(column):
            labels.append(place)
        if sum(map(_is_number, column)) > 0.5 * len(column):
            numbers.append(place)
    numbers = [place for place in numbers if place not in labels[:1]]
    if not labels and len(numbers) == 2:
        labels = [numbers.pop(0)]  # so that the row with the bad label is named
    if not labels or len(numbers) != 1:
        raise InputError(
            f"{path}, line {body[0][0]}: cannot tell which columns hold the label and the score. "
            f"{_EXAMPLE}"
        )
    first = next(line for line, cells in rows if _is_data(cells, labels[0], numbers[0]))
    return _Layout(labels[0], numbers[0], width, first - 1)


def _read_in_bulk(path: str | Path, layout: _Layout) -> tuple[np.ndarray, np.ndarray]:
    kinds = {layout.label: ("label", "S26"), layout.score: ("score", "f8")}
    row = [kinds.get(place, (f"unused{place}", "S1")) for place in range(layout.width)]
    with open_text(path) as file:
        delimiter = find_delimiter(path, spaces=True)
        table = np.loadtxt(file, row, None, delimiter, skiprows=layout.skipped, ndmin=1)
    targets, unread = np.zeros(len(table), bool), np.ones(len(table), bool)
    while unread.any():
        label = table["label"][unread.argmax()]
        if (is_target := to_label(label.decode().strip())) is None:
            raise ValueError(label)
        same = table["label"] == label
        targets |= same & is_target
        unread &= ~same
    return table["score"].copy(), targets


def _read_row_by_row(path: str | Path, layout: _Layout) -> tuple[np.ndarray, np.ndarray]:
    scores, targets = array("d"), array("b")
    for line, cells in iter_list(path):
        if line <= layout.skipped:
            continue
        if len(cells) < layout.width or any(cells[layout.width :]):
            raise InputError(
                f"{path}, line {line} has {len(cells)} cells, where {layout.width} were expected. "
                f"{_EXAMPLE}"
            )
        label, score = cells[layout.label], cells[layout.score]
        if (is_target := to_label(label)) is None:
            if len(find_columns(cells, _COLUMNS)) == 2:  # joined files repeat their header
                continue
            raise InputError(
                f"{path}, line {line}: {label[:40]!r} is not a label. Write 1 or target for the "
                "same speaker, and 0, -1 or nontarget for different ones."
            )
        targets.append(is_target)
        try:
            scores.append(np.nan if score.lower() in _UNSCORED else to_number(score))
        except ValueError:
            raise InputError(
                f"{path}, line {line}: {score[:40]!r} is not a score. Write a number, such as 0.73."
            ) from None
    return np.array(scores), np.array(targets, dtype=bool)


def _is_data(cells: list[str], label: int, score: int) -> bool:
    return any(map(is_label, cells[label : label + 1])) or any(
        map(_is_number, cells[score : score + 1])
    )


def _is_number(cell: str) -> bool:
    with suppress(ValueError):
        to_number(cell)
        return True
    return False


def _width(cells: list[str]) -> int:
    return max(place for place, cell in enumerate(cells, 1) if cell)
