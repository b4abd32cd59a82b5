"""The report as one HTML file that needs no network."""

import base64
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import jinja2
import yaml

from leakbench.metrics.verdict import TITLES, Verdict
from leakbench.metrics.verdict_words import secret_words
from leakbench.report import clips, tables
from leakbench.report.parts import Figure, Section, Table
from leakbench.report.provenance import overview

MEANINGS = {
    "broken": "An attacker gets nearly as much as with no protection: 90% or more.",
    "leaks": "It hinders attackers, but one still gets 20% or more.",
    "unusable": "No clear leak, but it destroys over half of what it should keep.",
    "undecided": "Neither a leak nor privacy was shown.",
    "resists": "Sound attackers got under 20%, and it stays useful.",
}
# The page's only script, which its content policy allows by hash.
SCRIPT = """
const all = selector => document.querySelectorAll(selector);
addEventListener("play", e => all("audio").forEach(a => a === e.target || a.pause()), true);
addEventListener("beforeprint", () => all("details").forEach(d => d.open = true));
"""


def page(
    study: Mapping[str, Any],
    verdicts: Sequence[Verdict],
    findings: Mapping[str, Sequence[str]],
    plot: Figure,
    sections: Sequence[Section],
    files: Mapping[str, bytes],
    provenance: dict[str, Any],
    not_redrawn: Iterable[str],
    is_rebuilt: bool,
) -> str:
    """`files` holds the report's other files by their path in its folder."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("leakbench.report", "assets"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "uri": lambda content, kind: f"data:{kind};base64,{base64.b64encode(content).decode()}",
        "grid": tables.grid,
        "spans": lambda groups: [(name, len(list(same))) for name, same in groupby(groups)],
        "media": cache(clips.media),
        "secret": secret_words,
    }
    environment.tests |= {
        "table": lambda part: isinstance(part, Table),
        "figure": lambda part: isinstance(part, Figure),
    }
    return environment.get_template("page.html").render(
        study=study,
        verdicts=verdicts,
        findings=findings,
        plot=plot,
        sections=[section for section in sections if section.intro or section.parts],
        titles=TITLES,
        meanings=MEANINGS,
        files=files,
        not_redrawn=[name for name in not_redrawn if name.endswith(".png")],
        is_rebuilt=is_rebuilt,
        provenance=overview(provenance),
        config=yaml.safe_dump(provenance["config"], allow_unicode=True, default_flow_style=None),
        script=SCRIPT,
        script_hash=base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode(),
    )
