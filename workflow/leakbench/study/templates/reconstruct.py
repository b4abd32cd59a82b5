"""The job that runs one attack on all of its conditions, so that it trains once."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from leakbench.plugins import load
from leakbench.study.templates.conditions import Condition, stream
from leakbench.study.templates.folders import Part
from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.attacks.running import candidates


def reconstruct(
    out: Path,
    background: Path,
    protected: list[Path],
    attack: str,
    options: dict[str, Any],
    conditions: list[dict[str, Any]],
    setup: dict[str, Any],
) -> None:
    part = Part.load(background)
    system = part.system(setup)
    known = Background(part.vectors, stream(system.seed, "attacker"), part.shape)
    attacker = load(attack)(known, **options)
    pool = known.draw(10_000)  # the attacker imitates a defence with decoys of its own

    def estimate(condition: Condition, templates: np.ndarray, first: int = 0) -> np.ndarray:
        held = slice(first, first + len(templates))
        imitated = system.schemes(condition, pool)[held]
        centring = "" if condition.scheme == "stca" else ", centred"
        observed = Observation(
            templates,
            protect=partial(system.enrol, condition, imitated, known.rng),
            code=imitated[0].code,
            encoder=f"S_x = {condition.s_x}{centring}",
            source_noise=condition.source_noise * system.variance,
            granted=system.schemes(condition)[held],
        )
        # A prior hardly depends on the projection, but a black box under another is another.
        if first and condition.projections == "different" and not attacker.knows_parameters:
            observed = replace(observed, encoder=f"{observed.encoder}, projection {first + 1}")
        return candidates(attacker, observed, len(system.mean))

    for fields in tqdm(conditions, desc=attack.rpartition(":")[2], disable=None):
        condition = Condition(**fields)
        templates = condition.load(protected)
        if condition.linking:
            estimates = np.stack([estimate(condition, templates[[i]], i)[0] for i in (0, 1)])
        else:
            estimates = estimate(condition, templates)
        limit = np.finfo(np.float16).max
        np.save(out / f"{condition.key}.npy", estimates.clip(-limit, limit).astype(np.float16))
    record = {
        "conditions": conditions,
        "knows_parameters": attacker.knows_parameters,
        "curves": known.curves,
    }
    (out / "attack.json").write_text(json.dumps(record))
