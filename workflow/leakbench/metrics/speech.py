"""The metrics of a speech study. Rates are in percent, and intervals resample speakers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from leakbench.errors import InputError
from leakbench.metrics.bootstrap import eer_interval, ratio_interval
from leakbench.metrics.metric import Estimate, Evidence, Metric
from leakbench.metrics.verification import eer, verification_metrics
from leakbench.metrics.wer import error_counts

Interval = tuple[float, float, float]
Gallery = tuple[np.ndarray, list[str], list[str]]  # scores, enrolled speakers, tried speakers


def percentage(counts: Any, totals: Any, subjects: Any, evidence: Evidence) -> Interval:
    low, high = ratio_interval(counts, totals, subjects, evidence.rng)
    return 100 * np.sum(counts) / max(np.sum(totals), 1e-12), 100 * low, 100 * high


def _known(evidence: Evidence, *columns: str) -> Any:
    return evidence.samples.reindex(columns=["subject", *columns]).dropna()


def word_error_rate(column: str, evidence: Evidence) -> Estimate | None:
    rows = _known(evidence, "reference", column)
    errors, words = error_counts(rows.reference, rows[column])
    return percentage(errors, words, rows.subject, evidence) if words.any() else None


def share(column: str, evidence: Evidence) -> Estimate | None:
    if (rows := _known(evidence, column)).empty:
        return None
    return percentage(rows[column].astype(float), np.ones(len(rows)), rows.subject, evidence)


def _summary(column: str, summarise: Callable[..., Any], evidence: Evidence) -> Estimate | None:
    rows = _known(evidence, column)
    return float(summarise(rows[column])) if len(rows) else None


def _eer(query: str, evidence: Evidence) -> Interval | None:
    trials = evidence.trials
    trials = trials.query(query) if trials is not None and query else trials
    if trials is None or trials.target.nunique() < 2:
        return None
    if query not in evidence.found:
        scored = trials.score.to_numpy(), trials.target.to_numpy()
        low, high = eer_interval(*scored, trials.subject, trials.other, evidence.rng)
        evidence.found[query] = 100 * eer(*scored), 100 * low, 100 * high
    return evidence.found[query]


_FEMALE, _MALE = partial(_eer, "gender == 'f'"), partial(_eer, "gender == 'm'")


def _gender_mean(evidence: Evidence) -> Estimate | None:
    """The two rest on different speakers, so their margins add in quadrature."""
    if not ((female := _FEMALE(evidence)) and (male := _MALE(evidence))):
        return None
    value = (female[0] + male[0]) / 2
    below, above = (np.hypot(female[i] - female[0], male[i] - male[0]) / 2 for i in (1, 2))
    return value, value - below, value + above


def _verification(name: str, scale: float, evidence: Evidence) -> Estimate | None:
    if (trials := evidence.trials) is None or trials.target.nunique() < 2:
        return None
    if "all" not in evidence.found:
        evidence.found["all"] = verification_metrics(
            trials.score.to_numpy(), trials.target.to_numpy()
        )
    return scale * getattr(evidence.found["all"], name)


def balanced_accuracy(column: str, values: int) -> Metric:
    """Of the probe for a label, each of whose `values` weighs the same."""

    def compute(evidence: Evidence) -> Estimate | None:
        rows = _known(evidence, f"true {column}", f"guessed {column}")
        true, guessed = rows.iloc[:, 1], rows.iloc[:, 2]
        weights = 1 / true.map(true.value_counts()).astype(float)
        is_whole = 1 < true.nunique() == values
        return (
            percentage(weights * (true == guessed), weights, rows.subject, evidence)
            if is_whole
            else None
        )

    label = f"{column.capitalize()} inferred (%)"
    return Metric(f"{column}_accuracy", label, 100 / max(values, 1), False, compute, column)


def identification(galleries: Sequence[Gallery], seed: int) -> Iterator[Metric]:
    """Top-1 identification and singling out. Their chance depends on the number of speakers."""
    from leakbench.metrics.identification import singling_out, top_one

    single_out = partial(singling_out, rng=np.random.default_rng(seed))
    rules = {
        ("top1", "Identified, top-1 (%)"): top_one,
        ("singling_out", "Singled out (%)"): single_out,
    }
    for (name, label), rule in rules.items():
        with suppress(InputError):  # too few speakers or utterances for it
            found = [rule(*gallery) for gallery in galleries]  # type: ignore[operator]
            hits, totals, subjects = [
                np.concatenate([getattr(one, c) for one in found])
                for c in ("hits", "totals", "subjects")
            ]
            chance = np.average(
                [one.chance for one in found], weights=[one.totals.sum() for one in found]
            )
            yield Metric(
                name, label, 100 * chance, False, partial(percentage, hits, totals, subjects)
            )


EER = Metric("eer", "EER (%)", 50, True, partial(_eer, ""), "speaker")
METRICS = [
    Metric("wer", "WER (%)", 100, True, partial(word_error_rate, "text"), "words"),
    Metric(
        "wer_listener",
        "Second listener's WER (%)",
        100,
        True,
        partial(word_error_rate, "listener"),
        "words",
    ),
    Metric("exact", "Utterances (%): exact", 0, False, partial(share, "exact"), "recording"),
    Metric("claimed", "Utterances (%): claimed", 0, False, partial(share, "claimed")),
    Metric("snr", "Median SNR (dB)", 0, False, partial(_summary, "snr", np.median), "recording"),
    Metric("key_error", "Largest key error", None, True, partial(_summary, "key_error", np.max)),
    EER,
    Metric("eer_female", "EER (%): female", 50, True, _FEMALE),
    Metric("eer_male", "EER (%): male", 50, True, _MALE),
    Metric("eer_gender_mean", "EER (%): mean of the two", 50, True, _gender_mean),
    Metric(
        "eer_cross_session", "EER (%): across sessions", 50, True, partial(_eer, "several_sessions")
    ),
    Metric("rocch_eer", "ROCCH-EER (%)", 50, True, partial(_verification, "rocch_eer", 100)),
    Metric("min_dcf", "minDCF", 1, True, partial(_verification, "min_dcf", 1)),
    Metric("cllr", "Cllr", 1, True, partial(_verification, "cllr", 1)),
    Metric("min_cllr", "minCllr", 1, True, partial(_verification, "min_cllr", 1)),
    Metric("linkability", "Linkability", 0, False, partial(_verification, "linkability", 1)),
]
