"""Scores whose labels lie apart, in a key file of the same trials."""

import re
import warnings
from array import array
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from leakbench.errors import InputError
from leakbench.faults import some
from leakbench.metrics.score_file import (
    COLUMNS,
    SAMPLE_ROWS,
    label_columns,
    read_label,
    read_score,
    score_columns,
    table_of,
    without_spoofs,
)
from leakbench.tabular import find_columns, heading, iter_list

Value = TypeVar("Value")
_HEADINGS = re.compile(r"(model|enroll?(ment)?|speaker|spk)(id)?")


def read_keyed_scores(path: str | Path, key: str | Path) -> tuple[np.ndarray, np.ndarray]:
    """As `read_scores`, for the key's trials. Rows match by their first two names, or by order."""
    places: dict[str, int] = {}
    values, by_order = array("d"), False
    for line, trial, score in _rows(path, "score", score_columns, read_score):
        by_order = not trial
        place = places.setdefault(trial or str(len(values)), len(values))
        if place == len(values):
            values.append(score)
        elif abs(values[place] - score) > 1e-5:
            raise InputError(f"{path}, line {line}: {trial} has another score above. Remove one.")
    kinds, order, missing = array("b", [-1]) * len(values), array("q"), []
    for line, trial, kind in _rows(key, "label", label_columns, read_label):
        if (place := places.get(str(len(order)) if by_order else trial, -1)) < 0:
            missing.append(f"{trial} (line {line})")
            continue
        if kinds[place] not in (-1, kind):
            raise InputError(f"{key}, line {line}: {trial} has another label above. Remove one.")
        kinds[place] = kind
        order.append(place)
    if missing:
        raise InputError(
            f"{path} has no score for {some(missing, 3)} of {key}. Score every trial, under the "
            "key's names: `model utterance score`."
        )
    if (extra := kinds.count(-1)) and by_order:
        raise InputError(
            f"{path} has {len(values):,} scores without names, but {key} has {len(order):,} "
            "trials. Write `model utterance score`."
        )
    if extra:
        warnings.warn(f"{path}: left out {extra:,} trials that are not in {key}.", stacklevel=2)
    return without_spoofs(key, np.array(values)[order], np.array(kinds)[order])


def _rows(
    path: str | Path,
    field: str,
    candidates: Callable[[list[tuple[str, ...]]], list[int]],
    read: Callable[[str | Path, int, str], Value],
) -> Iterator[tuple[int, str, Value]]:
    """Yield each row's line, its trial's names, and its score or label."""
    sample = list(islice(iter_list(path), SAMPLE_ROWS))
    table = table_of(sample[len(sample) // 2 :]) if sample else []
    places, width, skipped = candidates(table), len(table), 0
    for line, cells in sample[:-1]:
        if len(cells) < width and not find_columns(cells, COLUMNS):  # a title
            skipped = line
        elif _HEADINGS.fullmatch(heading(cells[0])) or (
            find_columns(cells, COLUMNS) and not any(candidates([(cell,)]) for cell in cells)
        ):
            named = find_columns(cells, {field: COLUMNS[field]})
            places, skipped = list(named.values()) or places, line
        else:
            break
    if len(places) != 1:
        raise InputError(
            f"{path}: cannot tell which column holds the {field}. Write `model utterance {field}`, "
            "and name the scores before the key."
        )
    [place] = places
    others = [other for other in range(width) if other != place][:2]
    for line, cells in iter_list(path):
        if line <= skipped:
            continue
        if len(cells) < width or any(cells[width:]):
            raise InputError(
                f"{path}, line {line} has {len(cells)} cells, where {width} were expected. "
                f"Write `model utterance {field}`."
            )
        yield line, " ".join([cells[other] for other in others]), read(path, line, cells[place])
