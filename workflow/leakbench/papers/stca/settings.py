"""The keys `gaussian`, `mnist` and `speakers` of `templates:`. docs/stca.md explains them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from leakbench.study.settings import Name, Settings
from leakbench.study.templates.attack_settings import AttackSettings
from leakbench.templates.attacks.catalogue import NEEDS, resolve
from leakbench.templates.limits import LONGEST

Experiment = Literal[
    "single", "curves", "matrices", "reenrolment", "links", "defence", "decoys", "decoy-pairs"
]
Count = Annotated[int, Field(ge=4, le=10_000)]
Size = Annotated[int, Field(ge=1, le=LONGEST)]
Level = Annotated[int, Field(ge=0, le=LONGEST)] | Literal["all"]  # "all" fills every empty position
Share = Annotated[float, Field(gt=0, le=100)]
FEW, SOME = Field(max_length=50), Field(min_length=1, max_length=50)


class PaperAttack(AttackSettings):
    experiments: tuple[Experiment, ...] = ("single",)  # type: ignore[assignment]


class CurveSettings(Settings):
    sparsities: Annotated[tuple[Size, ...], FEW] = (15, 150, 350)
    ambiguization: Annotated[tuple[Size, ...], SOME] = (25, 100)
    probe_factors: Annotated[tuple[Share, ...], SOME] = (1, 2, 4)  # S_y / S_x


class ReenrolmentSettings(Settings):
    counts: Annotated[tuple[Annotated[int, Field(ge=2, le=64)], ...], FEW] = (2, 4)
    ambiguization: Annotated[tuple[Level, ...], FEW] = (100, "all")


class DatasetSettings(Settings):
    samples: Count = 500
    sweep_samples: Annotated[Count, Field(le=4000)] = 200
    length: Size | None = None  # m; the data's dimension by default
    projection: Literal["orthonormal", "iid"] = "orthonormal"
    sparsity: Size = 50
    ambiguization: Annotated[tuple[Level, ...], SOME] = (0, 25, 100, 300, "all")
    probe_noise: Share = 0.25  # these two are variances, as shares of the data's
    source_noise: Share = 0.1
    curves: CurveSettings = CurveSettings()
    reenrolment: ReenrolmentSettings = ReenrolmentSettings()
    defence_ambiguization: Annotated[tuple[Size, ...], FEW] = (100, 300)
    attacks: dict[Name, PaperAttack | None] = {
        "pseudo-inverse": PaperAttack(experiments=("single", "curves", "matrices")),
        "ridge": PaperAttack(experiments=("single", "matrices")),
    }

    @property
    def active_attacks(self) -> dict[str, PaperAttack]:
        return {name: attack for name, attack in self.attacks.items() if attack}

    @model_validator(mode="after")
    def _attacks_exist(self) -> Self:
        if not any("single" in attack.experiments for attack in self.active_attacks.values()):
            raise ValueError("Name at least one attack that takes part in the experiment single")
        for name, attack in self.active_attacks.items():
            resolve(attack.use or name, attack.options)
            if (attack.use or name) in ("as-is", "known-pairs", *NEEDS):
                raise ValueError(f"{name} is an attack for `templates.attacks` only")
        return self


class GaussianSettings(DatasetSettings):
    dimension: Size = 529
    background: Annotated[int, Field(ge=100, le=1_000_000)] = 2000

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.dimension * self.background > 250_000_000:
            raise ValueError("`background` times `dimension` may be 250,000,000 at most")
        return self


class MnistSettings(DatasetSettings):
    source: Literal["mnist", "mlxtend"] = "mnist"
    judge_steps: Annotated[int, Field(ge=1, le=1_000_000)] = 1500


class SpeakerSettings(DatasetSettings):
    length: Size = 512


class PaperSettings(Settings):
    gaussian: GaussianSettings | None = None
    mnist: MnistSettings | None = None
    speakers: SpeakerSettings | None = None

    @property
    def datasets(self) -> dict[str, DatasetSettings]:
        return {name: own for name in PaperSettings.model_fields if (own := getattr(self, name))}
