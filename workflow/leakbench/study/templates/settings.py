"""The `templates:` block of the configuration. docs/templates.md explains every key."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from leakbench.papers.stca.settings import PaperSettings
from leakbench.study.settings import Name, SchemeSettings, Shorthand, listed
from leakbench.study.templates.attack_settings import AttackSettings
from leakbench.templates.attacks.catalogue import resolve


class VectorSource(Shorthand):
    path: str
    labels: str | None = None  # a file of subjects, unless `path` or a file beside it has them
    name: Name | None = None  # of the data set in the results
    redistributable: bool = False

    @property
    def title(self) -> str:
        return self.name or Path(self.path).stem


class TemplateSettings(PaperSettings):
    evaluation: Annotated[list[VectorSource], BeforeValidator(listed), Field(max_length=20)] = []
    training: VectorSource | None = None
    schemes: dict[Name, SchemeSettings | None] = {}
    attacks: dict[Name, AttackSettings | None] = {}  # over the usual ones
    standardise: bool = True
    samples: Annotated[int, Field(ge=40, le=4000)] = 1000
    keys: Annotated[int, Field(ge=2, le=50)] = 5
    held: Annotated[int, Field(ge=2, le=16)] = 4
    pairs: Annotated[
        list[Annotated[int, Field(ge=4, le=10_000)]], Field(min_length=1, max_length=10)
    ] = [10, 100, 1000]

    @property
    def active_schemes(self) -> dict[str, SchemeSettings]:
        return {name: entry for name, entry in self.schemes.items() if entry}

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not self.active_schemes and (self.evaluation or self.training or not self.datasets):
            raise ValueError("there is nothing to judge. Name a scheme under `schemes`")
        if self.training and not self.evaluation:
            raise ValueError("`training` needs `evaluation`")
        titles = [*(source.title for source in self.evaluation), *self.datasets]
        if twice := [title for title in titles if titles.count(title) > 1]:
            raise ValueError(f"two data sets are called {twice[0]!r}. Give one a `name`")
        for name, attack in self.attacks.items():
            if attack:
                resolve(attack.use or name, attack.options)
        return self
