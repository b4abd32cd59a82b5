"""The jobs that run one model on one evaluation set.

One track usually serves both words and speakers, which then share each pass through the model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from leakbench.engine.job import Job
from leakbench.study.plugins import with_plugin
from leakbench.study.speech.sampling import select
from leakbench.study.speech.settings import SpeechSettings, VerifierSettings
from leakbench.study.speech.sources import HERE, Source, can_verify
from leakbench.study.variants import Variant

TIME_SCALE = "leakbench.speech.attacks.ignorant:adjust_time_scale"
PREPARE = "leakbench.speech.attacks.semi_informed:preprocess"


@dataclass(frozen=True, eq=False)
class Target:
    """A scheme at one setting, with its audio if that was protected elsewhere."""

    variant: Variant
    protected: Sequence[Source] = ()  # the evaluation set's
    protected_training: Sequence[Source] = ()
    stored: Sequence[Job] = ()  # a slow scheme's output
    stored_training: Sequence[Job] = ()

    @property
    def stream(self) -> list[Any]:
        """What sets this setting's keys apart from another's."""
        return list(self.variant.shown.values()) or [None]

    @property
    def scopes(self) -> dict[str, bool]:
        """Its key scopes, each with whether the words are transcribed."""
        is_keyed = self.variant.has("keygen")
        return dict.fromkeys(
            (self.variant.entry.key_scope or ["sample"]) if is_keyed else [""], True
        )

    def attach(self, job: Job, own_speech: bool = False) -> Job:
        """Tell a job how to protect the evaluation audio, or the attacker's own."""
        sources = self.protected_training if own_speech else self.protected
        jobs = [source.utterances({}) for source in sources]
        jobs += self.stored_training if own_speech else self.stored
        inputs = {"protected": jobs} if jobs else {}
        return self.variant.attach(replace(job, inputs={**job.inputs, **inputs}))


@dataclass(frozen=True)
class Method:
    """What one attacker does to protected audio, and the model that then hears it."""

    attack: str
    threat: str
    model: tuple[Job, ...]
    fitted: Job | None = None
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    prepare: str = PREPARE

    def attach(self, job: Job) -> Job:
        inputs = {"fitted": self.fitted} if self.fitted else {}
        job = replace(
            job, params={**job.params, "threat": self.threat}, inputs={**job.inputs, **inputs}
        )
        job = with_plugin(job, "attack", self.attack, self.options, "attack_options")
        return with_plugin(job, "prepare", self.prepare)


@dataclass(frozen=True, eq=False)
class Track:
    dataset: str
    prefix: str  # of its jobs' names; "" when it is the only one
    settings: SpeechSettings
    seed: int
    model: Job
    evaluation: Source
    training: Sequence[Source]
    words: bool
    speakers: VerifierSettings | None
    listener: Job | None = None
    verifiers: Mapping[str, Job | str] = field(default_factory=dict)  # stored, or a user's class

    def job(
        self, rule: str, name: str, function: str, params: Mapping[str, Any], **inputs: Any
    ) -> Job:
        present = {key: value for key, value in inputs.items() if value is not None}
        function = function if function.startswith("leakbench.") else f"{HERE}.{function}"
        return Job(rule, self.prefix + name, function, params, present)

    @cached_property
    def common(self) -> dict[str, Any]:
        return {"seed": self.seed, "precision": self.settings.precision}

    @cached_property
    def shards(self) -> list[Job]:
        count = self.settings.shards
        parts = [{"shard": index, "of": count} for index in range(count)] if count > 1 else [{}]
        return [self.evaluation.utterances(part) for part in parts]

    @cached_property
    def cross_fitted(self) -> bool:
        """Without training data, each half of the speakers serves to attack the other."""
        if self.training or not self.evaluation.corpus:
            return not self.training
        halves = [select(self.evaluation.known, {"half": half}) for half in (0, 1)]
        if self.speakers:
            return all(map(can_verify, halves))
        return all(len({u.speaker or u.id for u in half}) > 1 for half in halves)

    @cached_property
    def folds(self) -> list[list[Job]]:
        """Each attacker's own corpora."""
        if self.cross_fitted:
            return [[self.evaluation.utterances({"half": half}, labelled=True)] for half in (0, 1)]
        return [[source.utterances({}, labelled=True) for source in self.training]]

    @cached_property
    def trials(self) -> Job | None:
        count = self.speakers and self.speakers.enrolment_count
        return (
            self.evaluation.trials(enrolment_count=count, cross_fitted=self.cross_fitted)
            if count
            else None
        )

    def shape(self, kind: str) -> dict[str, Any]:
        verifier = self.speakers or VerifierSettings()
        if kind == "xvector":
            return verifier.xvector.model_dump(include={"layer", "channels", "kernels", "size"})
        return {"layers": verifier.layers} if kind == "statistics" else {}

    @cached_property
    def kinds(self) -> list[str]:
        """The back ends on plain speech, the main one first."""
        if not self.speakers:
            return []
        other = "xvector" if self.speakers.backend == "statistics" else "statistics"
        return [self.speakers.backend, *[other] * self.speakers.compare]

    def train(
        self, rule: str, name: str, function: str, fold: int, model: Sequence[Job], **params: Any
    ) -> Job:
        params = self.common | {"validation": self.settings.validation.model_dump()} | params
        name += f"-half{fold}" * self.cross_fitted
        return self.job(
            rule, name, f"train_attacker:{function}", params, corpora=self.folds[fold], model=model
        )

    def xvector(
        self, name: str, fold: int, model: Sequence[Job], seed: int = 0, **changes: Any
    ) -> Job:
        shape, validation = self.shape("xvector"), self.settings.validation
        recipe = (self.speakers or VerifierSettings()).xvector.model_dump(exclude=set(shape))
        params = {"shape": shape, "recipe": recipe | changes, "seed": self.seed + seed}
        params["validation"] = validation.model_dump() | {"utterances": 4 * validation.utterances}
        return self.train("train_verifier", name, "train_xvector", fold, model, **params)

    @cached_property
    def deployed(self) -> list[tuple[Job, ...]]:
        """For each fold, the public model with its x-vector, if that is the back end."""
        folds = range(len(self.folds))
        if self.kinds[:1] != ["xvector"]:
            return [(self.model,) for _ in folds]
        return [(self.model, self.xvector("xvector", fold, [self.model])) for fold in folds]

    def stock(self, attack: str, threat: str) -> list[Method]:
        return [Method(attack, threat, model) for model in self.deployed]

    def hearing(
        self,
        name: str,
        model: Sequence[Job],
        kinds: Sequence[str],
        further: bool,
        function: str = "recognise:recognise",
        **inputs: Any,
    ) -> Job:
        """A pass through the model and, if `further`, through the user's verifiers."""
        params = self.common | {"backends": {kind: self.shape(kind) for kind in kinds}}
        params["share"] = self.settings.transcribed_share * self.words
        job = self.job("recognise", name, function, params, model=model, **inputs)
        if not (further and kinds and self.verifiers):
            return job
        listed = [
            {
                "name": name,
                "code": each if isinstance(each, str) else None,
                "trusted": isinstance(each, Job) and each.params["trusted"],
            }
            for name, each in self.verifiers.items()
        ]
        return replace(
            job,
            inputs={
                **job.inputs,
                "stored": [v for v in self.verifiers.values() if isinstance(v, Job)],
            },
            code=[each for each in self.verifiers.values() if isinstance(each, str)],
            content=[[each["name"], str(each["code"]).rpartition("/")[2]] for each in listed],
            locations={"verifiers": listed},
        )

    def spread_out(
        self, name: str, per_fold: Sequence[Any]
    ) -> list[tuple[str, int, int, dict[str, Any]]]:
        """A name, fold, shard and inputs for each job. Equal attackers need only one pass."""
        differ = len(set(per_fold)) > 1
        return [
            (
                name + f"-half{fold}" * differ + f"-shard{index}" * (len(self.shards) > 1),
                fold,
                index,
                {"corpora": [shard], "trained_on": self.folds[fold] if differ else None},
            )
            for fold in range(len(per_fold) if differ else 1)
            for index, shard in enumerate(self.shards)
        ]

    def on_own_speech(self, job: Job, fold: int) -> Job:
        """Turn a pass into that over the fold's training speech, to fit a back end on."""
        verifier = self.speakers or VerifierSettings()
        part = {"background": verifier.model_dump(include={"utterances", "seconds"}), "share": 0}
        name = f"{job.name}-background" + f"-half{fold}" * self.cross_fitted
        return replace(
            job,
            name=name,
            params={**job.params, **part},
            inputs={**job.inputs, "corpora": self.folds[fold]},
        )

    @cached_property
    def plain_models(self) -> list[tuple[Job, ...]]:
        if self.kinds[1:] != ["xvector"]:
            return self.deployed
        return [
            (*model, self.xvector("other-xvector", fold, model, front_end_rate=0.0))
            for fold, model in enumerate(self.deployed)
        ]

    @cached_property
    def plain(self) -> list[Job]:
        jobs = (
            self.hearing(name, self.plain_models[fold], self.kinds, True, **inputs)
            for name, fold, _, inputs in self.spread_out("plain", self.plain_models)
        )
        return [replace(job, params={**job.params, "seed": 0}) for job in jobs]  # it draws nothing

    @cached_property
    def plain_background(self) -> list[list[Job]]:
        if not (self.kinds and self.folds[0]):
            return [[] for _ in self.folds]
        if self.cross_fitted and len(set(self.plain_models)) == 1:
            return [self.plain, self.plain]
        return [
            [self.on_own_speech(self.hearing("plain", model, self.kinds, True), fold)]
            for fold, model in enumerate(self.plain_models)
        ]

    def plain_for(self, model: tuple[Job, ...], fold: int, shard: int) -> Job | None:
        """The plain pass whose results a job may reuse, if it has the same model."""
        is_split = len(self.plain) > len(self.shards)
        if model != self.deployed[fold] or (is_split and len(set(self.deployed)) == 1):
            return None
        return self.plain[fold * len(self.shards) * is_split + shard]

    def _attacking(
        self,
        name: str,
        target: Target,
        methods: Sequence[Method],
        fold: int,
        own_speech: bool = False,
        **inputs: Any,
    ) -> Job:
        method = methods[fold]
        is_stock = method.model == self.deployed[fold]
        last_steps = [m.fitted if is_stock else m.model[-1] for m in methods]
        inputs["unless_idle"] = last_steps if method.fitted else None
        job = self.hearing(name, method.model, self.kinds[:1], is_stock, **inputs)
        job = replace(job, params={**job.params, "stream": target.stream})
        return target.attach(method.attach(job), own_speech)

    def attacked(
        self, name: str, target: Target, methods: Sequence[Method], scopes: Mapping[str, bool]
    ) -> list[Job]:
        jobs = []
        for own_name, fold, shard, inputs in self.spread_out(name, methods):
            # A folder is heard beside its originals, not after them, so that a leak shows sooner.
            if not (target.protected and methods[fold].attack == TIME_SCALE):
                inputs["plain"] = self.plain_for(methods[fold].model, fold, shard)
            inputs["labels"] = self.evaluation.labels if "subject" in scopes else None
            job = self._attacking(own_name, target, methods, fold, **inputs)
            jobs.append(replace(job, params={**job.params, "scopes": scopes}))
        return jobs

    def background(self, name: str, target: Target, methods: Sequence[Method]) -> list[list[Job]]:
        return [
            [self.on_own_speech(self._attacking(name, target, methods, fold, True), fold)]
            for fold in range(len(self.folds))
        ]

    def listened(self, job: Job) -> Job:
        """The same pass, with the second recogniser in the place of every model."""
        inputs: dict[str, Any] = {
            k: v for k, v in job.inputs.items() if k not in ("plain", "stored")
        }
        return replace(
            job,
            name=f"listener-{job.name}",
            params={**job.params, "backends": {}, "language": self.settings.language},
            inputs={**inputs, "listener": self.listener or []},
            locations={k: v for k, v in job.locations.items() if k != "verifiers"},
        )
