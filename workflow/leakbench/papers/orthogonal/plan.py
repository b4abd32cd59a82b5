"""What the paper adds to a study of its scheme: controls, further attackers and experiments."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from leakbench.engine.job import Job
from leakbench.papers.orthogonal.settings import PAPER_N_KEYS
from leakbench.study.settings import SchemeSettings
from leakbench.study.speech.conditions import Attackers, Condition, recipe
from leakbench.study.speech.settings import SpeechSettings
from leakbench.study.speech.track import PREPARE, TIME_SCALE, Method, Target, Track
from leakbench.study.variants import Variant

HERE = "leakbench.papers.orthogonal"
NAME, SCHEME = "orthogonal", f"{HERE}.scheme:Orthogonal"


def schemes(settings: SpeechSettings) -> dict[str, SchemeSettings]:
    """The study's schemes, with `n_keys` as a sweep of the paper's. That is the default scheme."""
    named = {name: entry for name, entry in settings.schemes.items() if entry}
    n_keys = settings.n_keys if settings.schemes or settings.n_keys is not None else PAPER_N_KEYS
    entry = named.pop(NAME, None)
    if not (entry or (n_keys and NAME not in settings.schemes)):
        return named
    entry = entry or SchemeSettings()
    if not entry.evaluation_folder and entry.scheme in (None, NAME):
        options = dict(entry.options)
        n_keys = [options.pop("n_keys")] if "n_keys" in options else n_keys or [9]  # type: ignore[list-item]
        changes = {"options": options, "sweep": {"n_keys": n_keys} | entry.sweep}
        hides = [name for name in ("words", "speaker") if name not in (entry.keeps or ())]
        entry = entry.model_copy(update=changes | {"hides": entry.hides or hides})
    return {NAME: entry} | named


def is_papers(variant: Variant) -> bool:
    return variant.name == NAME and variant.reference == SCHEME


class _Attackers(Attackers):
    @property
    def n_keys(self) -> int:
        return self.target.variant.options["n_keys"]

    @property
    def prepare(self) -> str:
        settings = self.track.settings.semi_informed
        return (
            TIME_SCALE
            if settings and (settings.recipe == "paper" or not settings.align)
            else PREPARE
        )

    def scopes(self, attack: str) -> dict[str, bool]:
        is_shared = self.track.speakers and attack in self.track.settings.shared_key
        return self.target.scopes | (
            {"system": "system" in self.target.scopes} if is_shared else {}
        )

    def unaligned(self) -> list[Method]:
        """Time-scale adjustment, and a model after the steps on mixed N that all N share."""
        methods = self.track.stock(TIME_SCALE, "semi-informed")
        settings = self.track.settings.semi_informed
        if not (settings and settings.start_steps and settings.recipe == "matching"):
            return methods
        params = {
            "recipe": recipe(settings)
            | {"matching_steps": settings.start_steps, "ctc_steps": 0, "most_steps": 0},
            "validation": self.track.settings.validation.model_dump() | {"checks": 1},
            "mixture": [{"n_keys": n} for n in settings.start_n_keys],
        }
        anyone = Attackers(self.track, Target(replace(self.target.variant, options={})))
        return [
            replace(m, model=(*m.model, anyone.tune("start", fold, m, **params)))
            for fold, m in enumerate(methods)
        ]

    def before_tuning(self) -> list[Method]:
        """Alignment leaves a restorer nothing to do, and the paper has none."""
        is_aligned = self.prepare == PREPARE
        return self.track.stock(PREPARE, "semi-informed") if is_aligned else self.unaligned()

    def authorised(self) -> Iterator[Condition]:
        track, jobs = self.track, []
        for name, fold, shard, inputs in track.spread_out(
            self.name("encrypted-model"), track.deployed
        ):
            model = track.deployed[fold]
            inputs["plain"] = track.plain_for(model, fold, shard)
            job = track.hearing(
                name,
                model,
                track.kinds[:1],
                False,
                f"{HERE}.controls:recognise_encrypted",
                **inputs,
            )
            jobs.append(replace(job, params={**job.params, "n_keys": self.n_keys}))
        yield Condition(
            self.label("correct-key", "", "sample", role="authorised"), jobs, self.models
        )
        label = self.label("wrong-key", "", "sample", role="control")
        yield Condition(label, jobs, self.models, enrols_plain=True, rows="wrong")

    def conditions(self) -> Iterator[Condition]:
        yield from super().conditions()
        if self.can_train and (settings := self.track.settings.semi_informed):
            for seed in range(1, settings.seeds * (self.n_keys == settings.seeds_n_keys)):
                yield from self.fine_tuned("semi-informed", self.before_tuning(), seed)
            if settings.unaligned:
                short: Any = {"flag": "short-of-paper"} if settings.recipe != "paper" else {}
                yield from self.fine_tuned("semi-informed-unaligned", self.unaligned(), **short)


def attackers(track: Track, target: Target) -> Attackers:
    return (_Attackers if is_papers(target.variant) else Attackers)(track, target)


def experiments(
    track: Track, variants: Sequence[Variant], scored: Callable[..., Job], is_first: bool
) -> Iterator[Job]:
    """The jobs that rest on no one setting, and each setting's key."""
    if not variants:
        return
    settings, sample = track.settings, track.evaluation.utterances
    for variant in variants:
        n_keys = variant.options["n_keys"]
        params: dict[str, Any] = {"n_keys": n_keys, "seed": track.seed}
        keys = track.job("keygen", f"n{n_keys}", f"{HERE}.keys:keygen", params, model=track.model)
        yield track.job(
            "encrypt",
            f"n{n_keys}",
            f"{HERE}.keys:encrypt_example",
            {},
            corpus=sample({"sample": 1}),
            keys=keys,
        )
        if count := settings.equivalence_utterances:
            params = {"label": variant.label | {"dataset": track.dataset}}
            params["backends"] = {kind: track.shape(kind) for kind in track.kinds[:1]}
            inputs = {"corpus": sample({"sample": count}), "model": track.deployed[0], "keys": keys}
            yield track.job(
                "equivalence", f"n{n_keys}", f"{HERE}.equivalence:compare", params, **inputs
            )
    if settings.semi_informed and settings.semi_informed.never_repeating and track.folds[0]:
        endless = replace(variants[0], options={"repeats": False}, shown={"repeats": False})
        bound = _Attackers(track, Target(endless))
        found = bound.fine_tuned("semi-informed", bound.before_tuning(), fused=False, role="bound")
        yield scored(track, "never-repeating", list(found))
    if (sweep := settings.sweep) and is_first:
        axes = sweep.model_dump(exclude={"utterances", "base_n_keys"})
        params = track.common | {"axes": axes, "base_n_keys": sweep.base_n_keys}
        inputs = {"corpus": sample({"sample": sweep.utterances}), "model": track.model}
        swept = track.job("sweep", "settings", f"{HERE}.sweep:sweep", params, **inputs)
        inputs = {"labels": track.evaluation.labels, "sweep": swept}
        yield track.job(
            "score_speech", "sweep", f"{HERE}.sweep:score", {"seed": track.seed}, **inputs
        )
