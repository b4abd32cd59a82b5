"""A table as printed cells, as CSV and as Markdown."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate

from leakbench.report import escaping
from leakbench.report.numbers import MISSING, number
from leakbench.report.parts import Table

_NUMBER = r"[-+−]?(?:[\d.,]+(?:e[-+]?\d+)?|inf)"
_NUMERIC = re.compile(rf"(?:({_NUMBER})%?|{MISSING})(?: \[({_NUMBER}), ({_NUMBER})\])?( [†±].*)?")


@dataclass(frozen=True)
class Grid:
    """A table's cells as printed. Each list but `rows` is by column."""

    groups: list[str]  # upper headings
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    labels: int  # how many of the first columns say which row this is


def grid(table: Table) -> Grid:
    split = [str(heading).rpartition(": ") for heading in table.frame.columns]
    rows = [list(map(_cell, row)) for row in table.frame.itertuples(index=False)]
    numeric = [i > 0 and all(_NUMERIC.fullmatch(row[i]) for row in rows) for i in range(len(split))]
    measured = (
        i
        for i, is_so in enumerate(numeric)
        if is_so and any(re.search(r"[.\[]", r[i]) for r in rows)
    )
    labels = next(measured, numeric.index(True) if any(numeric) else len(split))
    return Grid([part[0] for part in split], [part[2] for part in split], rows, numeric, labels)


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return number(float(value))
    return MISSING if pd.isna(value) or value == "" else str(value)


def as_numbers(table: Table) -> pd.DataFrame:
    """Give the bounds and the marks of a cell columns of their own."""
    columns = {}
    for (heading, column), numeric in zip(table.frame.items(), grid(table).numeric, strict=True):
        columns[heading] = column
        if numeric and not pd.api.types.is_numeric_dtype(column):
            value, low, high, mark = (
                part for _, part in column.map(_cell).str.extract(_NUMERIC).items()
            )
            columns[heading] = value.str.replace(",", "").str.replace("−", "-")
            more = {"low": low, "high": high, "mark": mark.str.strip()}
            columns |= {f"{heading} {name}": part for name, part in more.items() if part.count()}
    return pd.DataFrame(columns)


def as_csv(frame: pd.DataFrame) -> str:
    def guard(cell: Any) -> Any:
        if isinstance(cell, str):
            return "" if cell == MISSING else escaping.spreadsheet(cell)
        return cell

    guarded = frame.map(guard).rename(columns=guard)
    return guarded.to_csv(index=False, lineterminator="\n", float_format="%.12g")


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
