"""The paper's claims, each with the rule and the number that decide it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from leakbench.papers.stca.report.paper_figures import with_rates
from leakbench.papers.stca.report.rows import (
    DATASETS,
    PAPER_DECODERS,
    at_main_sparsity,
    grid,
    single,
    value_of,
    where,
)
from leakbench.report.claims import NOT_RUN, Outcome, claims_table, outcome
from leakbench.report.parts import Table
from leakbench.templates.theory import shannon_bound

NEAR_DB, ALIKE_NMSE, UNDONE = 1.0, 0.05, 0.9


def _clean(rows: pd.DataFrame, dataset: str) -> pd.DataFrame:
    """NMSE of both decoders on clean codes, by rate; empty unless both ran."""
    clean = with_rates(where(rows, dataset=dataset, s_ns=0, role="attack"))
    table = clean.pivot_table("value", "rate", "attack")
    return table.reindex(columns=list(PAPER_DECODERS)).dropna()


def _near_shannon(rows: pd.DataFrame) -> Outcome:
    if (clean := _clean(rows, "gaussian")).empty:
        return NOT_RUN
    gaps = 10 * clean.div(shannon_bound(clean.index.to_numpy()), axis=0).map(np.log10)
    ends = [
        f"{name}: {gaps[attack].iloc[0]:.1f} dB at {gaps.index[0]:.2f} bits, "
        f"{gaps[attack].iloc[-1]:.1f} dB at {gaps.index[-1]:.2f}"
        for attack, name in PAPER_DECODERS.items()
    ]
    return outcome(gaps.max(axis=1) <= NEAR_DB), ". ".join(ends)


def _alike(rows: pd.DataFrame) -> Outcome:
    if (clean := _clean(rows, "gaussian")).empty:
        return NOT_RUN
    gaps = (clean["cnn"] - clean["pseudo-inverse"]).abs()
    return outcome(gaps <= ALIKE_NMSE), f"NMSE differs by at most {gaps.max():.3f}"


def _cnn_ahead(rows: pd.DataFrame) -> Outcome:
    """On clean codes at every rate, and with ambiguization, by error and by digits recognised."""
    own = where(rows, dataset="mnist", role="attack", templates=1)
    both = own.pivot_table("value", ["metric", "s_ns", "s_x"], "attack")
    if (both := both.reindex(columns=list(PAPER_DECODERS)).dropna()).empty:
        return NOT_RUN
    errors, digits = both.loc["nmse"], both.loc["accuracy"]
    ratios, lead = (
        errors["cnn"] / errors["pseudo-inverse"],
        digits["cnn"] - digits["pseudo-inverse"],
    )
    return outcome([*(ratios < 1), *(lead >= 0)]), (
        f"The CNN has {ratios.min():.0%} to {ratios.max():.0%} of the pseudo-inverse's error. Its "
        f"lead in digits recognised is least at (S_ns, S_x) = {tuple(map(int, lead.idxmin()))}: "
        f"{lead.min():+.1f} points"
    )


def _series(rows: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """A label, a decoder and the data set's rows, for each pair that the paper plots."""
    for dataset in ("gaussian", "mnist"):
        for attack, name in PAPER_DECODERS.items():
            yield f"{name}, {DATASETS[dataset]}", attack, where(rows, dataset=dataset)


def _noise_hurts(rows: pd.DataFrame) -> Outcome:
    holds, numbers = [], []
    for label, attack, own in _series(rows):
        if len(errors := where(own, attack=attack).set_index("s_ns")["value"].sort_index()) > 1:
            holds.append(errors.is_monotonic_increasing)
            numbers.append(f"{label}: {errors.iloc[0]:.2f} to {errors.iloc[-1]:.2f}")
    return (outcome(holds), ". ".join(numbers)) if holds else NOT_RUN


def _undone(rows: pd.DataFrame) -> Outcome:
    shares = {}
    for label, attack, own in _series(rows):
        if len(purified := where(own, attack=f"authorised-{attack}")):
            clean = value_of(own, attack=attack, s_ns=0)
            noisy = value_of(own, attack=attack, s_ns=purified["s_ns"].max())
            if noisy > clean:
                shares[label] = (noisy - purified["value"].min()) / (noisy - clean)
    if not shares:
        return NOT_RUN
    word = outcome([share >= UNDONE for share in shares.values()])
    return word, ". ".join(f"{label}: {share:.0%}" for label, share in shares.items())


def claims(rows: pd.DataFrame) -> Table:
    errors = where(rows, metric="nmse", templates=1)
    main = where(at_main_sparsity(rows), metric="nmse", templates=1)
    listed = [
        (
            "Both decoders come near Shannon's bound on Gaussian data",
            *_near_shannon(errors),
            f"Within {NEAR_DB:g} dB at every rate",
        ),
        (
            "The two decoders are alike on Gaussian data",
            *_alike(errors),
            f"NMSE within {ALIKE_NMSE:g} at every rate",
        ),
        (
            "The CNN is ahead on MNIST",
            *_cnn_ahead(rows),
            "Lower NMSE, and no fewer digits recognised, at every rate and S_ns",
        ),
        (
            "Ambiguization raises the attacker's error",
            *_noise_hurts(main),
            "NMSE rises with every step of S_ns",
        ),
        (
            "The authorised user undoes the ambiguization",
            *_undone(main),
            f"The best S_y removes {UNDONE:.0%} of the added error",
        ),
    ]
    return claims_table(
        "stca-claims",
        listed,
        '"Partly" means that a rule holds '
        "in some of its cases (rates, S_ns, decoders or data sets) and not in all. The matrix A is "
        f"{' or '.join(rows['matrix'].unique())} here, where the paper's is i.i.d. Gaussian (iid).",
    )


def matrix_table(rows: pd.DataFrame, other: pd.DataFrame) -> Table | None:
    if (other := where(other, metric="nmse")).empty:
        return None
    usual = single(rows, metric="nmse").merge(other[["dataset", "attack", "s_ns"]])
    both = pd.concat([usual, other])
    labels = {"Data": both["dataset"].map(DATASETS), "Attack": both["attack"]}
    return Table(
        "stca-matrices",
        "An orthonormal matrix against the paper's i.i.d. one",
        grid(both, labels, "NMSE: " + both["matrix"]),
        "Clean codes. A square i.i.d. matrix is so ill-conditioned that its pseudo-inverse "
        "recovers almost nothing. The ridge's penalty makes up for most of that.",
    )
