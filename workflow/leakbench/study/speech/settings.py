"""The `speech:` part of a configuration. config/README.md explains each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from leakbench.study.settings import Settings

KeyCount = Annotated[int, Field(ge=1, le=1024)]
Name = Annotated[str, Field(pattern=r"^[\w][\w .+-]*$")]


class Model(Settings):
    model: str
    revision: str | None = None
    trusted: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value


class CorpusSource(Settings):
    path: str | None = None
    format: str = "auto"
    trials: str | None = None
    enrolment: str | None = None
    redistributable: bool = False
    librispeech: str | None = None
    ids: str | None = None
    voxceleb: Literal["dev", "test"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.path, self.librispeech, self.voxceleb].count(None) != 2:
            raise ValueError("give exactly one of `path`, `librispeech` and `voxceleb`")
        if self.ids and not self.librispeech:
            raise ValueError("`ids` goes with `librispeech` only")
        if not self.path and (self.trials or self.enrolment or self.format != "auto"):
            raise ValueError("`format`, `trials` and `enrolment` go with `path` only")
        return self


class WithCorpora(Settings):
    @model_validator(mode="before")
    @classmethod
    def _listed_training(cls, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("training"), str | dict):
            return value | {"training": [value["training"]]}
        return value


class XvectorSettings(Settings):
    layer: NonNegativeInt = 3
    channels: Annotated[list[PositiveInt], Field(min_length=1, max_length=5)] = [512, 512]
    kernels: list[Literal[1, 3, 5]] = [1, 1]
    size: PositiveInt = 512
    steps: PositiveInt = 120
    batch: Annotated[int, Field(ge=2)] = 32
    seconds: Annotated[float, Field(ge=0.7)] = 2.0
    rate: PositiveFloat = 1e-3
    front_end_rate: NonNegativeFloat = 0.0

    @model_validator(mode="after")
    def _one_kernel_a_layer(self) -> Self:
        if len(self.channels) != len(self.kernels):
            raise ValueError("`channels` and `kernels` must have the same length")
        return self


class VerifierSettings(WithCorpora):
    backend: Literal["statistics", "xvector", "pretrained"] = "statistics"
    compare: bool = False
    front_end: Model | None = None
    evaluation: CorpusSource | None = None
    training: list[CorpusSource] | None = None
    layers: Annotated[list[NonNegativeInt], Field(min_length=1)] = [3, 4]
    shrinkage: Annotated[float, Field(gt=0, le=1)] = 0.6
    utterances: PositiveInt = 500
    seconds: Annotated[float, Field(ge=0.1, le=40)] = 5.0
    enrolment_count: PositiveInt = 4
    xvector: XvectorSettings = XvectorSettings()

    @model_validator(mode="after")
    def _pretrained_needs_a_name(self) -> Self:
        if self.backend == "pretrained" and self.front_end is None:
            raise ValueError(
                "`backend: pretrained` needs `front_end` to name an x-vector checkpoint"
            )
        return self


class SemiInformedSettings(Settings):
    recipe: Literal["matching", "paper"] = "matching"
    align: bool = True
    start_steps: NonNegativeInt = 0
    steps: PositiveInt = 120
    ctc_steps: NonNegativeInt = 0
    batch: PositiveInt = 1
    layers: NonNegativeInt = 4
    rate: PositiveFloat = 1.5e-4
    ctc_rate: PositiveFloat = 3e-5
    front_end_rate: PositiveFloat = 1e-4
    back_end_rate: PositiveFloat = 5e-3
    seeds: PositiveInt = 1
    seeds_n_keys: KeyCount = 3
    never_repeating: bool = False


class ValidationSettings(Settings):
    speakers: PositiveInt = 6
    utterances: PositiveInt = 18
    checks: PositiveInt = 3


class AttackSettings(Settings):
    function: str
    threat: Literal["ignorant", "ciphertext-only", "known-plaintext", "server"] = "ciphertext-only"
    schemes: list[str] = ["orthogonal"]

    @model_validator(mode="before")
    @classmethod
    def _from_function(cls, value: Any) -> Any:
        return {"function": value} if isinstance(value, str) else value


class SchemeSettings(Settings):
    scheme: str | None = None
    options: dict[str, Any] = {}
    evaluation_folder: str | None = None
    training_folder: str | None = None
    redistributable: bool = False
    hides: list[Literal["words", "speaker"]] = ["speaker"]

    @model_validator(mode="before")
    @classmethod
    def _from_reference(cls, value: Any) -> Any:
        return {"scheme": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _code_or_folders(self) -> Self:
        if (self.scheme is None) == (self.evaluation_folder is None) or (
            self.scheme and self.training_folder
        ):
            raise ValueError(
                "give either `scheme`, or `evaluation_folder` and perhaps `training_folder`"
            )
        return self


class SweepSettings(Settings):
    utterances: PositiveInt = 20
    base_n_keys: KeyCount = 9
    n_keys: list[KeyCount] = [1, 9, 16, 32, 64]
    seconds: list[Annotated[float, Field(ge=0.05)]] = [0.5, 1, 2, 4]
    noise_snr_db: list[float] = [60, 40, 30, 20, 10, 0]
    plain_noise_snr_db: list[float] = [30, 10, 0]


class SpeechSettings(WithCorpora):
    recogniser: Model
    listener: Model | None = None
    precision: Literal["auto", "float32", "bfloat16", "int8"] = "auto"
    evaluation: CorpusSource
    training: list[CorpusSource] = []
    n_keys: list[KeyCount] = [1, 3, 5, 7, 9]
    shards: Annotated[int, Field(ge=1, le=1000)] = 1
    transcribed_share: Annotated[float, Field(gt=0, le=1)] = 1.0
    equivalence_utterances: NonNegativeInt = 10
    attacks: dict[Name, AttackSettings | None] = {}
    shared_key: list[str] = []
    schemes: dict[Name, SchemeSettings | None] = {}
    verifier: VerifierSettings | None = VerifierSettings()
    semi_informed: SemiInformedSettings | None = SemiInformedSettings()
    validation: ValidationSettings = ValidationSettings()
    sweep: SweepSettings | None = None
    show_recordings: bool | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.n_keys)) < len(self.n_keys):
            raise ValueError("`n_keys` lists a value twice")
        if taken := {"orthogonal", "none"} & set(self.schemes):
            raise ValueError(f"the scheme name {min(taken)!r} is taken")
        if taken := {"plain", "correct-key", "wrong-key", "semi-informed"} & set(self.attacks):
            raise ValueError(f"the attack name {min(taken)!r} is taken")
        if unknown := set(self.shared_key) - {*self.attacks, "semi-informed"}:
            raise ValueError(f"`shared_key` names {min(unknown)!r}, which is not among `attacks`")
        for name, attack in self.attacks.items():
            if attack and (unknown := set(attack.schemes) - {*self.schemes, "orthogonal", "all"}):
                raise ValueError(
                    f"attack {name!r} names {min(unknown)!r}, which is not among `schemes`"
                )
            if attack and attack.threat == "server" and attack.schemes != ["orthogonal"]:
                raise ValueError(f"attack {name!r}: only the orthogonal scheme has a server")
        return self
