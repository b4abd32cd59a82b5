"""Numbers as the report prints them."""

import math

import pandas as pd

from leakbench.metrics.verdict_words import listed as listed

MISSING = "–"


def number(value: float | None, decimals: int | None = None) -> str:
    """Three significant digits, unless `decimals` is given."""
    if value is None or pd.isna(value):
        return MISSING
    if decimals is not None:
        return f"{value:.{decimals}f}"
    if value == 0 or math.isinf(value):
        return f"{value:g}"
    if abs(value) < 1e-3:
        return f"{value:.1e}"
    magnitude = math.floor(math.log10(abs(float(f"{value:.3g}"))))
    return f"{value:.{max(0, 2 - magnitude)}f}"


def interval(
    value: float | None, low: float | None, high: float | None, decimals: int | None = None
) -> str:
    """Write "3.2 [2.1, 4.5]", or the value alone where it has no bounds."""
    if pd.isna(low) or pd.isna(high):
        return number(value, decimals)
    return f"{number(value, decimals)} [{number(low, decimals)}, {number(high, decimals)}]"
