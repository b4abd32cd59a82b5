"""What a report is made of. Every string is plain text: the writers escape it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib.figure
import pandas as pd

from leakbench.metrics.verdict_flags import Flag


@dataclass(frozen=True)
class Table:
    """Written to tables/<name>.csv, .md and .tex, without the frame's index.

    The first column labels the rows. Floats get three significant digits, and missing cells
    a dash. A heading written "Group: column" shares "Group" with its neighbours. Cells from
    `numbers.interval` become three numeric columns in the CSV file.
    """

    name: str
    title: str
    frame: pd.DataFrame
    note: str = ""


@dataclass(frozen=True)
class Figure:
    """Written to figures/<name>.pdf and .png. `alt` says what it shows to one who cannot see it."""

    name: str
    title: str
    figure: matplotlib.figure.Figure
    note: str = ""
    alt: str = ""


@dataclass(frozen=True)
class Clip:
    label: str
    file: Path
    transcript: str = ""


@dataclass(frozen=True)
class Listening:
    """Versions of one utterance. Only the HTML page holds them."""

    title: str
    clips: Sequence[Clip]
    note: str = ""


@dataclass(frozen=True)
class Section:
    """`metrics` go to metrics.json; the parts named in `summary` also go to summary.md.

    `findings`, each written "Topic: sentence", and `flags` join the verdict on the scheme named.
    """

    title: str
    intro: str = ""
    parts: Sequence[Table | Figure | Listening] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)
    summary: Sequence[str] = ()
    findings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    flags: Mapping[str, Sequence[Flag]] = field(default_factory=dict)


def section(
    title: str, intro: str, *parts: Table | Figure | Listening | None, **more: Any
) -> Section | None:
    """The section of those parts that have something to show, or None."""
    return Section(title, intro, shown, **more) if (shown := list(filter(None, parts))) else None
