"""The parts of the configuration schema that speech and templates share."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

MOST_SETTINGS = 200


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Name = Annotated[str, Field(pattern=r"^[\w][\w .+-]*$", max_length=80)]
Names = Annotated[list[str], BeforeValidator(listed)]
Options = dict[str, JsonValue]
KeyScope = Literal["sample", "subject", "system"]


class Settings(BaseModel):
    """Frozen settings that reject unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Shorthand(Settings):
    """Settings that may be written as the text of their first key alone."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        first = next(iter(cls.model_fields))
        if isinstance(value, str):
            return {first: value}
        if not isinstance(value, dict | cls):
            raise ValueError(f"write text, or a mapping such as {{{first}: ...}}")
        return value


class SchemeSettings(Shorthand):
    """An entry of `schemes`. With neither code nor folders, its name is a built-in scheme's."""

    scheme: str | None = None
    options: Options = {}
    sweep: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = {}
    key_scope: Annotated[list[KeyScope], BeforeValidator(listed)] = []
    evaluation_folder: Names = []  # one for each evaluation set, or one for all
    training_folder: Names = []
    redistributable: bool = False
    hides: Annotated[Names, Field(min_length=1)] | None = None
    keeps: Names | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        code = self.scheme or self.options or self.sweep or self.key_scope
        if code if self.evaluation_folder else self.training_folder:
            raise ValueError(
                "give either `scheme`, with its `options`, `sweep` and `key_scope`, or "
                "`evaluation_folder` and perhaps `training_folder`"
            )
        if both := set(self.hides or ()) & set(self.keeps or ()):
            raise ValueError(f"{min(both)!r} is in both `hides` and `keeps`")
        count = 1
        for name, values in self.sweep.items():
            count *= len(values)
            if count > MOST_SETTINGS:
                raise ValueError(f"the sweep has over {MOST_SETTINGS} settings")
            if any(value in values[:index] for index, value in enumerate(values)):
                raise ValueError(f"`sweep.{name}` lists a value twice")
        return self
