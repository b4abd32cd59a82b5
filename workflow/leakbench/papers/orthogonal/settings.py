"""The keys under `speech:` that belong to the paper's scheme and experiments."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from leakbench.study.settings import Settings

KeyCount = Annotated[int, Field(ge=1, le=1024)]
KeyCounts = Annotated[list[KeyCount], Field(max_length=100)]
Decibels = Annotated[list[Annotated[float, Field(ge=-100, le=200)]], Field(max_length=100)]
PAPER_N_KEYS = [1, 3, 5, 7, 9]


class SweepSettings(Settings):
    utterances: PositiveInt = 20
    base_n_keys: KeyCount = 9
    n_keys: KeyCounts = [1, 9, 16, 32, 64]
    seconds: list[Annotated[float, Field(ge=0.05, le=3600)]] = [0.5, 1, 2, 4]
    noise_snr_db: Decibels = [60, 40, 30, 20, 10, 0]
    plain_noise_snr_db: Decibels = [30, 10, 0]


class OrthogonalTraining(Settings):
    align: bool = True
    unaligned: bool = False
    start_steps: Annotated[int, Field(ge=0, le=10_000_000)] = 0
    start_n_keys: Annotated[KeyCounts, Field(min_length=1)] = PAPER_N_KEYS
    seeds: Annotated[int, Field(ge=1, le=20)] = 1
    seeds_n_keys: KeyCount = 3
    never_repeating: bool = False


class OrthogonalSettings(Settings):
    n_keys: KeyCounts | None = None  # the paper's, unless the study names other schemes
    equivalence_utterances: NonNegativeInt = 10
    shared_key: list[str] = []
    sweep: SweepSettings | None = None

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        if len(set(self.n_keys or ())) < len(self.n_keys or ()):
            raise ValueError("`n_keys` lists a value twice")
        return self
