"""The jobs for one model and one pair of corpora.

One track usually serves both words and speakers, which then share each pass through the model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from leakbench.study.job import Job
from leakbench.study.speech.plan_inputs import HERE, Source
from leakbench.study.speech.settings import SpeechSettings, VerifierSettings


@dataclass(frozen=True, eq=False)
class SchemePlan:
    name: str
    n_keys: Sequence[int | None] = (None,)
    reference: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    evaluation: Source | None = None  # audio that was protected elsewhere
    training: Source | None = None

    def attach(self, job: Job, part: Mapping[str, int] | None = None) -> Job:
        """Tell a job how to protect this part of the evaluation audio, or the training audio."""
        if self.reference:
            return with_code(
                replace(job, params={**job.params, "options": self.options}), scheme=self.reference
            )
        source = self.training if part is None else self.evaluation
        return (
            replace(job, inputs={**job.inputs, "protected": [source.utterances(part or {})]})
            if source
            else job
        )


def with_code(job: Job, **references: str) -> Job:
    """Pass the names of plug-ins. The digest follows their code, not the folder they lie in."""
    names = {argument: reference.rpartition("/")[2] for argument, reference in references.items()}
    return replace(
        job,
        params={**job.params, **names},
        locations={**job.locations, **references},
        code=[*job.code, *references.values()],
    )


@dataclass(frozen=True)
class Condition:
    """A row of the results, and the jobs that it is scored from."""

    label: Mapping[str, Any]
    heard: Sequence[Job]
    verifier: Job | None
    words: str | None  # the metric of its transcripts
    enrols_plain: bool = False


@dataclass(frozen=True, eq=False)
class Track:
    name: str  # "" when it is the only one
    settings: SpeechSettings
    seed: int
    model: Job
    evaluation: Source
    training: Sequence[Source]
    words: bool
    speakers: VerifierSettings | None

    @cached_property
    def parts(self) -> list[dict[str, int]]:
        count = self.settings.shards
        return [{"shard": index, "of": count} for index in range(count)] if count > 1 else [{}]

    @cached_property
    def corpora(self) -> list[Job]:
        return [source.utterances({}, labelled=True) for source in self.training]

    def job(
        self,
        rule: str,
        name: str,
        function: str,
        params: Mapping[str, Any],
        inputs: Mapping[str, Any],
    ) -> Job:
        present = {key: value for key, value in inputs.items() if value is not None}
        return Job(rule, f"{self.name}{name}", f"{HERE}.{function}", params, present)

    @cached_property
    def common(self) -> dict[str, Any]:
        return {"seed": self.seed, "precision": self.settings.precision}

    @cached_property
    def share(self) -> dict[str, Any]:
        return {"share": self.settings.transcribed_share}

    @cached_property
    def keys(self) -> Job:
        params = {"n_keys": self.settings.n_keys, "seed": self.seed}
        return self.job("keygen", "keys", "study_keys:keygen", params, {"model": self.model})

    def keys_for(self, n_keys: int) -> Job:
        """One N alone, so that a longer list of N does not redo the work for the others."""
        return replace(
            self.keys,
            name=f"{self.name}keys-n{n_keys}",
            params={"n_keys": [n_keys], "seed": self.seed},
        )

    def fit(
        self,
        name: str,
        kind: str,
        model: Sequence[Job],
        front_end_rate: float | None = None,
        **params: Any,
    ) -> Job:
        """The job that fits a back end on top of `model`."""
        verifier = self.speakers or VerifierSettings()
        params = (
            self.common
            | verifier.model_dump(include={"utterances", "seconds", "shrinkage"})
            | params
        )
        shape = {"layers": verifier.layers} if kind == "statistics" else {}
        if kind == "xvector":
            shape = verifier.xvector.model_dump(include={"layer", "channels", "kernels", "size"})
            recipe = verifier.xvector.model_dump(exclude=set(shape)) | params.get("recipe", {})
            recipe |= {} if front_end_rate is None else {"front_end_rate": front_end_rate}
            params |= {"recipe": recipe, "validation": self.settings.validation.model_dump()}
        inputs = {"corpora": self.corpora, "model": model}
        return self.job(
            "train_verifier",
            name,
            "train_verifier:train_verifier",
            params | {"kind": kind, "shape": shape},
            inputs,
        )

    @cached_property
    def verifiers(self) -> dict[str, Job]:
        """The plain back ends by kind, the main one first."""
        if not self.speakers:
            return {}
        main = self.speakers.backend
        as_published = {"shrinkage": None} if main == "pretrained" else {}
        jobs: dict[str, Job] = {
            main: self.fit(f"plain-{main}", main, [self.model], export=True, **as_published)
        }
        if self.speakers.compare:
            other = "xvector" if main == "statistics" else "statistics"
            jobs[other] = self.fit(
                f"other-{other}", other, self.stack(jobs[main]), front_end_rate=0.0, export=True
            )
        return jobs

    def stack(self, verifier: Job) -> list[Job]:
        """The model, with the verifier's changes if it tuned the front end."""
        tuned = verifier.params.get("recipe", {}).get("front_end_rate")
        return [self.model, verifier] if tuned else [self.model]

    @property
    def verifier(self) -> Job | None:
        return next(iter(self.verifiers.values()), None)

    @property
    def deployed(self) -> list[Job]:
        """The public model with the main back end."""
        return [self.model, *filter(None, [self.verifier])]

    def sharded(
        self,
        name: str,
        function: str,
        params: Mapping[str, Any],
        reuse_plain: bool = False,
        **inputs: Any,
    ) -> list[Job]:
        return [
            self.job(
                "recognise",
                name + (f"-shard{index}" if part else ""),
                function,
                params,
                {
                    "corpus": self.evaluation.utterances(part),
                    "plain": self.plain[index] if reuse_plain else None,
                }
                | inputs,
            )
            for index, part in enumerate(self.parts)
        ]

    @cached_property
    def plain(self) -> list[Job]:
        params = {"precision": self.settings.precision} | self.share
        return self.sharded(
            "plain",
            "recognise:recognise_plain",
            params,
            model=[self.model, *self.verifiers.values()],
        )

    def attacked(
        self,
        name: str,
        scheme: SchemePlan,
        attack: str,
        threat: str,
        n_keys: Sequence[int | None],
        function: str = "recognise:recognise_attacked",
        **inputs: Any,
    ) -> list[Job]:
        params = self.common | self.share | {"threat": threat, "n_keys": list(n_keys)}
        shards = self.sharded(name, function, params, **inputs)
        return [
            scheme.attach(with_code(job, attack=attack), part)
            for job, part in zip(shards, self.parts, strict=True)
        ]

    def condition(
        self,
        scheme: str,
        attack: str,
        heard: Sequence[Job],
        threat: str = "",
        suffix: str = "",
        verifier: Job | None = None,
        seed: int | None = None,
    ) -> Condition:
        verifier = verifier or self.verifier
        label = {
            "scheme": scheme,
            "condition": attack + suffix,
            "attack": attack,
            "threat": threat,
            "role": "attack" if threat else "control",
            "backend": verifier.params["kind"] if verifier else "",
            "seed": seed,
        }
        enrols_plain = threat != "semi-informed" and attack != "correct-key"
        return Condition(label, heard, verifier, "wer" if self.words else None, enrols_plain)

    def shared_keys(self, attack: str, scheme: SchemePlan) -> bool:
        return (
            bool(self.speakers)
            and scheme.name == "orthogonal"
            and attack in self.settings.shared_key
        )
