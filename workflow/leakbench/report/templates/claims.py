"""The paper's claims, each with the rule and the number that decide it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from leakbench.report.parts import Table
from leakbench.report.templates.paper_figures import with_rates
from leakbench.report.templates.rows import (
    DATASETS,
    PAPER_DECODERS,
    at_main_sparsity,
    value_of,
    where,
)
from leakbench.templates.theory import shannon_bound

NEAR_DB, ALIKE_NMSE, UNDONE, PARTLY_UNDONE = 1.0, 0.05, 0.9, 0.25
Outcome = tuple[str, str]
NOT_RUN = ("not run", "")


def _outcome(holds: pd.Series | list[bool]) -> str:
    return "reproduced" if all(holds) else "partly" if any(holds) else "not reproduced"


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
    return _outcome(gaps.max(axis=1) <= NEAR_DB), ". ".join(ends)


def _alike(rows: pd.DataFrame) -> Outcome:
    if (clean := _clean(rows, "gaussian")).empty:
        return NOT_RUN
    gaps = (clean["cnn"] - clean["pseudo-inverse"]).abs()
    return _outcome(gaps <= ALIKE_NMSE), f"NMSE differs by at most {gaps.max():.3f}"


def _cnn_ahead(rows: pd.DataFrame) -> Outcome:
    if (clean := _clean(rows, "mnist")).empty:
        return NOT_RUN
    ratios = clean["cnn"] / clean["pseudo-inverse"]
    share = f"{ratios.min():.0%} to {ratios.max():.0%}"
    return _outcome(ratios < 1), f"The CNN has {share} of the pseudo-inverse's error"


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
    return (_outcome(holds), ". ".join(numbers)) if holds else NOT_RUN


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
    outcome = _outcome([min(shares.values()) >= UNDONE, max(shares.values()) >= PARTLY_UNDONE])
    return outcome, ". ".join(f"{label}: {share:.0%}" for label, share in shares.items())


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
        ("The CNN is ahead on MNIST", *_cnn_ahead(errors), "Lower NMSE at every rate"),
        (
            "Ambiguization raises the attacker's error",
            *_noise_hurts(main),
            "NMSE rises with every step of S_ns",
        ),
        (
            "The authorised user undoes the ambiguization",
            *_undone(main),
            f"The best S_y removes {UNDONE:.0%} of the added error (partly: {PARTLY_UNDONE:.0%})",
        ),
    ]
    return Table(
        "stca-claims",
        "The paper's claims",
        pd.DataFrame(listed, columns=["Claim", "Outcome", "Deciding numbers", "Rule"]),
        'The paper states these in words, so the rules are ours. "Partly" means that a rule holds '
        "at some rates, or for some decoders, and not all.",
    )
