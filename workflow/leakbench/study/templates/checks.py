"""Reading a user's files whole while planning, so that a fault shows before any job runs."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.corpora.vector_labels import labels_beside
from leakbench.engine.code_digest import code_digest
from leakbench.engine.content import file_hashes, remembered, value_hash
from leakbench.errors import InputError
from leakbench.study.templates.inputs import (
    check_apart,
    check_subjects,
    read_subjects,
    read_templates,
)
from leakbench.study.templates.settings import VectorSource


def _content(values: np.ndarray, subjects: Sequence[str] | None = None) -> list[Any]:
    """What was read counts, since a file may take its labels or its values from others."""
    return [hashlib.sha256(np.ascontiguousarray(values)).hexdigest(), values.shape, subjects]


def _once(purpose: str, sources: Sequence[VectorSource], read: Callable[[], Any]) -> Any:
    """Read again only if a file has changed. A Kaldi script may point anywhere, so always then."""
    paths = [Path(source.path) for source in sources]
    if not all(path.is_file() and path.suffix.lower() != ".scp" for path in paths):
        return read()
    labels = [s.labels or labels_beside(Path(s.path), has_ids=True) or s.path for s in sources]
    files = [*paths, *map(Path, labels)]
    if not all(file.is_file() for file in files):
        return read()
    hashes, code = file_hashes(files), code_digest(f"{__name__}:survey")
    return remembered([purpose, [(file.name, hashes[file]) for file in files], code], read)


def survey(evaluation: VectorSource, training: VectorSource | None) -> dict[str, str]:
    """The `hash` of a data set, and what it is `about`."""
    return _once(
        "vectors", [evaluation, *filter(None, [training])], lambda: _survey(evaluation, training)
    )


def _survey(evaluation: VectorSource, training: VectorSource | None) -> dict[str, str]:
    sides = [read_subjects(source.model_dump()) for source in (evaluation, training) if source]
    check_subjects(evaluation.path, sides[0].subjects or [])
    if training:
        check_apart(sides[0], sides[1], f"{evaluation.path} and {training.path}")
    sizes = [
        f"{len(s.vectors):,} vectors of {len(set(s.subjects or ())):,} subjects" for s in sides
    ]
    return {
        "hash": value_hash([_content(side.vectors, side.subjects) for side in sides]),
        "about": f"{sizes[0]}, with {sides[0].vectors.shape[1]} values each. The attackers learn "
        f"from {sizes[1] if training else 'other subjects among them'}.",
    }


def survey_templates(files: Sequence[tuple[str, VectorSource]]) -> str:
    """The hash of files of templates, each of which goes with a file of vectors."""
    sources = [each for file, source in files for each in (VectorSource(path=file), source)]
    return _once("templates", sources, lambda: _survey_templates(files))


def _survey_templates(files: Sequence[tuple[str, VectorSource]]) -> str:
    made = [read_templates(file, source.model_dump()) for file, source in files]
    if made[0].shape[1] != made[-1].shape[1]:
        raise InputError(
            f"The templates in {files[0][0]} have {made[0].shape[1]} values, and those in "
            f"{files[-1][0]} have {made[-1].shape[1]}. Make both with the same settings."
        )
    return value_hash(list(map(_content, made)))
