"""A table as LaTeX that needs no package and fits the page of an `article`.

Text is wrapped. A table that is still too wide or too long is cut into pieces that repeat its
labels, since scaling would need a package and make it unreadable.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from leakbench.report.escaping import latex
from leakbench.report.parts import Table
from leakbench.report.tables import Grid, grid

# Widths are in units of 4 pt, about a character of \footnotesize. The line has 345 pt.
LINE, GAP, POINTS = 85, 1.6, 4.0
NARROW = "0123456789abcdefghjknopqrstuvxyz-"
LONGEST_WORD, WIDEST_TEXT, LINES = 16, 32, 42


def as_latex(table: Table) -> str:
    """To \\input. It uses booktabs for its rules if that is loaded."""
    cells = grid(table)
    widths = _widths(cells)
    pieces = [
        _tabular(cells, columns, rows, widths)
        for columns in _column_pieces(cells, widths)
        for rows in _row_pieces(cells, columns, widths)
    ]
    # A float cannot span pages.
    environment = "table" if len(pieces) == 1 else "center"
    lines = [
        rf"\begin{{{environment}}}",
        *(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom")),
        r"\expandafter\def\csname @captype\endcsname{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        r"\begin{minipage}{\linewidth}\centering",
        rf"\caption{{{latex(f'{table.title}. {table.note}')}}}",
        rf"\label{{tab:{table.name}}}\smallskip",
        pieces[0],
        r"\end{minipage}",
        *(f"\\par\\medskip\n{piece}" for piece in pieces[1:]),
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _width(text: str) -> float:
    """Rather too much than too little. A character that pdflatex lacks becomes its code point."""
    return sum(
        10.5 if "(U+" in latex(c) else 0.6 if c in " .,[]()il" else 1.15 if c in NARROW else 1.9
        for c in text
    )


def _widths(cells: Grid) -> list[float]:
    """The widest label is narrowed until all fits, but words are broken only as a last resort."""
    widths, words = [], []
    for index, heading in enumerate(cells.headings):
        texts = [row[index] for row in cells.rows]
        word = max(map(_width, " ".join([heading, *texts]).split()), default=1)
        words.append(min(word + 0.5, LONGEST_WORD))
        longest = max(map(_width, texts), default=0)
        widths.append(
            max(words[-1], longest if cells.numeric[index] else min(longest + 1, WIDEST_TEXT))
        )
    labels = range(cells.labels)
    while sum(widths) + GAP * len(widths) > LINE and (
        loose := [i for i in labels if widths[i] - 0.5 >= words[i]]
    ):
        widths[max(loose, key=widths.__getitem__)] -= 0.5
    room = LINE - max(widths[cells.labels :], default=0) - GAP * (cells.labels + 1)
    scale = min(1, room / (sum(widths[: cells.labels]) or 1))
    return [width * scale if i in labels else width for i, width in enumerate(widths)]


def _column_pieces(cells: Grid, widths: Sequence[float]) -> list[list[int]]:
    labels = list(range(cells.labels))
    pieces = [labels.copy()]
    for index in range(cells.labels, len(widths)):
        if pieces[-1] != labels and sum(widths[i] + GAP for i in [*pieces[-1], index]) > LINE:
            pieces.append(labels.copy())
        pieces[-1].append(index)
    return pieces


def _row_pieces(
    cells: Grid, columns: Sequence[int], widths: Sequence[float]
) -> list[list[list[str]]]:
    pieces: list[list[list[str]]] = [[]]
    lines = 0
    for row in cells.rows:
        height = max(1, *(math.ceil((_width(row[i]) / widths[i]) ** 1.2) for i in columns))
        if (lines := lines + height) > LINES and pieces[-1]:
            pieces.append([])
            lines = height
        pieces[-1].append(row)
    return pieces


def _breakable(text: str, width: float) -> str:
    """A word that may be wider than its column can break anywhere."""
    return " ".join(
        r"\hskip0pt{}".join(map(latex, word)) if _width(word) > width else latex(word)
        for word in text.split()
    )


def _tabular(
    cells: Grid, columns: Sequence[int], rows: Sequence[list[str]], widths: Sequence[float]
) -> str:
    def line(row: Sequence[str], heading: bool = False) -> Iterator[str]:
        for i in columns:
            text = (
                latex(row[i]) if cells.numeric[i] and not heading else _breakable(row[i], widths[i])
            )
            yield rf"\ragged{'left' if cells.numeric[i] else 'right'} {text}"

    spans = []
    for name, same in groupby(columns, cells.groups.__getitem__):
        own = [widths[i] + GAP for i in same]
        box = f"p{{{POINTS * (sum(own) - GAP):.0f}pt}}"
        spans.append(
            rf"\multicolumn{{{len(own)}}}{{{box}}}{{\centering {_breakable(name, sum(own) - GAP)}}}"
        )
    head = [*[spans] * any(cells.groups[i] for i in columns), line(cells.headings, True)]
    return "\n".join(
        [
            rf"\begin{{tabular}}{{{''.join(f'p{{{POINTS * widths[i]:.0f}pt}}' for i in columns)}}}",
            r"\toprule",
            *(" & ".join(row) + r" \tabularnewline" for row in head),
            r"\midrule",
            *(" & ".join(line(row)) + r" \tabularnewline" for row in rows),
            r"\bottomrule",
            r"\end{tabular}",
        ]
    )
