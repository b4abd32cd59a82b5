"""Signs that an evaluation overstates privacy, each with its cause and remedy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from leakbench.report.parts import Flag
from leakbench.report.speech.labels import at, condition_label, threat_labels
from leakbench.report.speech.measurements import Rows
from leakbench.report.speech.training import NOTABLE_GAIN, Run

FEW_SPEAKERS = 20
USELESS_ON_PLAIN = {"wer": 40, "eer": 20}
# Whatever these weaker attackers can do, the stronger one could do too.
WEAKER = {
    "semi-informed": ["ignorant"],
    "ciphertext-only": ["ignorant"],
    "known-plaintext": ["ignorant", "ciphertext-only"],
    "server": ["ignorant", "ciphertext-only"],
}


def flags(
    rows: Rows, scheme: str, metrics: Sequence[str], runs: Sequence[Run], speakers: int | None
) -> list[Flag]:
    """`metrics` are those on which the scheme is judged."""
    runs = [run for run in runs if run.scheme == scheme]
    attacks = rows.attacks(scheme)
    return [
        *_failed(runs),
        *_still_improving(runs),
        *(flag for metric in metrics for flag in _beaten(attacks, metric)),
        *(flag for metric in metrics for flag in _useless_on_plain(rows, metric)),
        *_worse_than_chance(attacks),
        *_few_speakers(speakers),
    ]


def _which(runs: Sequence[Run]) -> str:
    n_keys = defaultdict(list)
    for run in runs:
        n_keys[condition_label(run.condition)].append(run.n_keys)
    return "; ".join(label + at(counts) for label, counts in n_keys.items())


def _failed(runs: Sequence[Run]) -> Iterator[Flag]:
    for failure in sorted({run.failure for run in runs} - {""}):
        yield Flag(
            "An attacker collapsed",
            f"The checkpoint kept {failure} ({_which([r for r in runs if r.failure == failure])}). "
            "This is a failed attack, not privacy.",
            "Lower the learning rate, or match the plain model's features before CTC training.",
        )


def _still_improving(runs: Sequence[Run]) -> Iterator[Flag]:
    if improving := [run for run in runs if run.last_gain >= NOTABLE_GAIN and not run.failure]:
        yield Flag(
            "An attacker was still improving",
            f"The last validation check was the best, by up to "
            f"{max(run.last_gain for run in improving):.0%} over the one before "
            f"({_which(improving)}), so these error rates overstate privacy.",
            "Train for more steps.",
        )


def _beaten(attacks: Rows, metric: str) -> Iterator[Flag]:
    for threat, weaker_threats in WEAKER.items():
        pairs = [
            (strong, weak)
            for at_n in (attacks.where(n_keys=n) for n in attacks.n_keys)
            if (strong := at_n.where(threat=threat).strongest(metric))
            and (weak := at_n.where(threat=weaker_threats).strongest(metric))
            and strong.bounds[0] > weak.bounds[1]
        ]
        if pairs:
            strong, weak = max(pairs, key=lambda pair: pair[0].value - pair[1].value)
            yield Flag(
                "An attacker did worse than a weaker one",
                f"The {threat_labels(threat)[0].lower()} attacker's {metric.upper()} is higher"
                f"{at([pair[0].n_keys for pair in pairs])}, beyond the intervals: at worst "
                f"{strong.value:.1f}% against {weak.value:.1f}% "
                f"({condition_label(weak.condition)}).",
                "Give it more training data and steps."
                if threat == "semi-informed"
                else "Check that the attack suits this scheme and these recordings.",
            )


def _useless_on_plain(rows: Rows, metric: str) -> Iterator[Flag]:
    if (plain := rows.plain(metric)) and plain.value > USELESS_ON_PLAIN[metric]:
        yield Flag(
            "The attacker's model is weak on plain speech",
            f"{metric.upper()} is {plain.value:.1f}% with no protection at all.",
            "Check the corpus's labels, and use a model that suits its language and recordings.",
        )


def _worse_than_chance(attacks: Rows) -> Iterator[Flag]:
    if inverted := [row for row in attacks.where(metric="eer") if row.low > 50]:
        yield Flag(
            "An attacker did worse than chance",
            f"EER is above 50%, beyond its interval ({condition_label(inverted[0].condition)}"
            f"{at([inverted[0].n_keys])}). Reversed, those scores would identify speakers.",
            "Check the trial labels, and whether the scheme treats enrolment and trials alike.",
        )


def _few_speakers(speakers: int | None) -> Iterator[Flag]:
    if speakers and speakers < FEW_SPEAKERS:
        yield Flag(
            "Too few evaluation speakers",
            f"Intervals resample speakers, and with only {speakers} they are unreliable.",
            f"Evaluate on at least {FEW_SPEAKERS} speakers.",
        )
