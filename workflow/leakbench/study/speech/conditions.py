"""The attackers that a scheme meets, each as rows of the results and the jobs behind them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from leakbench.engine.job import Job
from leakbench.project import PROJECT
from leakbench.study.plugins import describe, with_plugin
from leakbench.study.speech.settings import AttackSettings, SemiInformedSettings
from leakbench.study.speech.track import PREPARE, TIME_SCALE, Method, Target, Track

RESTORE = "leakbench.speech.attacks.semi_informed:restore"
OWN_KEY = "leakbench.speech.attacks.semi_informed:restore_with_own_key"
GENERIC = ("simple-inverses", "restorer")
_SYNTHETIC = PROJECT / "workflow/resources/demo-corpus"


@dataclass(frozen=True)
class Condition:
    label: Mapping[str, Any]
    outputs: Sequence[Job]
    models: Sequence[str] = ()  # the verifiers under which it is scored
    words: str | None = "text"  # what its transcripts count as; None if another row has them
    background: Sequence[Sequence[Job]] | None = None  # for each fold; plain speech by default
    enrols_plain: bool = False
    fused: bool = False
    runs: Sequence[Job] = ()  # its training
    rows: str | None = None  # what its rows are filed under, if not their key scope
    method: Method | None = None  # for the report's players


def recipe(settings: SemiInformedSettings) -> dict[str, Any]:
    """The arguments of fine_tuning.Recipe."""
    if settings.recipe == "paper":
        own = {"matching_steps": 0, "ctc_steps": settings.steps, "layers": None, "rate": 0.0}
        own |= {"ctc_rate": settings.front_end_rate, "head_rate": settings.back_end_rate}
    else:
        own = settings.model_dump(include={"ctc_steps", "layers", "rate", "ctc_rate"})
        own |= {"matching_steps": settings.steps, "head_rate": 0.0}
    most = 2 * (settings.steps + settings.ctc_steps)
    return own | {
        "batch": settings.batch,
        "most_steps": most if settings.most_steps is None else settings.most_steps,
    }


@dataclass(eq=False)
class Attackers:
    """All who meet one scheme at one setting. A paper may add its own."""

    track: Track
    target: Target

    @property
    def prepare(self) -> str:
        return PREPARE

    @cached_property
    def can_train(self) -> bool:
        has_pairs = self.target.variant.reference or self.target.protected_training
        return bool(self.track.folds[0] and has_pairs)

    @cached_property
    def models(self) -> list[str]:
        return [*self.track.kinds[:1], *self.track.verifiers] if self.track.kinds else []

    def name(self, attack: str) -> str:
        return f"{self.target.variant.title}-{attack}"

    def scopes(self, attack: str) -> dict[str, bool]:
        return self.target.scopes

    def label(self, attack: str, threat: str, scope: str, **more: Any) -> dict[str, Any]:
        own = {"attack": attack, "threat": threat, "key_scope": scope, "role": "attack"}
        own |= more
        flags = [own.get("flag"), "spared" * (self.is_spared and own["role"] == "attack")]
        own |= {"dataset": self.track.dataset, "flag": ";".join(filter(None, flags))}
        return self.target.variant.label | own

    def trained(self, is_small: bool = False, remedy: str = "") -> dict[str, Any]:
        paths = [source.known[0].path for source in self.track.training if source.corpus]
        flags = ["synthetic"] * any(path.is_relative_to(_SYNTHETIC) for path in paths)
        flags += ["small-budget"] * is_small
        return {"trained": True, "flag": ";".join(flags), "remedy": remedy}

    @cached_property
    def is_spared(self) -> bool:
        """A scheme that did not meet a default attacker has not resisted it."""
        wanted = {*GENERIC, *["restore-own-key"] * self.target.variant.has("restore")}
        return not (wanted <= set(self.attacks) and self.track.settings.semi_informed)

    def untrained(self, name: str, attack: AttackSettings) -> Iterator[Condition]:
        """Stock models, enrolled on plain speech. Under `shared_key`, on protected speech."""
        track, scopes = self.track, self.scopes(name)
        methods = [
            replace(m, options=attack.options) for m in track.stock(attack.function, attack.threat)
        ]
        outputs = track.attacked(self.name(name), self.target, methods, scopes)
        for scope, words in scopes.items():
            label = self.label(name, attack.threat, scope)
            yield Condition(
                label,
                outputs,
                self.models,
                "text" if words else None,
                enrols_plain=words,
                method=methods[0],
            )
            if words and track.listener:
                yield Condition(label, list(map(track.listened, outputs)), words="listener")
            if words and name == "ignorant" and self.models:
                label = self.label("protected-enrolment", "lazy-informed", scope)
                yield Condition(label, outputs, self.models, None)
                if self.can_train:
                    # The other half was heard already, unless under the key that is attacked.
                    is_heard = (
                        track.cross_fitted
                        and len(outputs) == len(track.shards)
                        and {"", "sample"} & set(scopes)
                    )
                    background = (
                        [outputs] * 2
                        if is_heard
                        else track.background(self.name(name), self.target, methods)
                    )
                    label = self.label("adapted", "semi-informed", scope, **self.trained())
                    yield Condition(label, outputs, self.models, None, background, fused=True)

    def adapted(
        self,
        name: str,
        methods: Sequence[Method],
        runs: Sequence[Job],
        fused: bool = True,
        **more: Any,
    ) -> Iterator[Condition]:
        """An attacker who also refits the back end on what its method gives."""
        track, title = (
            self.track,
            self.name(name) + f"-seed{more.get('seed')}" * bool(more.get("seed")),
        )
        scopes = self.scopes(name) if fused else self.target.scopes
        outputs = track.attacked(title, self.target, methods, scopes)
        adapts = self.models and self.can_train
        background = track.background(title, self.target, methods) if adapts else None
        for scope, words in scopes.items():
            label = self.label(name, "semi-informed", scope, **more)
            yield Condition(
                label,
                outputs,
                self.models,
                "text" if words else None,
                background,
                fused=bool(fused and words and adapts),
                runs=runs,
                method=methods[0],
            )
            if words and methods[0].model == track.deployed[0]:
                if self.models:  # its back end learns what separates plain from restored speech
                    both = background and [
                        [*a, *b] for a, b in zip(track.plain_background, background, strict=True)
                    ]
                    own = label | {"attack": f"{name}-plain-enrolment"}
                    yield Condition(
                        own, outputs, self.models, None, both, enrols_plain=True, runs=runs
                    )
                if track.listener:
                    yield Condition(label, list(map(track.listened, outputs)), words="listener")

    def learner(self, name: str, attack: AttackSettings) -> list[Method]:
        """An attack with `fit`, fitted in each fold."""
        methods = []
        for fold, model in enumerate(self.track.deployed):
            job = self.track.train(
                "train_attacker",
                self.name(name),
                "fit_attack",
                fold,
                model[:1],
                threat="semi-informed",
            )
            job = with_plugin(job, "attack", attack.function, attack.options, "attack_options")
            job = self.target.attach(with_plugin(job, "prepare", self.prepare), own_speech=True)
            methods.append(
                Method(attack.function, "semi-informed", model, job, attack.options, self.prepare)
            )
        return methods

    @cached_property
    def attacks(self) -> dict[str, AttackSettings]:
        variant = self.target.variant
        return {
            name: attack
            for name, attack in self.track.settings.attacks.items()
            if attack and {"all", variant.name} & set(attack.schemes)
            if variant.name not in attack.spares
            if attack.function != OWN_KEY or variant.has("restore")
        }

    @cached_property
    def learners(self) -> dict[str, list[Method]]:
        return {
            name: self.learner(name, attack)
            for name, attack in self.attacks.items()
            if self.can_train and "fit" in describe(attack.function)["methods"]
        }

    def tune(self, name: str, fold: int, before: Method, **params: Any) -> Job:
        settings = self.track.settings.semi_informed or SemiInformedSettings()
        # The paper's recipe trains by CTC alone, which only the words can judge.
        for_speaker = "words" not in self.target.variant.hides and settings.recipe == "matching"
        own = recipe(settings) | {"for_speaker": for_speaker and bool(self.track.speakers)}
        own["started"] = before.model != self.track.deployed[fold]
        params = {"recipe": own, "training_seed": 0} | params
        job = self.track.train("train_attacker", name, "fine_tune", fold, before.model, **params)
        return self.target.attach(before.attach(job), own_speech=True)

    def before_tuning(self) -> list[Method]:
        """The model is tuned on the restorer's output, if there is a restorer."""
        return self.learners.get("restorer") or self.track.stock(self.prepare, "semi-informed")

    def fine_tuned(
        self, name: str, starts: Sequence[Method], seed: int = 0, fused: bool = True, **more: Any
    ) -> Iterator[Condition]:
        track, title, methods = self.track, self.name(name) + f"-seed{seed}" * bool(seed), []
        settings = track.settings.semi_informed or SemiInformedSettings()
        has_xvector = track.kinds[:1] == ["xvector"]
        # Under the paper's recipe, an x-vector tunes its own front end as it trains.
        alone = has_xvector and settings.recipe == "paper" and not track.words
        runs = []
        for fold, before in enumerate(starts):
            tuning = [] if alone else [self.tune(title, fold, before, training_seed=seed)]
            if has_xvector:
                rates = {"rate": settings.back_end_rate, "steps": settings.steps} if alone else {}
                rates["front_end_rate"] = settings.front_end_rate * alone
                job = track.xvector(title, fold, [*before.model, *tuning], seed, **rates)
                tuning.append(self.target.attach(before.attach(job), own_speech=True))
            methods.append(replace(before, model=(*before.model, *tuning)))
            runs.append(tuning[0])
        is_small = settings.steps < SemiInformedSettings().steps
        more = self.trained(is_small, "speech.semi_informed.steps and most_steps") | more
        yield from self.adapted(name, methods, runs, fused and not seed, seed=seed, **more)

    def authorised(self) -> Iterator[Condition]:
        """What `restore` gives back with the key, or else the protected audio as it is."""
        track, restores = self.track, self.target.variant.has("restore")
        methods = track.stock(*(RESTORE, "authorised") if restores else (TIME_SCALE, "ignorant"))
        name = "authorised" if restores else "ignorant"  # whose job it then shares
        outputs = track.attacked(self.name(name), self.target, methods, self.target.scopes)
        for scope in self.target.scopes:
            label = self.label("authorised", "", scope, role="authorised")
            yield Condition(
                label, outputs, self.models[:1], method=methods[0] if restores else None
            )

    def conditions(self) -> Iterator[Condition]:
        yield from self.authorised()
        for name, attack in self.attacks.items():
            if methods := self.learners.get(name):
                defaults = describe(attack.function)["defaults"]
                is_small = attack.options.get("steps", 0) and attack.options[
                    "steps"
                ] < defaults.get("steps", 0)
                more = self.trained(
                    bool(is_small), f"speech.attacks.{name}.options: steps and most_steps"
                )
                yield from self.adapted(
                    name, methods, [m.fitted for m in methods if m.fitted], **more
                )
            elif "fit" in describe(attack.function)["methods"]:
                continue
            elif attack.threat == "semi-informed":
                methods = [
                    replace(m, options=attack.options)
                    for m in self.track.stock(attack.function, attack.threat)
                ]
                yield from self.adapted(name, methods, [])
            else:
                yield from self.untrained(name, attack)
        if self.can_train and self.track.settings.semi_informed:
            yield from self.fine_tuned("semi-informed", self.before_tuning())
