"""A user's vectors, and templates that were made of them elsewhere, checked for an audit."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.corpora.vectors import LabelledVectors, read_labelled
from leakbench.errors import InputError
from leakbench.templates.limits import LONGEST

Source = Mapping[str, Any]  # `path` and `labels`
FEWEST_SUBJECTS, FEWEST_BACKGROUND = 4, 4


def read_subjects(source: Source) -> LabelledVectors:
    data, path = read_labelled(source["path"], source["labels"]), source["path"]
    if data.subjects is None:
        raise InputError(
            f"{path} does not say whose each vector is. Add a column `subject`, or name a file "
            "of labels as {path: ..., labels: ...}."
        )
    if not 2 <= (size := data.vectors.shape[1]) <= LONGEST:
        raise InputError(f"{path} has {size} values a row. Give from 2 to {LONGEST}.")
    if len(data.vectors) < FEWEST_BACKGROUND or (data.vectors == data.vectors[0]).all():
        raise InputError(f"{path} has too few different vectors. Give many, of several subjects.")
    return data


def check_subjects(name: str, subjects: list[str]) -> None:
    usable = sum(count > 1 for count in Counter(subjects).values())
    if usable < FEWEST_SUBJECTS:
        raise InputError(
            f"{name} has {usable} subjects with two vectors or more. Matching and attacking need "
            f"{FEWEST_SUBJECTS}, and reliable figures 20."
        )


def check_apart(evaluation: LabelledVectors, training: LabelledVectors, names: str) -> None:
    """An attacker who has met its targets would show a leak that is not there."""
    sizes = [data.vectors.shape[1] for data in (evaluation, training)]
    if sizes[0] != sizes[1]:
        raise InputError(f"{names} have {sizes[0]} and {sizes[1]} values a row. Use one model.")
    if shared := sorted(set(evaluation.subjects or ()) & set(training.subjects or ())):
        raise InputError(
            f"{names} share {len(shared)} subjects, such as {shared[0]}. Remove them from the "
            "training data, or rename them there if they are other people."
        )
    known = {hash(row.tobytes()) for row in evaluation.vectors}
    for number, row in enumerate(training.vectors, 1):
        if hash(row.tobytes()) in known:
            raise InputError(f"{names} share a vector: row {number} of the latter. Remove it.")


def read_templates(file: str, source: Source) -> np.ndarray:
    """One template for each vector, in their order: by id if both files have ids, else by row."""
    data, made = read_subjects(source), read_labelled(Path(file), keep_integers=True)
    path, order = source["path"], np.arange(len(made.vectors))
    if len(made.vectors) != len(data.vectors):
        raise InputError(
            f"{file} has {len(made.vectors)} templates, but {path} has {len(data.vectors)} "
            "vectors. Give one template for each vector."
        )
    if made.ids and data.ids and made.ids != data.ids:
        places = {name: place for place, name in enumerate(made.ids)}
        order = np.array([places.pop(name, -1) for name in data.ids])
        if order.min() < 0:
            raise InputError(
                f"{file} has no template of {data.ids[order.argmin()]}, which is in {path}. "
                "Give both files the same ids, each once."
            )
    for row, subject in zip(order, data.subjects or (), strict=True):
        if made.subjects and made.subjects[row] != subject:
            raise InputError(
                f"{file}, template {row + 1}: its subject is {made.subjects[row]}, but in {path} "
                f"it is {subject}. Put both files in one order, or give both a column `id`."
            )
    return made.vectors[order]
