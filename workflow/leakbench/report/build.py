"""Turns the measuring jobs' folders into the report's files."""

import io
import json
import math
import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from leakbench import papers
from leakbench.metrics.verdict import Verdict, judge
from leakbench.report import latex, measurements, overview, speech, style, tables
from leakbench.report.page import page
from leakbench.report.parts import Figure, Section, Table, section
from leakbench.report.provenance import provenance
from leakbench.report.results import Results
from leakbench.report.saved import read_report
from leakbench.report.summary import summary

PAGE = "report.html"
# Dates and library versions would make equal results differ in their bytes.
NO_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "pdf": {"Creator": None, "Producer": None, "CreationDate": None},
}


def build(out: Path, results: list[Path], study: dict[str, Any]) -> None:
    """Write the report into `out`. The same results give the same bytes."""
    measured = Results(results, study)
    _write(out, _files(measured, provenance(measured)))


def rebuild(folder: Path, out: Path) -> None:
    """Write the report in `folder` again, less its audio, from its own files alone."""
    _write(Path(out), rebuilt(Path(folder)))


def rebuilt(folder: Path) -> dict[str, bytes]:
    """The files that `rebuild` writes, by their path in the report's folder."""
    results, record = read_report(folder)
    drawn = {f"figures/{file.name}": file.read_bytes() for file in results.files("figures/*.p*")}
    return _files(results, record, drawn)


def _write(out: Path, files: Mapping[str, bytes]) -> None:
    for folder in {Path("tables"), *(Path(name).parent for name in files)}:
        (out / folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (out / name).write_bytes(content)


def _files(
    results: Results, record: dict[str, Any], drawn: Mapping[str, bytes] | None = None
) -> dict[str, bytes]:
    """A figure in `drawn` stands in for one whose data, such as example images, is not there."""
    study, table = results.study, results.table()
    verdicts = judge(table, study.get("schemes", {}))
    with style.context():
        plot = overview.leak_utility_figure(verdicts)
        sections = list(filter(None, _sections(results, verdicts, record["corpus"])))
        files = dict(_part_files([plot, *(part for own in sections for part in own.parts)]))
    findings = {v.scheme: list(overview.findings(v, study)) for v in verdicts}
    for own in sections:
        verdicts = [replace(v, flags=[*v.flags, *own.flags.get(v.scheme, ())]) for v in verdicts]
        findings = {name: [*said, *own.findings.get(name, ())] for name, said in findings.items()}
    flags = [(verdict.scheme, *astuple(flag)) for verdict in verdicts for flag in verdict.flags]
    frames = _tidy_frames(results)
    frames["flags.csv"] = pd.DataFrame(flags, columns=["scheme", "subject", "cause", "remedy"])
    texts = {name: tables.as_csv(frame) for name, frame in sorted(frames.items())} | {
        "verdicts.json": _json({verdict.scheme: verdict.record() for verdict in verdicts}, False),
        "metrics.json": _json(_metrics(results, verdicts, sections)),
        "provenance.json": _json(record),
    }
    files |= {name: text.encode() for name, text in texts.items()}
    files |= {file.name: file.read_bytes() for file in results.files("*examples.npz")}
    scores = [*results.files("scores-*.csv.gz"), *results.files("scores/*.csv.gz")]
    files |= {f"scores/{file.name}": file.read_bytes() for file in scores}
    files["summary.md"] = summary(study, verdicts, findings, plot, sections).encode()
    earlier = {name: content for name, content in (drawn or {}).items() if name not in files}
    files |= earlier
    html = page(study, verdicts, findings, plot, sections, files, record, earlier, results.guarded)
    return files | {PAGE: html.encode()}


def _sections(
    results: Results, verdicts: Sequence[Verdict], corpus: dict[str, Any]
) -> Iterator[Section | None]:
    yield speech.listen(results)
    data = "\n\n".join(overview.data_sentences(corpus, results.study))
    yield section("What was tested", data, overview.verdict_table(verdicts), summary=["verdicts"])
    for kind, rows in results.table().groupby("kind"):
        yield from measurements.sections(kind, rows, results.study)
        if kind == "speech":
            yield from speech.sections(results, rows)
    for name in results.study.get("papers", ()):
        yield from import_module(f"{papers.__name__}.{name}.report").sections(results)


def _part_files(parts: Sequence[object]) -> Iterator[tuple[str, bytes]]:
    for part in parts:
        if isinstance(part, Table):
            yield f"tables/{part.name}.csv", tables.as_csv(tables.as_numbers(part)).encode()
            yield f"tables/{part.name}.md", tables.as_markdown(part).encode()
            yield f"tables/{part.name}.tex", latex.as_latex(part).encode()
        elif isinstance(part, Figure):
            for suffix, metadata in NO_METADATA.items():
                image = io.BytesIO()
                part.figure.savefig(image, format=suffix, metadata=metadata)
                part.figure.set_layout_engine(None)  # laying out costs as much as drawing
                yield f"figures/{part.name}.{suffix}", image.getvalue()


def _tidy_frames(results: Results) -> dict[str, pd.DataFrame]:
    """Every table that the report was drawn from, and the results by kind."""
    frames = {f"{kind}.csv": rows for kind, rows in results.table().groupby("kind")}
    # A paper's documented columns hold in any study, whether or not its scheme is there.
    for paper in pkgutil.iter_modules(papers.__path__, f"{papers.__name__}."):
        module = find_spec(f"{paper.name}.report") and import_module(f"{paper.name}.report")
        frames |= getattr(module, "files", lambda results: {})(results)
    frames = results.tables_read | frames
    if "speakers.csv" in frames and not results.study.get("names"):
        frames["speakers.csv"] = frames["speakers.csv"].assign(speaker="")
    return {name: frame for name, frame in frames.items() if len(frame)}


def _metrics(
    results: Results, verdicts: Sequence[Verdict], sections: Sequence[Section]
) -> dict[str, float]:
    table, found = results.table(), {}
    for scheme, setting, key, value in speech.headline_metrics(table[table.kind == "speech"]):
        if scheme not in results.study.get("papers", ()):  # which have keys of their own
            found["speech", "plain" if scheme == "none" else scheme, setting, key] = value
    for own in (own for verdict in verdicts for own in verdict.settings):
        for key, share in (("leak", own.leak), ("utility", own.utility)):
            found["verdicts", own.scheme, own.setting, key] = math.nan if share is None else share
    metrics = {".".join(filter(None, key)): value for key, value in found.items()}
    metrics |= {name: value for own in sections for name, value in own.metrics.items()}
    return {name: float(f"{value:.5g}") for name, value in metrics.items() if math.isfinite(value)}


def _json(record: dict[str, Any], sort: bool = True) -> str:
    return json.dumps(record, indent=2, sort_keys=sort, ensure_ascii=False) + "\n"
