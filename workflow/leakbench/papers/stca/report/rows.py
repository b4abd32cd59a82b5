"""Picking the paper's rows of the results, and laying them out as tables."""

from typing import Any

import pandas as pd

from leakbench.report.numbers import interval, number

DATASETS = {"gaussian": "Gaussian data", "mnist": "MNIST", "speakers": "speaker embeddings"}
METRICS = {
    "nmse": "NMSE",
    "accuracy": "Digits recognised (%)",
    "inferred": "Digits that the attacker itself infers (%)",
    "accepted": "Accepted (%)",
    "eer": "EER (%)",
    "rank1": "Rank-1 (%)",
    "link_eer": "EER (%)",
    "link_d_sys": "D_sys",
}
LEAK = {"gaussian": "nmse", "mnist": "accuracy", "speakers": "accepted"}
COLUMNS = [
    *("dataset", "attack", "s_x", "s_ns", "templates", "metric", "value", "low", "high", "role"),
    *("threat", "scheme", "projections", "source_noise", "s_y", "probe_noise", "samples"),
    *("dimension", "length", "matrix"),
]
PAPER_DECODERS = {"pseudo-inverse": "Pseudo-inverse", "cnn": "CNN"}


def where(rows: pd.DataFrame, **equal: Any) -> pd.DataFrame:
    for column, value in equal.items():
        rows = rows[rows[column] == value]
    return rows


def records(rows: pd.DataFrame) -> list[Any]:
    return list(rows.itertuples())


def documented(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The rows of STCA, of the defences beside STCA, and of the other kind of matrix."""
    rows = table.assign(templates=table["held"]).reindex(columns=COLUMNS)
    rows = rows.dropna(subset=["s_y", "probe_noise", "projections"])
    whole = ["s_x", "s_ns", "templates", "s_y", "samples", "dimension", "length"]
    rows = rows.astype(dict.fromkeys(whole, int) | {"attack": str})
    rows = rows.replace({"scheme": {"none": "stca"}, "attack": {"plain": "control-original"}})
    user = rows["attack"].str.startswith("authorised").map({True: "authorised", False: "attack"})
    rows["role"] = rows["role"].mask(rows["role"] == "bound", user)
    usual, plain = _as_control(rows, "matrix"), rows["scheme"] == "stca"
    level = rows[["dataset", "s_x", "s_ns"]].apply(tuple, axis=1, result_type="reduce")
    beside = level.isin(set(level[~plain])) & (rows["templates"] == 1) & (rows["s_y"] == 0)
    return rows[plain & usual], rows[~plain | beside], rows[~usual]


def _as_control(rows: pd.DataFrame, column: str) -> pd.Series:
    """The controls are measured at the study's own S_x and kind of matrix."""
    own = where(rows, role="control").groupby("dataset")[column].first()
    return rows[column] == rows["dataset"].map(own)


def datasets(rows: pd.DataFrame) -> list[str]:
    return [dataset for dataset in DATASETS if (rows["dataset"] == dataset).any()]


def at_main_sparsity(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[_as_control(rows, "s_x")]


def single(rows: pd.DataFrame, **equal: str) -> pd.DataFrame:
    """Attacks on one template, at the main sparsity."""
    return where(at_main_sparsity(rows), role="attack", templates=1, **equal)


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
