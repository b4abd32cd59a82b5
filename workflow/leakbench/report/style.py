"""A figure style that survives greyscale: series differ in marker and dashes, not only colour."""

import math
import textwrap
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure

WIDTH = 7.0  # inches: two columns of a paper
COLOURS = ("#12436d", "#d1620a", "#a01c3c", "#2a9d8f", "#6f4c9b", "#8a7a12", "#4d8fcc", "#333333")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (2, 1)), (0, (8, 2)))
REFERENCE: dict[str, Any] = {"color": "#666666", "linestyle": (0, (6, 3)), "linewidth": 1.0}

# DejaVu Sans comes with matplotlib. The others, where installed, add Chinese, Japanese and Korean.
FONTS = (
    "DejaVu Sans",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Droid Sans Fallback",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
)

RC = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.handlelength": 3.0,
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "image.cmap": "gray",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "savefig.dpi": 170,
}


def _fonts() -> list[str]:
    installed = font_manager.get_font_names()
    return [name for name in FONTS if name in installed]


@cache
def _drawable(character: str) -> bool:
    fonts = (font_manager.get_font(font_manager.findfont(name)) for name in _fonts())
    return any(font.get_char_index(ord(character)) for font in fonts)


def context() -> AbstractContextManager[None]:
    """The style, whatever the user's matplotlibrc says. `build` draws and saves inside it."""
    return matplotlib.style.context(["default", RC, {"font.family": _fonts()}])


def panels(
    rows: int = 1, columns: int = 1, height: float = 3.0, width: float = WIDTH, **options: Any
) -> tuple[Figure, np.ndarray]:
    """Return a figure and its axes as a flat array. `options` go to `Figure.subplots`."""
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def grid(count: int, columns: int, **options: Any) -> tuple[Figure, np.ndarray]:
    """A figure of so many panels, in at most so many columns."""
    rows = math.ceil(count / columns)
    figure, axes = panels(rows, min(count, columns), height=2.4 * rows, **options)
    figure.set_layout_engine("constrained", hspace=0.1)  # or a title reads as the label above it
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def series(index: int) -> dict[str, Any]:
    """Keyword arguments of `Axes.plot`. A colour that comes round again gets another marker."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[(index + index // len(COLOURS)) % len(MARKERS)],
        "linestyle": DASHES[index % len(DASHES)],
    }


def published(index: int) -> dict[str, Any]:
    """The same series as a paper reports it: thin, dotted, with hollow markers."""
    return series(index) | {"linestyle": ":", "linewidth": 1.0, "markerfacecolor": "white"}


def literal(text: str, width: int = 44) -> str:
    """A user's name as a label: not mathematics, not hidden from the legend, and without boxes."""
    drawable = "".join(c if _drawable(c) else f"(U+{ord(c):04X})" for c in " ".join(text.split()))
    escaped = textwrap.fill(drawable, width).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def legend_below(figure: Figure, columns: int = 3, **options: Any) -> None:
    """One legend for all panels, each label once. The figure grows to make room for it."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        figure.legend(
            entries.values(), entries.keys(), loc="outside lower center", ncols=columns, **options
        )
        lines = sum(label.count("\n") + 1 for label in entries)
        figure.set_figheight(figure.get_figheight() + 0.18 * math.ceil(lines / columns))
