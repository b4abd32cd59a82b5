"""The paper's claims, each with the rule and the numbers that decide it."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from leakbench.metrics.verdict_flags import NOTHING_LEARNT
from leakbench.metrics.verdict_shares import CAME_BACK, FEWEST_SUBJECTS, Row
from leakbench.papers.orthogonal.report.attackers import OURS, papers_attacker
from leakbench.papers.orthogonal.report.published import published_curve
from leakbench.report.claims import NOT_RUN, Claim, Outcome, claims_table, outcome
from leakbench.report.numbers import interval
from leakbench.report.parts import Table

METRICS = ("wer", "eer")
SAME, SLIGHT = 0.5, 10  # points of WER or EER
CONCEALED = 20  # an EER below all that the paper gives for more than one matrix
UNDERTRAINED = {"small-budget", "short-of-paper", "improving", "synthetic", "few-background"}
FATES = {
    "reproduced": "holds against",
    "partly": "holds in part against",
    "not reproduced": "overturned by",
    "inconclusive": "inconclusive for",
}
STRONGER = {OURS: "our semi-informed attacker", "key-recovery": "key recovery"}
LOW_PASS = (
    "The paper gives only the filter's cut-off, and its slope decides the sign. In a separate test "
    "on dev-clean at N = 1, our second-order filter lowered WER by 5.8 points and a steep one "
    "raised it by 2.9, since it also removes the speech above 4 kHz."
)


@dataclass(frozen=True)
class Rate:
    """A percentage with its 95% interval. Without bounds it decides nothing."""

    value: float
    low: float = math.nan
    high: float = math.nan
    undertrained: bool = False

    @classmethod
    def of(cls, row: Row) -> Self:
        flags = set(row["flag"].split(";"))
        if flags & NOTHING_LEARNT or row["subjects"] < FEWEST_SUBJECTS:
            return cls(row["value"])
        return cls(row["value"], row["low"], row["high"], bool(flags & UNDERTRAINED))

    def __sub__(self, other: Self) -> "Rate":
        """Zou and Donner's interval for independent estimates, which is wide for paired ones."""
        value = self.value - other.value
        below = math.hypot(self.value - self.low, other.high - other.value)
        above = math.hypot(self.high - self.value, other.value - other.low)
        return Rate(value, value - below, value + above)

    def exceeds(self, limit: float) -> bool | None:
        return True if self.low > limit else False if self.high <= limit else None

    def __str__(self) -> str:
        return interval(self.value, self.low, self.high, 1)


def _curve(rows: pd.DataFrame, attack: str, metric: str) -> dict[int, Rate]:
    """By rising N, under the best verifier."""
    own = rows[(rows.attack == attack) & (rows.metric == metric)].dropna(subset="n_keys")
    best = own.sort_values(["n_keys", "value"]).drop_duplicates("n_keys")
    return {int(row["n_keys"]): Rate.of(row) for row in best.to_dict("records")}


def _gaps(rows: pd.DataFrame, attack: str, base: str) -> dict[str, dict[int, Rate]]:
    """By metric and N, an attack's rate less that of `base`, under the verifiers that both met."""
    gaps = {}
    for metric in METRICS:
        pair = [rows[(rows.attack == a) & (rows.metric == metric)] for a in (attack, base)]
        both = rows[rows.model.isin(set(pair[0].model) & set(pair[1].model))]
        own, other = _curve(both, attack, metric), _curve(both, base, metric)
        if base == "plain" and own:
            plain = pair[1][pair[1].model.isin(both.model)].nsmallest(1, "value")
            other = dict.fromkeys(own, Rate.of(plain.iloc[0]))
        if found := {n: own[n] - other[n] for n in own if n in other}:
            gaps[metric] = found
    return gaps


def _at_every_n(
    gaps: Mapping[str, Mapping[int, Rate]],
    holds: Callable[[Rate], bool | None],
    badness: Callable[[Rate], float],
    change: str,
) -> Outcome:
    """The numbers are those of the N that is worst for the claim."""
    if not gaps:
        return NOT_RUN
    worst = {metric: max(own, key=lambda n: badness(own[n])) for metric, own in gaps.items()}
    numbers = (f"{metric.upper()} {gaps[metric][n]} at N = {n}" for metric, n in worst.items())
    cases = [holds(gap) for own in gaps.values() for gap in own.values()]
    tally = f"Shown in {cases.count(True)} of {len(cases)} cases, refuted in {cases.count(False)}. "
    return outcome(cases), f"{tally * (not all(cases))}{change}: {'; '.join(numbers)}"


def _lossless(rows: pd.DataFrame) -> Outcome:
    gaps = _gaps(rows, "correct-key", "plain")
    if not gaps:
        return NOT_RUN
    largest = {metric: max(abs(gap.value) for gap in own.values()) for metric, own in gaps.items()}
    numbers = [f"{metric.upper()} differs by at most {gap:.2f}" for metric, gap in largest.items()]
    cases = [gap <= SAME for gap in largest.values()]
    if len(same := rows.value[rows.metric == "same_transcripts"]):
        numbers.append(f"{same.min():.0f}% of transcripts are the same")
        cases.append(same.min() == 100)
    return outcome(cases), "; ".join(numbers)


def _higher(rows: pd.DataFrame, attack: str, base: str) -> Outcome:
    gaps = _gaps(rows, attack, base)
    return _at_every_n(gaps, lambda gap: gap.exceeds(0), lambda gap: -gap.value, "Smallest gap")


def _filter_is_slight(rows: pd.DataFrame) -> Outcome:
    def holds(gain: Rate) -> bool | None:
        return None if (is_large := gain.exceeds(SLIGHT)) is None else not is_large

    gains = _gaps(rows, "ignorant", "ignorant-lowpass")
    return _at_every_n(gains, holds, lambda gain: gain.value, "Largest gain")


def _filter_helps(rows: pd.DataFrame) -> Outcome:
    gains = _gaps(rows, "ignorant", "ignorant-lowpass")
    return _at_every_n(gains, lambda g: g.exceeds(0), lambda g: -g.value, "Smallest gain")


def _rises(rows: pd.DataFrame, attack: str, published: str = OURS) -> Outcome:
    cases, numbers = [], []
    for metric in METRICS:
        if len(curve := _curve(rows, attack, metric)) > 1:
            first, *_, last = curve
            rise, paper = curve[last] - curve[first], published_curve(published, metric)
            start, end = np.interp([first, last], list(paper), list(paper.values()))
            too_small = rise.high < (end - start) / 2
            cases.append(True if rise.low > 0 else False if too_small else None)
            ends = f"{curve[first].value:.1f} to {curve[last].value:.1f}"
            numbers.append(f"{metric.upper()} {ends}, a rise of {rise}")
    return (outcome(cases), "; ".join(numbers)) if cases else NOT_RUN


def _concealed(rows: pd.DataFrame, attack: str) -> Outcome:
    if not (curve := _curve(rows, attack, "eer")) or (n := max(curve)) == 1:
        return NOT_RUN
    numbers, holds = f"EER {curve[n]} at N = {n}", curve[n].exceeds(CONCEALED)
    if holds and curve[n].undertrained:
        return outcome([None]), f"{numbers}, but its training is flagged"
    return outcome([holds]), numbers


def _irreversible(rows: pd.DataFrame, attack: str) -> Outcome:
    """An attack that fails shows nothing, so this claim can only fall."""
    if not (curve := _curve(rows, attack, "exact")):
        return NOT_RUN
    shares = [rate.value for rate in curve.values()]
    numbers = (
        f"{shares[0]:.1f}% of utterances come back exactly at N = {min(curve)}"
        + f", and {shares[-1]:.1f}% at N = {max(curve)}" * (len(curve) > 1)
    )
    return outcome(False if share >= CAME_BACK["exact"] else None for share in shares), numbers


def _against(
    attacks: Iterable[str], judge: Callable[[str], Outcome], claim: str
) -> Iterator[Claim]:
    """The claim again, for each of our stronger attackers that ran."""
    for attack in attacks:
        word, numbers = judge(attack)
        if numbers:
            yield claim, f"{FATES[word]} {STRONGER[attack]}", numbers, "The same"


def _listed(rows: pd.DataFrame, theirs: str) -> Iterator[Claim]:
    ours = [attack for attack in STRONGER if attack != theirs]
    rising = "Both rise from the least N to the greatest. It fails below half the paper's rise"
    yield (
        "With the correct key, the encrypted model loses nothing",
        *_lossless(rows),
        f"WER and EER within {SAME:g} points of plain, and the same transcripts, at every N",
    )
    yield (
        "A wrong key raises WER and EER",
        *_higher(rows, "wrong-key", "plain"),
        "Both are above plain at every N",
    )
    yield (
        "More matrices hinder the ignorant attacker",
        *_rises(rows, "ignorant", "ignorant"),
        rising,
    )
    yield (
        "Low-pass filtering helps the ignorant attacker",
        *_filter_helps(rows),
        "It lowers WER and EER at every N. In the paper's table, EER falls at two of five",
    )
    yield (
        "The scheme withstands that filter",
        *_filter_is_slight(rows),
        f"It lowers neither by over {SLIGHT} points, at any N",
    )
    yield (
        "The semi-informed attacker beats the ignorant one",
        *_higher(rows, "ignorant", theirs),
        "Lower WER and EER at every N",
    )
    claim = "More matrices hinder the semi-informed attacker"
    yield claim, *_rises(rows, theirs), rising
    yield from _against(ours, partial(_rises, rows), claim)
    claim = "The speaker stays concealed from an attacker who knows the scheme"
    rule = f"EER above {CONCEALED}% at the greatest N, if that is over 1. The paper has 22 to 27%"
    yield claim, *_concealed(rows, theirs), rule
    yield from _against(ours, partial(_concealed, rows), claim)
    claim = "Without the key, nobody gets the speech back"
    rule = "Under half of the utterances come back exactly, at every N"
    yield claim, "not tested by the paper", "", rule
    yield from _against(["key-recovery"], partial(_irreversible, rows), claim)


def claims(rows: pd.DataFrame, study: Mapping[str, Any], caveat: str) -> Table:
    """`rows` are those of the paper's protocol: a key for each utterance, and the first seed."""
    notes = (
        "An outcome is for the paper's attacker, unless it names one of ours. A comparison counts "
        "only if its 95% interval (in brackets) decides it: “partly” means that a rule is shown in "
        "some of its cases (N, WER or EER) and not in all, and “inconclusive” that none is "
        "decided. A difference's interval takes its two rates as independent, which tends to "
        "widen it.",
        LOW_PASS * bool((rows.attack == "ignorant-lowpass").any()),
        caveat,
    )
    listed = list(_listed(rows, papers_attacker(rows, study)))
    return claims_table("speech-claims", listed, " ".join(filter(None, notes)))
