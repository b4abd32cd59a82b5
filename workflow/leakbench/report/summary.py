"""The verdicts and headline results as Markdown, for reading on a git host."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from leakbench.report.escaping import markdown
from leakbench.report.parts import LEVELS, Figure, Section, Table, Verdict
from leakbench.report.tables import as_markdown


def summary(study: Mapping[str, Any], sections: Sequence[Section]) -> str:
    blocks = [f"# Leakage report: {markdown(study.get('name', ''))}"]
    blocks.append(markdown(study.get("description") or ""))
    for section in sections:
        for verdict in section.verdicts:
            blocks.extend(_verdict(verdict))
    for section in sections:
        if section.summary:
            blocks.extend(_section(section))
    blocks.append("All results are in [tables/](tables), [figures/](figures) and the CSV files.")
    return "\n\n".join(filter(None, blocks)) + "\n"


def _verdict(verdict: Verdict) -> Iterator[str]:
    yield f"## {markdown(verdict.scheme)}: {LEVELS[verdict.level].lower()}"
    yield f"**{markdown(verdict.headline)}**"
    yield "\n".join(f"- {markdown(finding)}" for finding in verdict.findings)
    for flag in verdict.flags:
        yield "> **Flag.** " + markdown(f"{flag.subject}. {flag.cause} Remedy: {flag.remedy}")


def _section(section: Section) -> Iterator[str]:
    yield f"## {markdown(section.title)}"
    yield markdown(section.intro)
    for part in section.parts:
        if isinstance(part, Table) and part.name in section.summary:
            yield as_markdown(part).rstrip()
        elif isinstance(part, Figure) and part.name in section.summary:
            yield f"![{markdown(part.title)}](figures/{part.name}.png)"
            yield markdown(part.note)
