"""Reasons to think that a template result overstates privacy, or is wrong."""

from collections.abc import Iterator

import pandas as pd

from leakbench.papers.stca.report.oracles import TOLERANCE, largest_deviation, shannon_margin
from leakbench.papers.stca.report.rows import DATASETS, datasets, single, strongest, value_of, where
from leakbench.report.numbers import listed, number
from leakbench.report.parts import Flag

ENOUGH_SPEAKERS, GOOD_JUDGE = 1000, 97


def of_stca(rows: pd.DataFrame) -> Iterator[Flag]:
    if (deviation := largest_deviation(rows)) > TOLERANCE:
        cause = f"A result differs from its closed form by {number(deviation)}."
        yield Flag("Gaussian data", cause, "Raise samples, sweep_samples and dimension.")
    if shannon_margin(rows) < -TOLERANCE:
        cause = "An attack beats Shannon's bound, which no honest decoder can."
        yield Flag("Gaussian data", cause, "Check that the attack cannot read the sources.")
    best = strongest(single(rows, metric="nmse"), ["dataset", "threat", "s_ns"])
    for (dataset, threat), failed in best[best["low"] > 1].groupby(["dataset", "threat"]):
        yield Flag(
            f"Attacks on {DATASETS[str(dataset)]}, with {threat}",
            f"At S_ns = {listed(failed['s_ns'])} even the best is worse than guessing, with an "
            "NMSE above 1. That shows a weak attacker, not privacy.",
            "Add an attack that learns from ambiguized codes, such as regression.",
        )
    if (judge := value_of(rows, attack="control-original", metric="accuracy")) < GOOD_JUDGE:
        cause = f"The classifier recognises only {judge:.1f}% of the original digits."
        yield Flag("Digit accuracy", cause, "Raise judge_steps, and train on all of MNIST.")
    if (speakers := value_of(rows, metric="background_speakers")) < ENOUGH_SPEAKERS:
        yield Flag(
            "Speaker templates",
            f"The attacker's prior rests on only {speakers:.0f} speakers, so the leak is "
            "probably understated.",
            "Train on a corpus with thousands of speakers, as the paper configuration does.",
        )


def of_decoys(rows: pd.DataFrame, defences: pd.DataFrame) -> Iterator[Flag]:
    for dataset in datasets(defences):
        tried = set(where(defences, dataset=dataset, scheme="decoys")["attack"])
        if missing := sorted(
            set(strongest(single(rows, dataset=dataset, metric="nmse"))["attack"]) - tried
        ):
            yield Flag(
                f"Decoys on {DATASETS[dataset]}",
                f"The strongest attack on plain STCA ({listed(missing)}) was not run against them.",
                "Add defence to that attack's experiments.",
            )
    if where(defences, templates=2).empty:
        cause = "No attack had a second template, which singles the source out."
        yield Flag("Pairs of templates", cause, "Add decoy-pairs to an attack's experiments.")
    if not defences["metric"].str.startswith("shortlist_").any():
        cause = "No attack tried to separate the decoys."
        yield Flag("Decoys", cause, "Add `separator: {experiments: [decoys]}` to the attacks.")
