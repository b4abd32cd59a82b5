"""Gaussian results beside their closed forms and Shannon's bound."""

import pandas as pd

from leakbench.papers.stca.report.paper_figures import with_rates
from leakbench.papers.stca.report.rows import at_main_sparsity, enrolments, records, where
from leakbench.report.numbers import number
from leakbench.report.parts import Table
from leakbench.templates.theory import linear_distortion, shannon_bound

TOLERANCE = 0.01


def _gaussian(rows: pd.DataFrame) -> pd.DataFrame:
    return where(rows, dataset="gaussian", metric="nmse", role="attack")


def with_oracles(rows: pd.DataFrame) -> pd.DataFrame:
    """The pseudo-inverse's rows that have a closed form, with it in the column `oracle`."""
    rows = where(_gaussian(rows), attack="pseudo-inverse", matrix="orthonormal", source_noise=0)
    rows = rows[rows["length"] == rows["dimension"]]
    oracles = [
        linear_distortion(row.s_x, row.s_ns, row.length, row.templates, row.projections == "same")
        for row in records(rows)
    ]
    return rows.assign(oracle=oracles)


def largest_deviation(rows: pd.DataFrame) -> float:
    checked = with_oracles(rows)
    return float((checked["value"] - checked["oracle"]).abs().max())


def shannon_margin(rows: pd.DataFrame) -> float:
    """The least by which any attack's NMSE exceeds the bound at its templates' total rate."""
    rows = with_rates(_gaussian(rows))
    one_code = (rows["projections"] == "same") & (rows["source_noise"] == 0)
    bits = rows["rate"] * rows["templates"].mask(one_code, 1)
    return float((rows["value"] - shannon_bound(bits.to_numpy(float))).min())


def oracle_table(rows: pd.DataFrame) -> Table | None:
    if (shown := with_oracles(at_main_sparsity(rows))).empty:
        return None
    shown = shown.sort_values(["templates", "s_ns"], kind="stable")
    frame = pd.DataFrame(
        {
            "Templates": shown["templates"],
            **{name: labels for name, labels in enrolments(shown).items() if name != "Source"},
            "NMSE: measured": shown["value"],
            "NMSE: closed form": shown["oracle"],
        }
    )
    return Table(
        "stca-oracles",
        "The pseudo-inverse on Gaussian data, against closed forms",
        frame,
        f"Over all {len(with_oracles(rows))} conditions with a closed form, the largest difference "
        f"is {number(largest_deviation(rows), 4)}. The least margin of any attack over Shannon's "
        f"bound is {number(shannon_margin(rows))}.",
    )
