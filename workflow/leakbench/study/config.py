"""Reading a configuration: one file, over the one that it extends, checked against the schema."""

import os
import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import BaseModel, Field, ValidationError, model_validator

from leakbench.errors import InputError
from leakbench.project import NAMED, config_file
from leakbench.study.settings import Names, Settings
from leakbench.study.speech.settings import SpeechSettings
from leakbench.study.templates.settings import TemplateSettings
from leakbench.study.yaml_file import read_yaml

FOLDER_KEYS = {"evaluation_folder", "training_folder"}
PATH_KEYS = {"path", "ids", "trials", "enrolment", "labels", "evaluation", "training", *FOLDER_KEYS}
_MODEL_KEYS = {"model", "recogniser", "listener", "front_end", "verifiers"}
# A corpus or a model is replaced whole: merging would carry over its revision, trust or consent.
_WHOLE_KEYS = {"evaluation", "training", "recogniser", "listener", "front_end"}
# What a study says about itself does not hold for one that changes it.
_NOT_INHERITED = ("name", "description", "paper_scale", "show_options", "positive_control")


class Config(Settings):
    name: Annotated[str, Field(max_length=80)]
    description: str = ""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    paper_scale: bool = False
    show_options: bool = False
    positive_control: bool = True
    metrics: Names = []
    speech: SpeechSettings | None = None
    templates: TemplateSettings | None = None

    @model_validator(mode="after")
    def _has_work(self) -> "Config":
        if self.speech is None and self.templates is None:
            raise ValueError("it has neither `speech` nor `templates`")
        return self


def anchored(value: Any, folder: Path, keys: tuple[str, ...] = ("",)) -> Any:
    """Make paths absolute, taking them from the folder of the file that states them."""
    if isinstance(value, Mapping):
        return {name: anchored(item, folder, (*keys, name)) for name, item in value.items()}
    if isinstance(value, list):
        return [anchored(item, folder, keys) for item in value]
    if not isinstance(value, str) or keys[-1] == "description" or "\0" in value:
        return value
    path = folder / os.path.expanduser(value)  # noqa: PTH111, since it keeps an unknown user's name
    if {"options", "sweep"} & set(keys):  # a plain word may name a folder by chance
        is_path = bool(re.search(r"[/.]\w", value)) and os.path.exists(path)  # noqa: PTH110
    else:
        is_model = bool(_MODEL_KEYS & set(keys[-2:])) and keys[-1] != "revision"
        is_path = keys[-1] in PATH_KEYS or ".py:" in value or (is_model and os.path.exists(path))  # noqa: PTH110
    return os.path.realpath(path) if is_path and value else value


def _names_audio(value: Any) -> bool:
    return isinstance(value, Mapping) and any(
        key in PATH_KEYS or _names_audio(item) for key, item in value.items()
    )


def merged(base: Mapping[str, Any], override: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    if FOLDER_KEYS & set(override):  # consent was for other audio
        result.pop("redistributable", None)
    if result.get("show_recordings") is True and _names_audio(override):
        del result["show_recordings"]
    if any(
        override.get(key, base[key]) != base[key]
        for key in ("scheme", "function", "use", "model")
        if key in base
    ):
        result = {
            k: v for k, v in result.items() if k not in ("options", "sweep", "revision", "trusted")
        }
    for key, value in override.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both and key not in _WHOLE_KEYS else value
    return result


def _names_data(content: Mapping[str, Any]) -> bool:
    halves = (content.get(half) for half in ("speech", "templates"))
    return any(isinstance(half, Mapping) and "evaluation" in half for half in halves)


def _layers(file: Path, seen: tuple[Path, ...] = ()) -> dict[str, Any]:
    if file in seen:
        raise InputError(f"{file} extends itself. Remove one `extends`.")
    if not file.is_file():
        raise InputError(f"{file}: no such configuration. Name a YAML file, or one of {NAMED}.")
    content = anchored(read_yaml(file), file.parent)
    parent = content.pop("extends", None if _names_data(content) else "demo")
    if parent is None:
        return content
    place = parent if parent in NAMED else file.parent / os.path.expanduser(str(parent))  # noqa: PTH111
    base = _layers(config_file(place).resolve(), (*seen, file))
    return merged({k: v for k, v in base.items() if k not in _NOT_INHERITED}, content)


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models(argument)


def _explain(error: Any) -> str:
    where = ".".join(str(part) for part in error["loc"])
    if error["type"] == "model_type":
        return f"  {where}: write `key: value` pairs here, not {error['input']!r:.40}."
    if error["type"] != "extra_forbidden":
        return f"  {where or 'the file'}: {error['msg'].removeprefix('Value error, ')}"
    model: type[BaseModel] = Config
    for part in error["loc"][:-1]:
        if part in model.model_fields:
            model = next(_models(model.model_fields[part].annotation), model)
    close = get_close_matches(str(error["loc"][-1]), model.model_fields, 1)
    hint = f"Did you mean `{close[0]}`?" if close else f"Here go: {', '.join(model.model_fields)}."
    return f"  {where}: unknown key. {hint}"


def load_config(source: str | Path = "demo", overrides: Mapping[str, Any] | None = None) -> Config:
    """Load a named configuration or a file. Every fault is listed in one error."""
    file = config_file(source).resolve()
    content = {"name": file.stem} | merged(_layers(file), anchored(overrides or {}, Path.cwd()))
    return validated(content, file)


def validated(content: dict[str, Any], file: str | Path) -> Config:
    """Lay the content over the defaults, and check it. Messages begin with `file`."""
    if isinstance(content.get("speech"), Mapping):
        content = merged(read_yaml(config_file("demo").with_name("defaults.yaml")), content)
    name = content["name"] = re.sub(r"[^\w-]+", "-", str(content["name"] or "")).strip("-")
    if name.lower() in ("", "private", "downloads"):
        raise InputError(f"{file}: a study cannot be called {name!r}. Give it another `name:`.")
    try:
        return Config.model_validate(content)
    except ValidationError as error:
        raise InputError("\n".join([f"{file}:", *map(_explain, error.errors())])) from None
