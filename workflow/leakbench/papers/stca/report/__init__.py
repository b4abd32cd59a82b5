"""STCA beside its paper."""

import numpy as np
import pandas as pd

from leakbench.papers.stca.report import attacks, findings, flags, oracles, paper_figures, trade_off
from leakbench.papers.stca.report.claims import claims, matrix_table
from leakbench.papers.stca.report.rows import documented, records, single, strongest
from leakbench.report.parts import Section, section
from leakbench.report.results import Results


def files(results: Results) -> dict[str, pd.DataFrame]:
    """templates.csv, with any other template rows after the paper's, and defences.csv."""
    table = results.table().query("kind == 'templates'")
    rows, defences, other = documented(table)
    rest = table.drop(index=[*rows.index, *defences.index, *other.index])
    rest = rest.assign(templates=rest["held"]).dropna(axis=1, how="all")
    parts = [own for own in (rows, other, rest) if len(own)]
    return {"templates.csv": pd.concat(parts or [rows]), "defences.csv": defences}


def sections(results: Results) -> list[Section]:
    rows, defences, other = documented(results.table())
    examples = [dict(np.load(file)) for file in results.files("template_examples.npz")]
    metrics = {
        f"templates.{row.dataset}.s_ns_{row.s_ns}.{metric}": row.value
        for metric in attacks.LEAKS
        for row in records(strongest(single(rows, metric=metric), ["dataset", "s_ns"]))
    }
    metrics["templates.gaussian.oracle_deviation"] = oracles.largest_deviation(rows)
    metrics["templates.gaussian.shannon_margin"] = oracles.shannon_margin(rows)
    found = [
        section(
            "STCA: the paper's results",
            "STCA keeps the signs of a vector's S_x largest projections, and hides them among S_ns "
            "random ones. NMSE is the squared error relative to guessing the training mean.",
            claims(rows),
            matrix_table(rows, other),
            paper_figures.figure_2(rows),
            *(paper_figures.figure_3(own, rows) for own in examples),
            oracles.oracle_table(rows),
            metrics=metrics,
            summary=["stca-claims"],
            findings={"stca": [*findings.of_stca(rows)], "decoys": [*findings.of_decoys(defences)]},
            flags={"stca": [*flags.of_stca(rows)], "decoys": [*flags.of_decoys(rows, defences)]},
        ),
        section(
            "STCA: stronger attacks",
            "An attacker with known parameters has the projection. One without can only run the "
            "encoder on data of its own. Neither has the noise.",
            attacks.headline_table(rows),
            attacks.attack_figure(rows),
            *attacks.attack_tables(rows),
            *attacks.tables_of_several(rows),
            summary=["stca-headline"],
        ),
        section(
            "STCA: privacy against utility",
            "What the authorised user pays, beside what the strongest attacker still gets.",
            trade_off.speaker_table(rows),
            trade_off.privacy_utility_figure(rows, defences),
            *trade_off.defence_tables(defences),
            summary=["stca-speakers"],
        ),
    ]
    return list(filter(None, found))
