"""Picking rows of templates.csv and defences.csv, and laying them out as tables."""

from typing import Any

import pandas as pd

from leakbench.report.numbers import interval, number

DATASETS = {"gaussian": "Gaussian data", "mnist": "MNIST", "speakers": "speaker embeddings"}
METRICS = {
    "nmse": "NMSE",
    "accuracy": "Digits recognised (%)",
    "accepted": "Accepted (%)",
    "eer": "EER (%)",
    "rank1": "Rank-1 (%)",
    "link_eer": "EER (%)",
    "link_d_sys": "D_sys",
}
PAPER_DECODERS = {"pseudo-inverse": "Pseudo-inverse", "cnn": "CNN"}


def where(rows: pd.DataFrame, **equal: Any) -> pd.DataFrame:
    for column, value in equal.items():
        rows = rows[rows[column] == value]
    return rows


def records(rows: pd.DataFrame) -> list[Any]:
    return list(rows.itertuples())


def datasets(rows: pd.DataFrame) -> list[str]:
    return [dataset for dataset in DATASETS if (rows["dataset"] == dataset).any()]


def at_main_sparsity(rows: pd.DataFrame) -> pd.DataFrame:
    """Leave out the sweep over S_x. The controls are measured at the main one."""
    main = where(rows, role="control").groupby("dataset")["s_x"].first()
    return rows[rows["s_x"] == rows["dataset"].map(main)]


def single(rows: pd.DataFrame, dataset: str, metric: str) -> pd.DataFrame:
    """Attacks on one template, at the main sparsity."""
    return where(at_main_sparsity(rows), dataset=dataset, metric=metric, role="attack", templates=1)


def strongest(rows: pd.DataFrame, by: str | list[str] = "s_ns") -> pd.DataFrame:
    """The attacker's best row in each group. All rows must hold the same metric."""
    lower_is_better = all(rows["metric"].str.endswith(("nmse", "eer")))
    ranked = rows.sort_values("value", ascending=lower_is_better, kind="stable")
    return ranked.drop_duplicates(by).sort_values(by)


def value_of(rows: pd.DataFrame, **equal: Any) -> float:
    """The value of the first matching row, or NaN."""
    return float(next(iter(where(rows, **equal)["value"]), float("nan")))


def cell(row: Any, bounds: bool = True) -> str:
    decimals = 3 if row.metric.endswith(("nmse", "d_sys")) else 2 if "eer" in row.metric else 1
    if bounds:
        return interval(row.value, row.low, row.high, decimals)
    return number(row.value, decimals)


def grid(
    rows: pd.DataFrame, labels: dict[str, pd.Series], headings: pd.Series, bounds: bool = True
) -> pd.DataFrame:
    """One line for each combination of `labels` and one column for each heading, as they come."""
    lines: dict[tuple, dict[str, str]] = {}
    for row, heading, *label in zip(records(rows), headings, *labels.values(), strict=True):
        line = lines.setdefault(tuple(label), dict(zip(labels, map(str, label), strict=True)))
        line[heading] = cell(row, bounds)
    return pd.DataFrame(list(lines.values()))


def enrolments(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """Labels for how several templates of one source came about."""
    return {
        "S_ns": rows["s_ns"],
        "Projections": rows["projections"],
        "Source": rows["source_noise"].map(
            lambda share: f"noisy ({share:g})" if share else "exact"
        ),
    }
