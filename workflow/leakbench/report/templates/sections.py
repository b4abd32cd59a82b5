"""The template half of the report, computed from templates.csv and defences.csv."""

import numpy as np
import pandas as pd

from leakbench.report.parts import Section
from leakbench.report.results import Results
from leakbench.report.templates import attacks, oracles, paper_figures, trade_off
from leakbench.report.templates.claims import claims
from leakbench.report.templates.rows import datasets, records, single, strongest
from leakbench.report.templates.verdicts import defence_verdicts, scheme_verdict


def _metrics(rows: pd.DataFrame) -> dict[str, float]:
    metrics = {
        f"templates.{dataset}.s_ns_{row.s_ns}.{metric}": row.value
        for dataset in datasets(rows)
        for metric in attacks.LEAKS
        for row in records(strongest(single(rows, dataset, metric)))
    }
    return metrics | {
        "templates.gaussian.oracle_deviation": oracles.largest_deviation(rows),
        "templates.gaussian.shannon_margin": oracles.shannon_margin(rows),
    }


def sections(results: Results) -> list[Section]:
    if (rows := results.table("templates.csv")).empty:
        return []
    if (defences := results.table("defences.csv")).empty:
        defences = rows.iloc[:0]
    files = results.files("template_examples.npz")
    examples = dict(np.load(files[0])) if files else {}
    found = [
        Section(
            "Templates: the paper's results",
            "STCA keeps the signs of a vector's S_x largest projections, and hides them among S_ns "
            "random ones. NMSE is the squared error relative to guessing the training mean.",
            [
                claims(rows),
                *paper_figures.figure_2(rows),
                *paper_figures.figure_3(examples, strongest(single(rows, "mnist", "nmse"))),
                *oracles.oracle_table(rows),
            ],
            [scheme_verdict(rows, results.table("template_training.csv"))],
            _metrics(rows),
            summary=["stca-claims"],
        ),
        Section(
            "Templates: stronger attacks",
            "An attacker with known parameters has the projection. One without can only run the "
            "encoder on data of its own. Neither has the noise.",
            [
                *attacks.headline_table(rows),
                *attacks.attack_figure(rows),
                *attacks.attack_tables(rows),
                *attacks.reenrolment_tables(rows),
                *attacks.link_tables(rows),
            ],
            summary=["stca-headline"],
        ),
        Section(
            "Templates: privacy against utility",
            "What the authorised user pays, beside what the strongest attacker still gets.",
            [
                *trade_off.speaker_table(rows),
                *trade_off.privacy_utility_figure(rows, defences),
                *trade_off.defence_tables(defences),
            ],
            list(defence_verdicts(rows, defences)),
            summary=["stca-speakers"],
        ),
    ]
    return [section for section in found if section.parts]
