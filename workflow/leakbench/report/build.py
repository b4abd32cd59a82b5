"""Turns the measuring jobs' folders into the report's files."""

import io
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import pandas as pd

from leakbench.report import style, tables
from leakbench.report.page import page
from leakbench.report.parts import Figure, Section, Table
from leakbench.report.provenance import provenance
from leakbench.report.results import Results
from leakbench.report.speech.published import with_published
from leakbench.report.speech.sections import sections as speech_sections
from leakbench.report.summary import summary
from leakbench.report.templates.sections import sections as template_sections

TIDY_FILES = ("templates.csv", "defences.csv", "sweep.csv", "det.csv", "training.csv")
# Dates and library versions would make equal results differ in their bytes.
NO_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "pdf": {"Creator": None, "Producer": None, "CreationDate": None},
}


def build(out: Path, results: list[Path], study: dict[str, Any]) -> None:
    """Write the report into `out`. The same results give the same bytes."""
    measured = Results(results, study)
    with style.context():
        sections = [*speech_sections(measured), *template_sections(measured)]
        files = dict(_part_files(sections))
    record = provenance(measured)
    texts = {
        "report.html": page(study, sections, files, record),
        "summary.md": summary(study, sections),
        "metrics.json": _json(_metrics(sections)),
        "provenance.json": _json(record),
        "flags.csv": tables.as_csv(_flags(sections)),
        **_tidy_files(measured),
    }
    for folder in ("tables", "figures"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    for name, content in (files | {name: text.encode() for name, text in texts.items()}).items():
        (out / name).write_bytes(content)


def _part_files(sections: Sequence[Section]) -> Iterator[tuple[str, bytes]]:
    for part in (part for section in sections for part in section.parts):
        if isinstance(part, Table):
            yield f"tables/{part.name}.csv", tables.as_csv(part.frame).encode()
            yield f"tables/{part.name}.md", tables.as_markdown(part).encode()
            yield f"tables/{part.name}.tex", tables.as_latex(part).encode()
        elif isinstance(part, Figure):
            for suffix, metadata in NO_METADATA.items():
                image = io.BytesIO()
                part.figure.savefig(image, format=suffix, metadata=metadata)
                part.figure.set_layout_engine(None)  # laying out costs as much as drawing
                yield f"figures/{part.name}.{suffix}", image.getvalue()


def _tidy_files(results: Results) -> dict[str, str]:
    frames = {name: results.table(name) for name in TIDY_FILES}
    frames["speech.csv"] = with_published(results.table("speech.csv"))
    return {name: tables.as_csv(frame) for name, frame in frames.items() if len(frame)}


def _metrics(sections: Sequence[Section]) -> dict[str, float]:
    return {
        name: float(f"{value:.5g}")
        for section in sections
        for name, value in section.metrics.items()
        if math.isfinite(value)
    }


def _flags(sections: Sequence[Section]) -> pd.DataFrame:
    verdicts = [verdict for section in sections for verdict in section.verdicts]
    rows = [(verdict.scheme, *astuple(flag)) for verdict in verdicts for flag in verdict.flags]
    return pd.DataFrame(rows, columns=["scheme", "subject", "cause", "remedy"])


def _json(record: dict[str, Any]) -> str:
    return json.dumps(record, indent=2, sort_keys=True, ensure_ascii=False) + "\n"
