"""Reading a configuration: one file, over the one that it extends, checked against the schema."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError, model_validator

from leakbench.errors import InputError
from leakbench.study.project import NAMED, config_file
from leakbench.study.settings import Settings
from leakbench.study.speech.settings import SpeechSettings
from leakbench.study.templates.settings import TemplateSettings

_PATH_KEYS = {"path", "ids", "trials", "enrolment", "evaluation_folder", "training_folder"}
# A corpus or a model is replaced whole: merging would carry over its revision or its licence.
_WHOLE_KEYS = {"evaluation", "recogniser", "listener", "front_end"}
_TEXT_KEYS = {"description", "options"}


class Config(Settings):
    name: str
    description: str = ""
    seed: int = 0
    paper_scale: bool = False
    speech: SpeechSettings | None = None
    templates: TemplateSettings | None = None

    @model_validator(mode="after")
    def _has_work(self) -> "Config":
        if self.speech is None and self.templates is None:
            raise ValueError("both `speech` and `templates` are switched off")
        return self


class _Loader(yaml.SafeLoader):
    """YAML keeps the last of two equal keys, which would drop a setting silently."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.MarkedYAMLError(
                    None, None, f"`{key.value}` is set twice", key.start_mark
                )
        return super().construct_mapping(node, deep)


def _read(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise InputError(f"{file}: no such configuration. Name a YAML file, or one of {NAMED}.")
    try:
        content = yaml.load(file.read_bytes(), _Loader) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{file} must hold `key: value` lines. See config/README.md.")
    return _anchored(content, file.parent)


def _anchored(value: Any, folder: Path, key: str = "") -> Any:
    """Make paths absolute, taking them from the folder of the file that states them."""
    if key in _TEXT_KEYS:
        return value
    if isinstance(value, Mapping):
        return {name: _anchored(item, folder, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_anchored(item, folder, key) for item in value]
    if isinstance(value, str):
        path = folder / Path(value).expanduser()
        is_model = key in ("model", "recogniser", "listener", "front_end") and path.is_dir()
        if key in _PATH_KEYS | {"evaluation", "training"} or is_model or ".py:" in value:
            return str(path.resolve())
    return value


def _merged(base: Mapping[str, Any], override: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in override.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = _merged(result[key], value) if both and key not in _WHOLE_KEYS else value
    return result


def _layers(file: Path, seen: tuple[Path, ...] = ()) -> dict[str, Any]:
    if file in seen:
        raise InputError(f"{file} extends itself. Remove one `extends`.")
    content = _read(file)
    parent = content.pop("extends", "demo")
    if parent is None:
        return content
    base = _layers(
        config_file(parent if parent in NAMED else file.parent / str(parent)), (*seen, file)
    )
    # What a study says about itself does not hold for one that changes it.
    return _merged(
        {k: v for k, v in base.items() if k not in ("description", "paper_scale", "name")}, content
    )


def _explain(error: Any) -> str:
    where = ".".join(str(part) for part in error["loc"])
    if error["type"] != "extra_forbidden":
        return f"  {where or 'the file'}: {error['msg'].removeprefix('Value error, ')}"
    models = [Settings]
    for model in models:
        models += model.__subclasses__()
    close = get_close_matches(str(error["loc"][-1]), {n for m in models for n in m.model_fields}, 1)
    hint = f"Did you mean `{close[0]}`, or another level?" if close else "See config/README.md."
    return f"  {where}: unknown key. {hint}"


def load_config(source: str | Path = "demo", overrides: Mapping[str, Any] | None = None) -> Config:
    """Load a named configuration or a file. Every fault is listed in one error."""
    file = config_file(source).resolve()
    content = {"name": file.stem} | _merged(_layers(file), _anchored(overrides or {}, Path.cwd()))
    content["name"] = re.sub(r"[^\w-]+", "-", str(content["name"]))
    if content["name"] in ("private", "downloads"):
        raise InputError(f"{file}: the name {content['name']!r} is reserved. Rename the file.")
    try:
        return Config.model_validate(content)
    except ValidationError as error:
        raise InputError("\n".join([f"{file}:", *map(_explain, error.errors())])) from None
