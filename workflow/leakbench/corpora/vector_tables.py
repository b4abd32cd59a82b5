"""Vectors in a table, one to a row, among columns that say whose they are."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from leakbench.corpora.labelled import NAMES, LabelledVectors, check_size, with_columns
from leakbench.errors import InputError
from leakbench.faults import some
from leakbench.tabular import Row, find_columns, heading, is_number, iter_rows, to_number

_SAMPLE_ROWS = 200
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)")  # but not a spreadsheet's #N/A
_MISSING = {"NA", "N/A", "#N/A", "NULL", "NONE"}
# Columns that are no feature, though they may hold numbers. The traits are features in a table
# of measurements, but not beside the numbered values of an embedding.
_BOOKKEEPING = re.compile(
    rf"({'|'.join(chain(*NAMES.values()))}|session|class|target|index|row|unnamed0|fold|split"
    "|image|sample|take|file|filename|name|recording)(id|no|number)?"
)
_SUMMARIES = {"total", "totals", "grandtotal", "sum", "mean", "average"}
_TRAITS = {"gender", "sex", "age", "start", "end", "duration"}


@dataclass(frozen=True)
class Layout:
    header: list[str]  # empty if there is none
    features: list[int]  # places in a row
    texts: dict[str, int]
    first: Row  # of the data

    @property
    def numbered(self) -> list[int]:
        return _numbered(self.header) if self.header else self.features


def read_table(path: Path, dtype: type) -> LabelledVectors:
    rows = _rows(path)
    sample = list(islice(rows, _SAMPLE_ROWS))
    if not (layout := _layout(path, sample)):
        return LabelledVectors(np.empty((0, 0)))
    if layout.header and len(layout.numbered) > 2:
        _remark_on_odd_features(path, layout)
    vectors = []
    columns: dict[str, list[str]] = {name: [] for name in layout.texts}
    subject = find_columns(list(columns), NAMES).get("subjects")
    for line, cells in chain(sample, rows):
        if line < layout.first[0] or cells == layout.header or _is_comment(cells, layout.texts):
            continue
        vectors.append(_vector(path, line, cells, layout, dtype))
        check_size(path, len(vectors) * len(layout.features))
        for number, (name, place) in enumerate(layout.texts.items()):
            if number == subject and not cells[place]:
                raise InputError(f"{path}, line {line} has no {name}. Fill it in, or remove it.")
            columns[name].append(cells[place])
    *above, last = next(iter(columns.values()), None) or [""]
    if heading(last) in _SUMMARIES and last not in above:
        raise InputError(f"{path}: the last row, {last!r}, is a summary and no vector. Remove it.")
    unnamed = columns.pop("", None)
    found = with_columns(np.array(vectors), columns)
    if unnamed and len(set(unnamed)) == len(unnamed):
        return replace(found, ids=found.ids or unnamed)
    if unnamed and not all(map(is_number, unnamed)):  # numbers are the index of joined tables
        return replace(found, subjects=found.subjects or unnamed)
    return found


def find_layout(path: Path) -> Layout | None:
    return _layout(path, list(islice(_rows(path), _SAMPLE_ROWS)))


def _rows(path: Path) -> Iterator[Row]:
    return iter_rows(path, spaces=True)


def _is_comment(cells: list[str], texts: dict[str, int]) -> bool:
    """A row of subject #12 is not one."""
    is_named = 0 in texts.values() and len(cells) > 2 and all(map(is_number, cells[-2:]))
    return bool(_COMMENT.match(cells[0])) and (cells[0] == "#" or not is_named)


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell.upper() in _MISSING


def _width(cells: list[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)


def _counts(cells: list[str], start: int) -> bool:
    return cells == [str(number) for number in range(start, start + len(cells))]


def _split_header(path: Path, sample: list[Row]) -> tuple[list[str], list[Row]]:
    """Return the header, if there is one, and the rows after it."""
    for place, (_, cells) in enumerate(sample[:-1]):
        if cells[0].startswith("#"):  # as numpy.savetxt writes a header
            cells = [*filter(None, [cells[0].lstrip("# ")]), *cells[1:]]
            if len(cells) != len(sample[place + 1][1]):
                continue
        numbers, following = list(filter(is_number, cells)), sample[place + 1][1]
        if (
            find_columns(cells, NAMES)
            and (_counts(numbers, 0) or _counts(numbers, 1))
            and _width(cells) >= _width(following) / 2
            and any(map(is_number, following))
            and not find_columns(following, NAMES)
        ):
            return cells, sample[place + 1 :]
    rows = [row for row in sample if not _COMMENT.match(row[1][0])]
    start = next((i for i, row in enumerate(rows) if _holds_values(row, rows[-1])), len(rows))
    # pandas names its columns 0, 1, 2, ..., which is also a possible vector.
    counted = list(filter(is_number, rows[start][1])) if start + 1 < len(rows) else []
    if len(counted) > 2 and _counts(counted, 0):
        warnings.warn(f"{path}, line {rows[start][0]}: read as a header.", stacklevel=1)
        start += 1
    header, body = rows[start - 1][1] if start else [], rows[start:]
    return header if body and _width(header) == _width(body[0][1]) else [], body


def _holds_values(row: Row, last: Row) -> bool:
    """A title may hold a year, but is mostly words and is not as wide as the data."""
    cells = row[1]
    values = sum(map(_is_value, cells))
    return values > 0 if _width(cells) == _width(last[1]) else 2 * values > sum(map(bool, cells))


def _numbered(header: list[str]) -> list[int]:
    """The places of the longest series of names, such as x0, x1, x2."""
    stems = [re.sub(r"\d+", "0", name) if re.search(r"\d", name) else None for name in header]
    [(stem, count)] = Counter(filter(None, stems)).most_common(1) or [("", 0)]
    return [place for place, own in enumerate(stems) if own == stem and count > 1]


def _layout(path: Path, sample: list[Row]) -> Layout | None:
    header, body = _split_header(path, sample)
    if not body:
        return None
    rows = [row for row in body if not _is_comment(row[1], {"": 0} if header else {})] or body
    filled = {place for _, cells in rows for place, cell in enumerate(cells) if cell}
    width = _width(header) or min(max(filled) + 1, len(rows[0][1]))
    features, numbered = [], set(_numbered(header))
    texts: dict[str, int] = {}
    margin = min(filled | {place for place, name in enumerate(header) if name})
    for place in range(margin, width):
        name = header[place] if header else ""
        cells = [cells[place] for _, cells in rows if place < len(cells) and cells[place]]
        is_index = bool(header) and not name and place == margin and all(header[place + 1 : width])
        is_words = 2 * sum(map(_is_value, cells)) < len(cells) or bool(name and not cells)
        is_trait = heading(name) in _TRAITS and 2 * len(numbered) > width
        is_text = is_index or is_words or is_trait or _BOOKKEEPING.fullmatch(heading(name))
        if place in numbered or not is_text:
            features.append(place)
        elif name in texts:
            raise InputError(
                f"{path}, line {rows[0][0]}, columns {texts[name] + 1} and {place + 1} hold no "
                "feature. Give each a name of its own in a header, such as subject and id."
            )
        else:
            texts[name] = place
    return Layout(header, features, texts, rows[0]) if features else None


def _remark_on_odd_features(path: Path, layout: Layout) -> None:
    odd = [layout.header[place] for place in sorted({*layout.features} - {*layout.numbered})]
    if 0 < len(odd) < len(layout.numbered):
        warnings.warn(f"{path}: {some(odd)} read as features too.", stacklevel=1)


def _vector(path: Path, line: int, cells: list[str], layout: Layout, dtype: type) -> np.ndarray:
    width = max([layout.features[-1], *layout.texts.values()]) + 1
    if len(cells) < width or any(cells[width:]):
        model = "the header" if layout.header else f"line {layout.first[0]}"
        raise InputError(
            f"{path}, line {line} has {len(cells)} values, but {model} has {width}. "
            "Make all rows the same length."
        )
    values = [cells[place] for place in layout.features]
    try:
        vector: np.ndarray = np.array(values, dtype)
    except ValueError:
        vector = np.array([_number(path, line, cells, place) for place in layout.features], dtype)
    if not (finite := np.isfinite(vector)).all():
        raise InputError(
            f"{path}, line {line}, column {layout.features[finite.argmin()] + 1}: the value is "
            "NaN or infinite. Fill it in, or remove that row."
        )
    return vector


def _number(path: Path, line: int, cells: list[str], place: int) -> float:
    try:
        return to_number(cell := cells[place])
    except ValueError:
        fault = f"{cell[:40]!r} is not a number" if cell else "the cell is empty"
        raise InputError(
            f"{path}, line {line}, column {place + 1}: {fault}. "
            "Fill it in, or remove that row or column."
        ) from None
