"""The verdicts and headline results as Markdown, for reading on a git host."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from leakbench.metrics.verdict import TITLES, Verdict
from leakbench.report.escaping import markdown
from leakbench.report.parts import Figure, Section, Table
from leakbench.report.tables import as_markdown


def summary(
    study: Mapping[str, Any],
    verdicts: Sequence[Verdict],
    findings: Mapping[str, Sequence[str]],
    plot: Figure,
    sections: Sequence[Section],
) -> str:
    blocks = [f"# Leakage report: {markdown(study.get('name', ''))}"]
    blocks.append(markdown(study.get("description") or ""))
    for verdict in verdicts:
        blocks += [
            f"## {markdown(verdict.scheme)}: {TITLES[verdict.verdict].lower()}",
            markdown(study.get("schemes", {}).get(verdict.scheme, {}).get("about") or ""),
            f"**{markdown(verdict.headline)}**",
            "\n".join(f"- {markdown(finding)}" for finding in findings[verdict.scheme]),
            *(f"> **Flag.** {markdown(str(flag))}" for flag in verdict.flags),
        ]
    blocks += _shown([plot])
    for section in (section for section in sections if section.summary):
        blocks += [f"## {markdown(section.title)}", *map(markdown, section.intro.split("\n\n"))]
        blocks += _shown([p for p in section.parts if getattr(p, "name", "") in section.summary])
    blocks.append("All results are in [tables/](tables), [figures/](figures) and the CSV files.")
    return "\n\n".join(filter(None, blocks)) + "\n"


def _shown(parts: Sequence[object]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, Table):
            yield as_markdown(part).rstrip()
        elif isinstance(part, Figure):
            yield f"![{markdown(part.title)}](figures/{part.name}.png)"
            yield markdown(part.note)
