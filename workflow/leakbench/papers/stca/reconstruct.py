"""The jobs that fit an attack, and that run it on the conditions of one S_ns."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.papers.stca.conditions import Condition, System
from leakbench.plugins import load
from leakbench.study.templates.folders import stream
from leakbench.templates.attacks.interface import Background, Observation, knows_parameters
from leakbench.templates.attacks.running import STILL_IMPROVING, candidates, late_gain
from leakbench.templates.checkpoint import resuming


class Attacker:
    def __init__(self, attack: str, attack_options: dict[str, Any], **setup: Any) -> None:
        self.system = system = System(**setup)
        shape: Any = system.known.image_shape
        shape = None if shape is None else tuple(shape.tolist())
        digits = system.known.labels if shape else None  # other labels name other speakers
        rng = stream(system.seed, "attacker")
        self.known = Background(system.known.vectors, rng, shape, classes=digits)
        self.attack = load(attack)(self.known, **attack_options)
        self.pool = self.known.draw(10_000)  # it imitates a defence with decoys of its own

    def observe(self, condition: Condition, templates: np.ndarray, first: int = 0) -> Observation:
        held = slice(first, first + len(templates))
        imitated = self.system.schemes(condition, self.pool)[held]
        encoder = f"S_x = {condition.s_x}" + ", centred" * (condition.scheme != "stca")
        # A prior hardly depends on the projection, but a black box under another is another.
        other = first * (condition.projections == "different") or condition.matrix
        return Observation(
            templates,
            protect=partial(self.system.enrol, condition, imitated, self.known.rng),
            code=imitated[0].code,
            encoder=encoder + f", {other}" * bool(other and not knows_parameters(self.attack)),
            source_noise=condition.source_noise * self.system.variance,
            granted=self.system.schemes(condition)[held],
        )

    def estimate(self, *seen: Any) -> np.ndarray:
        return candidates(self.attack, self.observe(*seen), len(self.system.mean))


def fit(out: Path, encoders: list[tuple[int, bool]], **setup: Any) -> None:
    """Train for each S_x, plain or centred. What needs noise gets the usual S_ns = 2 S_x."""
    from leakbench.templates.attacks.learnt_file import save_learnt

    attacker, length = Attacker(**setup), setup["length"]
    with resuming(out):
        for s_x, centred in encoders:
            condition = Condition(
                0, s_x, min(2 * s_x, length - s_x), "centred" if centred else "stca"
            )
            attacker.attack.fit(attacker.observe(condition, np.zeros((1, 0, length), np.int8)))
    save_learnt(attacker.known, out)


def run(
    out: Path, templates: Path, conditions: list[Any], learnt: Path | None = None, **setup: Any
) -> None:
    attacker, limit = Attacker(**setup), np.finfo(np.float16).max
    if learnt:
        from leakbench.templates.attacks.learnt_file import load_learnt

        load_learnt(attacker.known, learnt)
    with resuming(out):
        for condition in (Condition(**fields) for fields in conditions):
            held = condition.load(templates)
            if condition.linking:
                estimates = np.stack(
                    [attacker.estimate(condition, held[[i]], i)[0] for i in (0, 1)]
                )
            else:
                estimates = attacker.estimate(condition, held)
                if (inferred := getattr(attacker.attack, "inferred", None)) is not None:
                    np.save(out / f"{condition.key}.inferred.npy", inferred)
            np.save(out / f"{condition.key}.npy", estimates.clip(-limit, limit).astype(np.float16))
    improving = any(late_gain(curve) > STILL_IMPROVING for curve in attacker.known.curves.values())
    label = {
        "threat": f"{'' if knows_parameters(attacker.attack) else 'un'}known parameters",
        "trained": bool(learnt) or not knows_parameters(attacker.attack),
        "flag": "improving" * improving,
    }
    (out / "attack.json").write_text(json.dumps([conditions, label]))
