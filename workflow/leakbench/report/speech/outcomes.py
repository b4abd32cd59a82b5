"""The rule that turns an attacker's result into a level."""

from leakbench.report.parts import Level
from leakbench.report.speech.measurements import Rows

CHANCE = {"wer": 100, "eer": 50}
HIDDEN = {"wer": 80, "eer": 40}  # an error rate below this is a leak
NEAR_PLAIN = 0.1  # share of the way from plain speech to chance
RECOVERED = {"exact": 50, "snr": 20}  # either means that most recordings came back


def outcome(attacks: Rows, metric: str, everything: Rows) -> Level:
    """Judge "wer", "eer" or "recording" by the strongest of these attacks, at one setting."""
    if metric == "recording":
        rows = attacks.where(metric=list(RECOVERED))
        return "broken" if any(row.value >= RECOVERED[row.metric] for row in rows) else "undecided"
    if not (strongest := attacks.strongest(metric)):
        return "undecided"
    low, high = strongest.bounds
    if strongest.value < HIDDEN[metric] and high < CHANCE[metric]:
        plain = everything.plain(metric)
        if plain and strongest.value <= plain.value + NEAR_PLAIN * (CHANCE[metric] - plain.value):
            return "broken"
        return "leaks"
    adapted = attacks.get(threat="semi-informed", metric=metric, failed=False)
    return "resists" if adapted and low >= HIDDEN[metric] else "undecided"
