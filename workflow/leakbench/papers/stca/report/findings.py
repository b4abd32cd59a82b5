"""What the paper's experiments add to a verdict, in words."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from leakbench.papers.stca.report.attacks import several
from leakbench.papers.stca.report.rows import DATASETS, LEAK, cell, records, strongest, where

WORDING = {
    "nmse": "an NMSE of {}",
    "accuracy": "{}% of digits recognised",
    "accepted": "{}% of reconstructions accepted as the speaker",
    "link_eer": "a linking EER of {}%",
    "rank1": "{}% of speakers identified",
}


def _said(topic: str, what: str, rows: pd.DataFrame) -> Iterator[str]:
    """The attacker's best row at the largest S_ns."""
    row: Any
    for row in records(strongest(rows))[-1:]:
        gets = WORDING[row.metric.removeprefix("shortlist_")].format(cell(row, bounds=False))
        what = what.format(row.templates)
        yield f"{topic}, {DATASETS[row.dataset]}: at S_ns = {row.s_ns}, {what} {gets}."


def of_stca(rows: pd.DataFrame) -> Iterator[str]:
    matched = where(rows, dataset="speakers", attack="authorised", metric="rank1")
    yield from _said("Running the matcher", "the projection and one more recording give", matched)
    for dataset, metric in LEAK.items():
        yield from _said("Re-enrolment", "{} templates give", several(rows, dataset, (metric,)))
        linked = where(several(rows, dataset, ("link_eer",)), projections="different")
        yield from _said("Linkability", "templates under different projections give", linked)


def of_decoys(defences: pd.DataFrame) -> Iterator[str]:
    for dataset, metric in LEAK.items():
        own = where(defences, dataset=dataset, scheme="decoys", role="attack")
        listed, pairs = (
            where(own, metric=f"shortlist_{metric}"),
            where(own, metric=metric, templates=2),
        )
        yield from _said(
            "One template", "the best attack gets", where(own, metric=metric, templates=1)
        )
        yield from _said("Separating the decoys", "the nearest candidate gives", listed)
        yield from _said("A second template", "the two together give", pairs)
