"""The job that runs one attack on one scheme, fold by fold."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.plugins import load
from leakbench.schemes import build, default_scores
from leakbench.study.templates.folders import Vectors, stream
from leakbench.study.templates.system import System
from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.attacks.running import candidates, threat_of, without_key
from leakbench.templates.checkpoint import resuming

SEVERAL = 40  # sources in each fold whose several templates are attacked


def _observe(
    system: System, templates: np.ndarray, fold: int, held: range, rng: np.random.Generator
) -> Observation:
    keys = tuple(system.key(fold, index) for index in held)
    return Observation(
        templates[held.start : held.stop, : SEVERAL if len(held) > 1 else None],
        protect=lambda vectors: np.stack([system.protect(vectors, rng, key) for key in keys]),
        code=lambda vectors: system.protect(vectors, rng, keys[0]),
        encoder=f"fold {fold}, key {held.start}",
        granted=keys,
        compare=system.compare,
        responses=getattr(system.protector.scheme, "responses", None),
        restore=system.protector.restore if hasattr(system.protector.scheme, "restore") else None,
    )


def reconstruct(
    out: Path,
    stolen: Path,
    attack: str,
    attack_options: Mapping[str, Any],
    experiments: Sequence[str],
    pairs: Sequence[int],
    seed: int,
    scheme: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> None:
    """Estimates are stored as "<fold> <experiment>", or as "<fold> <number of known pairs>"."""
    background, arrays = Vectors.load(stolen, "background"), np.load(stolen / "stolen.npz")
    folds, dimension = range(len(arrays) // 2), background.vectors.shape[1]
    system = System(build(scheme, options or {}), dimension, seed) if scheme else None
    available = min(arrays[f"known {fold}"].shape[1] for fold in folds)
    threat, rng = threat_of(load(attack)), stream(seed, "attacker")

    def observations(fold: int) -> Iterator[tuple[object, Observation]]:
        templates = arrays[f"templates {fold}"]
        keyless = Observation(templates[:1], without_key, without_key, compare=default_scores)
        if threat == "known-pairs":
            for count in sorted({min(count, available) for count in pairs}):
                yield count, replace(keyless, known=arrays[f"known {fold}"][:, :count])
        elif system:
            held = {"single": range(1), "links": range(1, 2), "reenrolment": range(len(templates))}
            for name in dict.fromkeys(["single", *experiments]):
                yield name, _observe(system, templates, fold, held[name], rng)
        elif threat == "no-key":
            yield "single", keyless

    estimates, curves = {}, dict[str, list[float]]()
    with resuming(out):
        for fold in folds:
            known = Background(background.vectors[background.folds != fold], rng)
            attacker = load(attack)(known, **attack_options)
            for name, observed in observations(fold):
                estimates[f"{fold} {name}"] = candidates(attacker, observed, dimension)
            curves |= known.curves
    np.savez(out / "estimates.npz", allow_pickle=False, **estimates)
    (out / "attack.json").write_text(json.dumps({"threat": threat, "curves": curves}))
