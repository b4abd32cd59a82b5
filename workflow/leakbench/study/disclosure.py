"""What a report that may be passed on says of the configuration."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from leakbench.errors import InputError
from leakbench.study.config import Config
from leakbench.study.plugins import is_built_in
from leakbench.study.templates.settings import TemplateSettings

WITHHELD = "(withheld)"
_CODE_KEYS = ("scheme", "function", "use", "metrics")


def _is_users_code(entry: Mapping[str, Any]) -> bool:
    code = (entry.get(key) for key in ("scheme", "function", "use"))
    return any(isinstance(name, str) and ":" in name and not is_built_in(name) for name in code)


def _published(value: Any, options: bool, names: bool, key: str = "") -> Any:
    """A path is cut to its last part, and even that is shown only of what may be redistributed."""
    if isinstance(value, Mapping):
        names = names or value.get("redistributable") is True or bool(value.get("librispeech"))
        is_secret = not options and (_is_users_code(value) or ":" in key)
        return {
            name.rpartition(":")[2]: WITHHELD
            if is_secret and item and name in ("options", "sweep")
            else _published(item, options, names or name in ("options", "sweep"), name)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [_published(item, options, names, key) for item in value]
    if isinstance(value, str) and key != "description" and Path(value).is_absolute():
        name = Path(value).name
        is_code = ":" in name and key in _CODE_KEYS
        return name if names else name.rpartition(":")[2] if is_code else WITHHELD
    return value


def published_config(config: Config) -> dict[str, Any]:
    names = bool(config.speech and config.speech.show_recordings)
    return _published(config.model_dump(mode="json"), config.show_options, names)


def without_file_names(settings: TemplateSettings) -> TemplateSettings:
    """A data set is called after its file, unless that is private."""
    sources = [
        source
        if source.name or source.redistributable
        else source.model_copy(update={"name": "evaluation" + f"-{index + 1}" * bool(index)})
        for index, source in enumerate(settings.evaluation)
    ]
    if len({source.title for source in sources}) < len(sources):
        raise InputError("Two data sets of `templates.evaluation` need a `name` of their own.")
    return settings.model_copy(update={"evaluation": sources})


def named_paths(value: Any) -> Iterator[Path]:
    """Every file and folder that a dumped configuration names."""
    if isinstance(value, str) and Path(value).is_absolute():
        yield Path(value)
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from named_paths(item)
