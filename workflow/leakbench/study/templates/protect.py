"""The job that makes templates."""

from pathlib import Path
from typing import Any

import numpy as np

from leakbench.study.templates.conditions import Condition, stream
from leakbench.study.templates.folders import Part


def protect(
    out: Path,
    background: Path,
    sources: Path,
    conditions: list[dict[str, Any]],
    setup: dict[str, Any],
) -> None:
    system, truth = Part.load(background).system(setup), Part.load(sources)
    for condition in (Condition(**fields) for fields in conditions):
        schemes, rng = system.schemes(condition, truth.pool), stream(system.seed, condition.key)
        templates = system.enrol(condition, schemes, rng, truth.vectors[: condition.samples])
        np.save(out / f"{condition.key}.npy", templates)
