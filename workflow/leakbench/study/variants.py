"""A scheme at each of its settings, and what each half of a study adds to the plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from leakbench.engine.job import Job
from leakbench.errors import InputError
from leakbench.schemes import built_in
from leakbench.study.plugins import check_options, describe, is_built_in, with_plugin
from leakbench.study.results import COLUMNS
from leakbench.study.settings import SchemeSettings

SUPPLIED = ("client",)  # what a speech study offers to a scheme's constructor


@dataclass(frozen=True)
class Part:
    """The jobs whose output the report reads, and what the report is told about them."""

    results: Sequence[Job] = ()
    schemes: Mapping[str, Any] = field(default_factory=dict)  # name: Variant.record
    data: Mapping[str, Any] = field(default_factory=dict)  # data set: hash, about
    models: Mapping[str, str] = field(default_factory=dict)  # name: revision
    read: Sequence[str] = ()  # for the terminal, so it may hold private names
    papers: Sequence[str] = ()
    embeddings: Job | None = None  # the speakers', for the template half
    hours: float = 0  # of audio in its largest evaluation set


@dataclass(frozen=True, eq=False)
class Variant:
    name: str
    kind: str
    entry: SchemeSettings
    reference: str | None  # None for data that were protected elsewhere
    options: Mapping[str, Any]
    shown: Mapping[str, Any]  # the swept settings, as the report may print them

    @property
    def setting(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.shown.items())

    @property
    def title(self) -> str:
        return "-".join(filter(None, (self.name, self.setting)))

    @property
    def label(self) -> dict[str, Any]:
        """The columns that its results share."""
        own = {name + "_" * (name in COLUMNS): value for name, value in self.shown.items()}
        return own | {"kind": self.kind, "scheme": self.name, "setting": self.setting}

    def has(self, method: str) -> bool:
        return bool(self.reference) and method in describe(str(self.reference))["methods"]

    @property
    def hides(self) -> list[str]:
        usual = "speaker" if self.kind == "speech" else "subject"
        hidden = self.entry.hides or [usual]
        return [usual if name in ("speaker", "subject") else name for name in hidden]

    @property
    def keeps(self) -> list[str]:
        """What is hidden from an attacker can be of use only through `restore`."""
        if self.entry.keeps is not None:
            return self.entry.keeps
        if self.kind == "templates":
            return ["verification"]
        return ["words"] * ("words" not in self.hides or self.has("restore"))

    @property
    def record(self) -> dict[str, Any]:
        about = describe(self.reference)["about"] if self.reference else "Protected elsewhere."
        return {"kind": self.kind, "about": about, "hides": self.hides, "keeps": self.keeps}

    def attach(self, job: Job) -> Job:
        """Give the job the arguments `scheme` and `options`, if the scheme is code."""
        return with_plugin(job, "scheme", self.reference, self.options) if self.reference else job


def find_scheme(scheme: str, kind: str) -> str:
    """The reference of a built-in scheme's name, or of a user's class."""
    if ":" not in scheme and scheme not in built_in(kind):
        raise InputError(
            f"There is no scheme {scheme!r} for {kind}. Choose from {', '.join(built_in(kind))}, "
            "or name your own as file.py:Class."
        )
    reference = built_in(kind).get(scheme, scheme)
    if "protect" not in describe(reference)["methods"]:
        raise InputError(f"{scheme} is no scheme: it has no method `protect`.")
    return reference


def variants(name: str, entry: SchemeSettings, kind: str, show_options: bool) -> list[Variant]:
    """One for each combination of the swept values. A user's swept text is numbered, not shown."""
    if entry.evaluation_folder:
        return [Variant(name, kind, entry, None, {}, {})]
    reference = find_scheme(entry.scheme or name, kind)
    check_options(reference, [*entry.options, *entry.sweep], SUPPLIED * (kind == "speech"))

    def shown(setting: str, value: Any) -> Any:
        if isinstance(value, int | float):
            return value
        is_public = show_options or is_built_in(reference)
        return str(value) if is_public else f"#{entry.sweep[setting].index(value) + 1}"

    chosen = (dict(zip(entry.sweep, v, strict=True)) for v in product(*entry.sweep.values()))
    return [
        Variant(
            name,
            kind,
            entry,
            reference,
            entry.options | swept,
            {k: shown(k, v) for k, v in swept.items()},
        )
        for swept in chosen
    ]
