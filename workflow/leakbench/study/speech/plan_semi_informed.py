"""The jobs of the attacker who fine-tunes on protected speech."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from leakbench.study.job import Job
from leakbench.study.speech.plan_track import Condition, SchemePlan, Track
from leakbench.study.speech.settings import SemiInformedSettings

ALIGNED = "leakbench.speech.attacks.semi_informed:preprocess"
TIME_SCALE = "leakbench.speech.attacks.ignorant:adjust_time_scale"


@dataclass(frozen=True)
class Attacker:
    condition: Condition
    n_keys: int | None
    tuning: Sequence[Job]  # changes to the public model; the last is this attacker's own
    attack: str


def _recipe(settings: SemiInformedSettings, start: bool = False) -> dict[str, Any]:
    if settings.recipe == "paper":
        own = {"matching_steps": 0, "ctc_steps": settings.steps, "layers": None, "rate": 0.0}
        own |= {"ctc_rate": settings.front_end_rate, "head_rate": settings.back_end_rate}
    else:
        own = {
            "matching_steps": settings.start_steps if start else settings.steps,
            "ctc_steps": 0 if start else settings.ctc_steps,
        }
        own |= {
            "layers": settings.layers,
            "rate": settings.rate,
            "ctc_rate": settings.ctc_rate,
            "head_rate": 0.0,
        }
    return own | {"batch": settings.batch}


def attackers(
    track: Track, scheme: SchemePlan, settings: SemiInformedSettings
) -> Iterator[Attacker]:
    """One attacker for each N, all from the same start and with the same budget."""
    is_orthogonal, is_paper = scheme.name == "orthogonal", settings.recipe == "paper"
    aligned = settings.align and is_orthogonal and not is_paper
    attack = ALIGNED if aligned else TIME_SCALE
    base = track.stack(track.verifier) if track.verifier else [track.model]
    # Under the paper's recipe, an x-vector tunes its own front end as it trains.
    with_xvector = (
        is_paper and not track.words and track.speakers and track.speakers.backend == "xvector"
    )

    def tune(
        name: str,
        n_keys: Sequence[int | None],
        model: Sequence[Job],
        seed: int = 0,
        start: bool = False,
    ) -> Job:
        validation = track.settings.validation.model_dump() | ({"checks": 1} if start else {})
        params = {
            "n_keys": list(n_keys),
            "aligned": aligned,
            "recipe": _recipe(settings, start),
            "validation": validation,
        }
        inputs = {"corpora": track.corpora, "model": model}
        job = track.job(
            "train_attacker",
            name,
            "train_attacker:train_attacker",
            track.common | params | {"training_seed": seed},
            inputs,
        )
        return scheme.attach(job)

    start = []
    if is_orthogonal and not is_paper and settings.start_steps:
        start = [tune("start", scheme.n_keys, base, start=True)]
    runs = [(n, 0, "") for n in scheme.n_keys]
    if is_orthogonal:
        runs += [
            (settings.seeds_n_keys, seed, f"-seed-{seed}")
            for seed in range(1, settings.seeds)
            if settings.seeds_n_keys in scheme.n_keys
        ]
        runs += [(0, 0, "-never-repeating")] * settings.never_repeating
    for n, seed, suffix in runs:
        name = f"{scheme.name}-semi-informed{f'-n{n}' if n else ''}{suffix}"
        tuning = [] if with_xvector else [*start, tune(name, [n], [*base, *start], seed)]
        model, verifier = [*base, *tuning], None
        if track.speakers:
            own: dict[str, Any] = {"n_keys": [n], "aligned": aligned, "seed": track.seed + seed}
            own |= (
                {"recipe": {"rate": settings.back_end_rate, "steps": settings.steps}}
                if with_xvector
                else {}
            )
            begin = [*track.deployed, *tuning] if track.speakers.backend == "xvector" else model
            rate = settings.front_end_rate if with_xvector else 0.0
            verifier = scheme.attach(track.fit(name, track.speakers.backend, begin, rate, **own))
            model = [*model, verifier]
        keys = (
            track.keys_for(n)
            if n and not suffix and track.shared_keys("semi-informed", scheme)
            else None
        )
        heard = track.attacked(name, scheme, attack, "semi-informed", [n], model=model, keys=keys)
        condition = track.condition(
            scheme.name, "semi-informed", heard, "semi-informed", suffix, verifier, seed
        )
        yield Attacker(condition, n, tuning or model[-1:], attack)
