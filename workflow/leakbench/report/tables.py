"""A table as CSV, Markdown and LaTeX."""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate

from leakbench.report import escaping
from leakbench.report.numbers import MISSING, number
from leakbench.report.parts import Table

_NUMERIC = re.compile(rf"(?:[-+−]?(?:[\d.,]+(?:e[-+]?\d+)?|inf)%?|{MISSING})(?: [\[†±].*)?")


@dataclass(frozen=True)
class Grid:
    """A table's cells as printed."""

    groups: list[tuple[str, int]]  # upper headings and their spans; empty if there are none
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]  # by column


def grid(table: Table) -> Grid:
    split = [str(heading).rpartition(": ") for heading in table.frame.columns]
    groups = [(name, len(list(span))) for name, span in groupby(part[0] for part in split)]
    rows = [list(map(_cell, row)) for row in table.frame.itertuples(index=False)]
    return Grid(
        groups if any(name for name, _ in groups) else [],
        [part[2] for part in split],
        rows,
        [i > 0 and all(_NUMERIC.fullmatch(row[i]) for row in rows) for i in range(len(split))],
    )


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return number(float(value))
    return MISSING if pd.isna(value) or value == "" else str(value)


def as_csv(frame: pd.DataFrame) -> str:
    def guard(cell: Any) -> Any:
        if isinstance(cell, str):
            return "" if cell == MISSING else escaping.spreadsheet(cell)
        return cell

    guarded = frame.map(guard).rename(columns=guard)
    # Without convert_dtypes, a column of counts with a gap would be written as 3.0.
    return guarded.convert_dtypes().to_csv(index=False, lineterminator="\n")


def as_markdown(table: Table) -> str:
    cells = grid(table)
    body = tabulate(
        [list(map(escaping.markdown, row)) for row in cells.rows],
        [escaping.markdown(str(heading)) for heading in table.frame.columns],
        tablefmt="pipe",
        disable_numparse=True,
        colalign=["right" if numeric else "left" for numeric in cells.numeric if cells.rows],
    )
    blocks = [f"**{escaping.markdown(table.title)}**", body, escaping.markdown(table.note)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def as_latex(table: Table) -> str:
    """A float to \\input. It needs no package, and uses booktabs and graphicx if loaded."""

    def line(row: list[str]) -> str:
        return " & ".join(map(escaping.latex, row)) + r" \\"

    cells = grid(table)
    spans = [rf"\multicolumn{{{n}}}{{c}}{{{escaping.latex(name)}}}" for name, n in cells.groups]
    alignment = "".join("r" if numeric else "l" for numeric in cells.numeric)
    caption = escaping.latex(f"{table.title}. {table.note}")
    lines = [
        r"\begin{table}",
        *(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom")),
        r"\providecommand{\resizebox}[3]{#3}",
        r"\centering\footnotesize",
        rf"\caption{{{caption}}}",
        rf"\label{{tab:{table.name}}}\smallskip",
        r"\sbox0{%",
        rf"\begin{{tabular}}[b]{{{alignment}}}",
        r"\toprule",
        *([" & ".join(spans) + r" \\"] if spans else []),
        line(cells.headings),
        r"\midrule",
        *map(line, cells.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi",
        r"\ifdim\ht0>.85\textheight\sbox0{\resizebox{!}{.85\textheight}{\usebox0}}\fi",
        r"\usebox0",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
