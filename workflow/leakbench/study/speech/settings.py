"""The `speech:` part of a configuration. config/README.md explains each key."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from leakbench.papers.orthogonal.settings import OrthogonalSettings, OrthogonalTraining
from leakbench.study.settings import Name, Options, SchemeSettings, Settings, Shorthand, listed

Count = Annotated[int, Field(ge=1, le=10_000_000)]
Steps = Annotated[int, Field(ge=0, le=10_000_000)]
Size = Annotated[int, Field(ge=1, le=8192)]
Layer = Annotated[int, Field(ge=0, le=128)]
TAKEN = {"plain", "correct-key", "wrong-key", "semi-informed", "authorised", "protected-enrolment"}
TAKEN |= {"adapted", "fusion", "pooled", "original", "protected"}


class Model(Shorthand):
    model: str
    revision: str | None = None
    trusted: bool = False


class CorpusSource(Shorthand):
    path: str | None = None
    name: Name | None = None
    format: str = "auto"
    trials: str | None = None
    enrolment: str | None = None
    redistributable: bool = False
    librispeech: str | None = None
    ids: str | None = None
    voxceleb: Literal["dev", "test"] | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.path, self.librispeech, self.voxceleb].count(None) != 2:
            raise ValueError("give exactly one of `path`, `librispeech` and `voxceleb`")
        if self.ids and not self.librispeech:
            raise ValueError("`ids` goes with `librispeech` only")
        if not self.path and (self.trials or self.enrolment or self.format != "auto"):
            raise ValueError("`format`, `trials` and `enrolment` go with `path` only")
        if self.librispeech is not None:
            from leakbench.corpora.librispeech import SUBSETS

            if self.librispeech not in SUBSETS:
                raise ValueError(
                    f"LibriSpeech has no {self.librispeech!r}. Use {', '.join(SUBSETS)}"
                )
        return self


Corpora = Annotated[list[CorpusSource], BeforeValidator(lambda v: [] if v is None else listed(v))]


class XvectorSettings(Settings):
    layer: Layer = 3
    channels: Annotated[list[Size], Field(min_length=1, max_length=5)] = [512, 512]
    kernels: list[Literal[1, 3, 5]] = [1, 1]
    size: Size = 512
    steps: Count = 120
    batch: Annotated[int, Field(ge=2, le=4096)] = 32
    seconds: Annotated[float, Field(ge=0.7, le=40)] = 2.0
    rate: PositiveFloat = 1e-3
    front_end_rate: Annotated[float, Field(ge=0)] = 0.0

    @model_validator(mode="after")
    def _one_kernel_a_layer(self) -> Self:
        if len(self.channels) != len(self.kernels):
            raise ValueError("`channels` and `kernels` must have the same length")
        return self


class VerifierSettings(Settings):
    backend: Literal["statistics", "xvector", "pretrained"] = "statistics"
    compare: bool = False
    front_end: Model | None = None
    evaluation: CorpusSource | None = None
    training: Corpora = []
    layers: Annotated[list[Layer], Field(min_length=1, max_length=8)] = [3, 4]
    shrinkage: Annotated[float, Field(gt=0, le=1)] = 0.6
    utterances: Annotated[int, Field(ge=1, le=100_000)] = 500
    seconds: Annotated[float, Field(ge=0.1, le=40)] = 5.0
    enrolment_count: Count = 4
    xvector: XvectorSettings = XvectorSettings()

    @model_validator(mode="after")
    def _pretrained_needs_a_name(self) -> Self:
        if self.backend == "pretrained" and self.front_end is None:
            raise ValueError(
                "`backend: pretrained` needs `front_end` to name an x-vector checkpoint"
            )
        return self


class SemiInformedSettings(OrthogonalTraining):
    recipe: Literal["matching", "paper"] = "matching"
    steps: Count = 120
    most_steps: Steps | None = None  # twice the steps by default
    ctc_steps: Steps = 0
    batch: Size = 1
    layers: Layer = 4
    rate: PositiveFloat = 1.5e-4
    ctc_rate: PositiveFloat = 3e-5
    front_end_rate: PositiveFloat = 1e-4
    back_end_rate: PositiveFloat = 5e-3


class ValidationSettings(Settings):
    speakers: Count = 6
    utterances: Count = 18
    checks: Annotated[int, Field(ge=1, le=1000)] = 3


class AttackSettings(Shorthand):
    function: str
    threat: Literal["ignorant", "semi-informed", "ciphertext-only", "known-plaintext", "server"] = (
        "ciphertext-only"
    )
    schemes: Annotated[list[str], BeforeValidator(listed)] = ["orthogonal"]
    spares: Annotated[list[str], BeforeValidator(listed)] = []
    options: Options = {}


class SpeechSettings(OrthogonalSettings):
    recogniser: Model
    listener: Model | None = None
    language: str = "en"
    precision: Literal["auto", "float32", "bfloat16", "int8"] = "auto"
    evaluation: Annotated[Corpora, Field(min_length=1)]
    training: Corpora = []
    shards: Annotated[int, Field(ge=1, le=1000)] = 1
    transcribed_share: Annotated[float, Field(gt=0, le=1)] = 1.0
    attacks: dict[Name, AttackSettings | None] = {}
    schemes: dict[Name, SchemeSettings | None] = {}
    verifier: VerifierSettings | None = VerifierSettings()
    verifiers: dict[Name, Model | None] = {}
    semi_informed: SemiInformedSettings | None = SemiInformedSettings()
    validation: ValidationSettings = ValidationSettings()
    show_recordings: bool | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if "none" in self.schemes:
            raise ValueError("the scheme name 'none' is taken")
        if taken := TAKEN & set(self.attacks):
            raise ValueError(f"the attack name {min(taken)!r} is taken")
        if taken := {"statistics", "xvector", "pretrained", "fusion"} & set(self.verifiers):
            raise ValueError(f"the verifier name {min(taken)!r} is taken")
        if unknown := set(self.shared_key) - {*self.attacks, "semi-informed"}:
            raise ValueError(f"`shared_key` names {min(unknown)!r}, which is not among `attacks`")
        for name, attack in self.attacks.items():
            if attack and (
                unknown := {*attack.schemes, *attack.spares} - {*self.schemes, "orthogonal", "all"}
            ):
                raise ValueError(
                    f"attack {name!r} names {min(unknown)!r}, which is not among `schemes`"
                )
            if attack and attack.threat == "server" and attack.schemes != ["orthogonal"]:
                raise ValueError(f"attack {name!r}: only the orthogonal scheme has a server")
        return self
