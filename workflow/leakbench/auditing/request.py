"""What an audit is asked to do, and the configuration that does it."""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from leakbench.corpora.vectors import holds_vectors
from leakbench.errors import InputError
from leakbench.schemes import built_in
from leakbench.study.config import anchored, merged
from leakbench.study.plugins import describe
from leakbench.study.running import inside
from leakbench.study.variants import SUPPLIED, find_scheme
from leakbench.study.yaml_file import read_yaml

_ONLY_FOR = {
    "speech": ("verifier", "trust", "trials", "enrolment", "format", "show_recordings"),
    "templates": ("labels",),
}
_RESERVED_SCHEMES = ("none", "all", "orthogonal")
_RESERVED_VERIFIERS = ("statistics", "xvector", "pretrained", "fusion")


@dataclass(frozen=True)
class Request:
    """The arguments of `leakbench audit`, as JSON values."""

    data: str
    protected: str | None = None
    scheme: Sequence[str] = ()
    settings: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    hides: Sequence[str] | None = None
    keeps: Sequence[str] | None = None
    key_scope: Sequence[str] | None = None
    training: Sequence[str] = ()  # the originals, and perhaps their protected copy
    verifier: Sequence[str] = ()
    trust: bool = False
    trials: str | None = None
    enrolment: str | None = None
    format: str | None = None
    labels: str | None = None
    show_recordings: bool = False
    show_options: bool = False
    seed: int | None = None
    config: str | Mapping[str, Any] | None = None
    name: str | None = None
    force: bool = False


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, {})}


def _distinct(wanted: str, taken: Collection[str]) -> str:
    stem = re.sub(r"[^\w .+-]+", "-", wanted).strip(" .+-")[:70] or "unnamed"
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)


def _title(reference: str) -> str:
    """Of a class, a folder, a file or a model on the hub."""
    path = Path(reference)
    if not path.exists():
        return re.split("[:/]", reference)[-1]
    path = path.resolve() if path.name in ("", "..") else path.absolute()
    if path.is_dir():
        return path.name
    return path.parent.name if path.stem.lower() in ("manifest", "wav", "model") else path.stem


def _check(request: Request, kind: str) -> None:
    for path in filter(None, (request.data, request.protected, *request.training)):
        if not Path(path).exists():
            raise InputError(f"{path}: no such file or folder. Check the path.")
    other, held = ("templates", "speech") if kind == "speech" else ("speech", "vectors")
    if unfit := [name for name in _ONLY_FOR[other] if getattr(request, name)]:
        option = unfit[0].replace("_", "-")
        raise InputError(f"--{option} is not for {held}, which {request.data} holds. Leave it out.")
    if len(request.training) > 1 + bool(request.protected):
        raise InputError(
            "--training takes the originals and, only if PROTECTED is given, their protected copy. "
            "Put DATA and PROTECTED before it."
        )
    if request.training and holds_vectors(request.training[0]) != (kind == "templates"):
        raise InputError(f"{request.training[0]} must hold {held}, as {request.data} does.")
    if request.key_scope and request.protected and not request.scheme:
        raise InputError("--key-scope needs a --scheme, since PROTECTED has had its keys.")


def _further(request: Request, kind: str, origin: Path) -> dict[str, Any]:
    """The keys of --config. One file may serve audits of both kinds."""
    if isinstance(request.config, str):
        file = origin / request.config
        if not file.is_file():
            raise InputError(f"{request.config}: no such file. --config takes a YAML file.")
        content = anchored(read_yaml(file), file.parent)
    else:
        content = anchored(request.config or {}, origin)
    if content.pop("extends", None):
        raise InputError(
            "An audit extends no other study. Remove `extends` from --config, or run that file "
            "with `leakbench run --config`."
        )
    half = content[kind] = content.get(kind) or {}
    if not isinstance(half, dict) or not all(
        isinstance(half.get(key, {}), dict) for key in ("schemes", "verifiers")
    ):
        raise InputError(f"--config: write `key: value` pairs under `{kind}` and its `schemes`.")
    return content | dict.fromkeys(_ONLY_FOR.keys() - {kind})


def _coded(request: Request, schemes: Sequence[str], kind: str, origin: Path) -> dict[str, Any]:
    """The entries of the schemes that are code, each with those settings that it has."""
    entries: dict[str, Any] = {}
    offered, used = set[str](), set[str]()
    for scheme in dict.fromkeys(anchored(list(schemes), origin)):
        if scheme.endswith(".py"):
            raise InputError(f"Name the scheme's class too, as {scheme}:Class.")
        found = describe(find_scheme(scheme, kind))
        offered |= (known := set(found["settings"]) - set(SUPPLIED))
        own = {name: v for name, v in request.settings.items() if name in known or found["open"]}
        used |= own.keys()
        name = scheme.rpartition(":")[2]
        missing = [setting for setting in found["required"] if setting in known - own.keys()]
        if missing and not request.config and used == request.settings.keys():
            raise InputError(f"{name} needs a setting. Add --set {missing[0]}=VALUE.")
        if ":" in scheme:
            name = _distinct(name, [*entries, *schemes, *_RESERVED_SCHEMES])
        entries[name] = _given(
            scheme=scheme if ":" in scheme else None,
            options={setting: values[0] for setting, values in own.items() if len(values) == 1},
            sweep={setting: list(values) for setting, values in own.items() if len(values) != 1},
            key_scope=request.key_scope,
        )
    if unused := [name for name in request.settings if name not in used]:
        close = get_close_matches(unused[0], offered, 1)
        hint = (
            f"Did you mean `{close[0]}`?" if close else f"There are: {', '.join(sorted(offered))}."
        )
        raise InputError(
            f"No scheme of this audit has a setting `{unused[0]}`. "
            + (hint if offered else "Only a --scheme whose constructor takes arguments has any.")
        )
    return entries


def configuration(request: Request, directory: Path) -> dict[str, Any]:
    """With absolute paths. The request's count from the current directory."""
    origin, kind = Path.cwd(), "templates" if holds_vectors(request.data) else "speech"
    _check(request, kind)
    further, schemes = _further(request, kind, origin), request.scheme
    if not (schemes or request.protected or further[kind].get("schemes")):
        if kind == "templates":
            raise InputError(
                f"Name the templates of {request.data} after it, or a --scheme: "
                f"{', '.join(built_in(kind))} or FILE.py:Class."
            )
        warnings.warn("With no PROTECTED and no --scheme, the scheme is orthogonal.", stacklevel=1)
        schemes = ["orthogonal"]
    with inside(directory):  # where what is learnt of a plug-in is remembered
        entries = _coded(request, schemes, kind, origin)
    if request.protected:
        name = _distinct(_title(request.protected), [*entries, *_RESERVED_SCHEMES])
        copy = _given(training_folder=list(request.training[1:]) or None)
        entries = {name: {"evaluation_folder": [request.protected], **copy}} | entries
    verifiers: dict[str, Any] = {}
    for model in dict.fromkeys(request.verifier):
        name = _distinct(_title(model), [*verifiers, *_RESERVED_VERIFIERS])
        verifiers[name] = {"model": model, "trusted": request.trust}
    evaluation = _given(
        path=request.data,
        name="evaluation" if kind == "templates" else None,  # or else the file's would show
        labels=request.labels,
        trials=request.trials,
        enrolment=request.enrolment,
        format=request.format,
    )
    half = _given(
        evaluation=evaluation,
        training={"path": request.training[0]} if request.training else None,
        verifiers=verifiers,
        show_recordings=request.show_recordings or None,
    )
    own = _given(name=request.name, seed=request.seed, show_options=request.show_options or None)
    content = merged(further, anchored(own | {kind: half | {"schemes": entries}}, origin))
    if claims := _given(hides=request.hides, keeps=request.keeps):
        for name, entry in content[kind]["schemes"].items():
            whole = {"scheme": entry} if isinstance(entry, str) else entry
            content[kind]["schemes"][name] = whole | claims if isinstance(whole, dict) else whole
    return content
