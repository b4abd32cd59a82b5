"""Checking the code that a configuration names, and handing it to jobs."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from leakbench import plugins
from leakbench.engine.code_digest import code_digest
from leakbench.engine.content import file_hashes, remembered
from leakbench.engine.job import Job
from leakbench.engine.store import users_files
from leakbench.errors import InputError

_METHODS = ("keygen", "protect", "restore", "compare", "fit", "recover", "reconstruct", "embed")


def is_built_in(reference: str) -> bool:
    return reference.startswith("leakbench.") and ".py:" not in reference


def _inspect(reference: str) -> dict[str, Any]:
    try:
        loaded = plugins.load(reference)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot load {reference}. {plugins.explain(error)}") from None
    arguments = (
        list(inspect.signature(loaded).parameters.values()) if inspect.isclass(loaded) else []
    )
    named = [a for a in arguments if a.kind not in (a.VAR_KEYWORD, a.VAR_POSITIONAL)]
    name, text = reference.rpartition(":")[2], (loaded.__doc__ or "").strip()
    return {
        "settings": [a.name for a in named],
        "required": [a.name for a in named if a.default is a.empty],
        "defaults": {a.name: a.default for a in named if isinstance(a.default, int | float)},
        "open": any(a.kind is a.VAR_KEYWORD for a in arguments),
        "methods": [method for method in _METHODS if hasattr(loaded, method)],
        "about": "" if text.startswith(f"{name}(") else text.partition("\n")[0],
    }


def describe(reference: str) -> dict[str, Any]:
    """Its settings and methods. Finding them runs its file, so the answer is remembered."""
    key = [reference, code_digest(reference, wording=True), code_digest(f"{__name__}:")]
    return remembered(key, lambda: _inspect(reference))


def check_options(reference: str, options: Sequence[str], supplied: Sequence[str] = ()) -> None:
    """Refuse options that the class lacks or misses. The study itself passes those `supplied`."""
    found, name = describe(reference), reference.rpartition(":")[2]
    known = [setting for setting in found["settings"] if setting not in supplied]
    for option in options:
        if option not in known and not found["open"]:
            close = get_close_matches(option, known, 1)
            hint = (
                f"Did you mean `{close[0]}`?" if close else f"It has: {', '.join(known) or 'none'}."
            )
            raise InputError(f"{name} has no setting `{option}`. {hint}")
    if missing := [s for s in found["required"] if s not in (*options, *supplied)]:
        raise InputError(f"{name} needs the setting `{missing[0]}`. Give it under `options`.")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in [*value, *value.values()] if isinstance(value, Mapping) else value:
            yield from _texts(item)


def _by_content(value: Any) -> Any:
    """Options, with the hash of each file or folder that they name in place of its path."""
    if isinstance(value, Mapping):
        return {name: _by_content(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_by_content, value))
    try:
        path = Path(value).expanduser().resolve()
        if path.is_file():
            return [path.name, file_hashes([path])[path]]
        changing = [Path(name).resolve() for name in ("reports", "logs")]
        is_steady = not any(folder.is_relative_to(path) for folder in changing)
        if is_steady and (hashes := file_hashes(filter(Path.is_file, users_files(path)))):
            return [path.name, {str(f.relative_to(path)): hashes[f] for f in hashes}]
    except (TypeError, ValueError, RuntimeError, OSError):  # most options are no paths
        pass
    return value


def with_plugin(
    job: Job,
    argument: str,
    reference: str,
    options: Mapping[str, Any] | None = None,
    options_argument: str = "options",
) -> Job:
    """Pass a plug-in and its options. The digest follows their content, not where they lie.

    A user's options keep the job's files private. Text among them may be a key or name private
    data, and so keeps the job's audio out of the report too.
    """
    arguments: dict[str, Any] = {argument: reference}
    arguments |= {} if options is None else {options_argument: options}
    is_own = not is_built_in(reference)
    named = [reference.rpartition("/")[2], _by_content(options) if is_own else options]
    is_secret = is_own and any(_texts(list((options or {}).values())))
    return replace(
        job,
        content=[job.content, argument, named],
        locations={**job.locations, **arguments},
        code=[*job.code, reference],
        has_options=job.has_options or (is_own and bool(options)),
        restricted=job.restricted or is_secret or plugins.OBJECT_SUFFIX + ":" in reference,
    )
