"""The report as one HTML file that needs no network and runs no script."""

import base64
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import jinja2
import yaml

from leakbench.report import clips, tables
from leakbench.report.parts import LEVELS, Figure, Section, Table
from leakbench.report.provenance import overview


def page(
    study: Mapping[str, Any],
    sections: Sequence[Section],
    files: Mapping[str, bytes],
    provenance: dict[str, Any],
) -> str:
    """`files` holds the tables and figures by their path in the report's folder."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("leakbench.report", "assets"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"uri": _data_uri, "grid": tables.grid, "media": cache(clips.media)}
    environment.tests |= {
        "table": lambda part: isinstance(part, Table),
        "figure": lambda part: isinstance(part, Figure),
    }
    return environment.get_template("page.html").render(
        study=study,
        sections=[section for section in sections if section.intro or section.parts],
        verdicts=[verdict for section in sections for verdict in section.verdicts],
        levels=LEVELS,
        files=files,
        provenance=overview(provenance),
        config=yaml.safe_dump(provenance["config"], allow_unicode=True, default_flow_style=None),
    )


def _data_uri(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
