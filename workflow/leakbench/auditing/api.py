"""`leakbench.audit()`, and what it returns."""

import base64
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leakbench.auditing.arrays import Inputs
from leakbench.auditing.objects import reference
from leakbench.auditing.relay import conduct_apart
from leakbench.auditing.request import Request
from leakbench.auditing.saving import keep_private
from leakbench.engine.store import PRIVATE
from leakbench.errors import InputError
from leakbench.metrics.verdict import TITLES
from leakbench.report.results import Results
from leakbench.study.display import displayed, verdict_text
from leakbench.study.running import Launch

INPUTS = PRIVATE / ".inputs"
Location = str | os.PathLike[str]
Words = str | Sequence[str] | None


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    results: pd.DataFrame  # every measurement: the report's results.csv
    verdicts: dict[str, dict[str, Any]]  # by scheme: verdict, headline, flags, leak, utility...
    report: Path  # the page
    plot: bytes  # leak against utility, as PNG; empty if there is nothing to compare

    def __repr__(self) -> str:
        return verdict_text(self.verdicts, self.report, 100).plain

    def _repr_html_(self) -> str:
        parts = []
        for scheme, found in self.verdicts.items():
            flags = "".join(f"<li>{escape(flag)}</li>" for flag in found["flags"])
            parts.append(f"<h4>{escape(scheme)}: {TITLES[found['verdict']]}</h4>")
            parts.append(f"<p>{escape(found['headline'])}</p>")
            parts += [f"<details><summary>Flags</summary><ul>{flags}</ul></details>"] * bool(flags)
        if self.plot:
            source = f"data:image/png;base64,{base64.b64encode(self.plot).decode()}"
            about = "How much each scheme leaks, against how useful it stays"
            parts.append(f'<img src="{source}" alt="{about}" style="width:40em;max-width:100%">')
        parts.append(f"<p>The report is <code>{escape(str(self.report))}</code></p>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]


def _words(value: Words) -> list[str] | None:
    if isinstance(value, str):
        return [word.strip() for word in value.split(",") if word.strip()]
    return None if value is None else list(value)


def audit(
    data: Any,
    protected: Any = None,
    *,
    scheme: Any = (),
    settings: Mapping[str, Any] | None = None,
    subjects: Any = None,
    speakers: Any = None,
    transcripts: Any = None,
    sample_rate: int | None = None,
    hides: Words = None,
    keeps: Words = None,
    key_scope: Words = None,
    training: Any = None,
    training_protected: Any = None,
    verifier: Any = (),
    trust: bool = False,
    labels: Location | None = None,
    trials: Location | None = None,
    enrolment: Location | None = None,
    format: str | None = None,
    seed: int | None = None,
    config: Location | Mapping[str, Any] | None = None,
    name: str | None = None,
    directory: Location = ".",
    force: bool = False,
    show_recordings: bool = False,
    show_options: bool = False,
    profile: Location = "local",
    cores: int | None = None,
    progress: bool = True,
) -> Audit:
    """Attack a protected copy of the data, or a scheme, as `leakbench audit` does.

    `data` is a path, a DataFrame with a `subject` column, vectors with `subjects`, or waveforms
    with `speakers`, their `sample_rate` and perhaps `transcripts`. `training` takes the same, with
    arrays as a tuple: (vectors, subjects) or (waveforms, speakers, transcripts).

    `scheme` and `verifier` take a name, "FILE.py:Class", a class, an object, or a list of them.
    `settings` maps a setting to a value, or to a list of values to sweep.
    """
    if subjects is not None and speakers is not None:
        raise InputError("Give `subjects` or `speakers`, not both.")
    if training is None and training_protected is not None:
        raise InputError("`training_protected` needs its originals as `training`.")
    directory = Path(directory).expanduser()
    folder = directory.resolve() / INPUTS
    keep_private(folder.parent)
    folder.mkdir(exist_ok=True)
    inputs = Inputs(folder, sample_rate)

    def references(things: Any, method: str) -> list[str]:
        return [
            os.fspath(each) if isinstance(each, str | Path) else reference(each, method, folder)
            for each in _several(() if things is None else things)
        ]

    learnt = [] if training is None else [inputs.originals(training)]
    learnt += [] if training_protected is None else [inputs.protected(training_protected)]
    request = Request(
        inputs.originals(data, speakers if subjects is None else subjects, transcripts),
        None if protected is None else inputs.protected(protected),
        scheme=references(scheme, "protect"),
        settings={setting: _several(value) for setting, value in (settings or {}).items()},
        hides=_words(hides),
        keeps=_words(keeps),
        key_scope=_words(key_scope),
        training=learnt,
        verifier=references(verifier, "embed"),
        trust=trust,
        trials=os.fspath(trials) if trials else None,
        enrolment=os.fspath(enrolment) if enrolment else None,
        format=format,
        labels=os.fspath(labels) if labels else None,
        show_recordings=show_recordings,
        show_options=show_options,
        seed=seed,
        config=os.fspath(config) if isinstance(config, os.PathLike) else config,
        name=name,
        force=force,
    )
    launch = Launch(directory, os.fspath(profile), [f"--cores={cores}"] if cores else [])
    with displayed(progress) as display:
        outcome = conduct_apart(request, launch, display)
    plot = outcome.report.parent / "figures/leak-utility.png"
    results = Results([outcome.report.parent], guarded=True).table()
    return Audit(
        results, outcome.verdicts, outcome.report, plot.read_bytes() if plot.exists() else b""
    )
