"""Reasons to think that a template result overstates privacy, or is wrong."""

from collections.abc import Iterator

import pandas as pd

from leakbench.report.numbers import listed, number
from leakbench.report.parts import Flag
from leakbench.report.templates.oracles import TOLERANCE, largest_deviation, shannon_margin
from leakbench.report.templates.rows import DATASETS, datasets, single, strongest, value_of, where

STILL_IMPROVING, ENOUGH_SPEAKERS, GOOD_JUDGE = 0.05, 1000, 97


def _training(curves: pd.DataFrame) -> Iterator[Flag]:
    if curves.empty:
        return
    for (dataset, attack), own in curves.groupby(["dataset", "attack"], sort=False):
        early = own[own["tenth"] <= 0.8 * own["tenth"].max()].groupby("network")["error"].min()
        gain = (1 - own.groupby("network")["error"].min() / early).max()
        if gain > STILL_IMPROVING:
            yield Flag(
                f"{attack} on {DATASETS[str(dataset)]}",
                f"Validation error still fell by {gain:.0%} in the last fifth of training.",
                "Raise this attack's steps and further_steps.",
            )


def scheme_flags(rows: pd.DataFrame, curves: pd.DataFrame) -> Iterator[Flag]:
    yield from _training(curves)
    if (deviation := largest_deviation(rows)) > TOLERANCE:
        cause = f"A result differs from its closed form by {number(deviation)}."
        yield Flag("Gaussian data", cause, "Raise samples, sweep_samples and dimension.")
    if shannon_margin(rows) < -TOLERANCE:
        cause = "An attack beats Shannon's bound, which no honest decoder can."
        yield Flag("Gaussian data", cause, "Check that the attack cannot read the sources.")
    for dataset in datasets(rows):
        best = strongest(single(rows, dataset, "nmse"))
        if len(failed := best[best["low"] > 1]):
            yield Flag(
                f"Attacks on {DATASETS[dataset]}",
                f"At S_ns = {listed(failed['s_ns'])} even the best has an NMSE above 1. That shows "
                "a weak attacker, not privacy.",
                "Add an attack that learns a prior, such as regression or mixture.",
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


def defence_flags(rows: pd.DataFrame, defences: pd.DataFrame) -> Iterator[Flag]:
    for dataset in datasets(defences):
        tried = set(where(defences, dataset=dataset, scheme="decoys")["attack"])
        if missing := sorted(set(strongest(single(rows, dataset, "nmse"))["attack"]) - tried):
            yield Flag(
                f"Decoys on {DATASETS[dataset]}",
                f"The strongest attack on plain STCA ({listed(missing)}) was not run against them.",
                "Add defence to that attack's experiments.",
            )
    if not defences["metric"].str.startswith("shortlist_").any():
        cause = "No attack tried to separate the decoys."
        yield Flag("Decoys", cause, "Add `separator: {experiments: [decoys]}` to the attacks.")
