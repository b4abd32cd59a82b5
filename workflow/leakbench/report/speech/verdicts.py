"""A verdict on each scheme, from its strongest attacker."""

from collections import defaultdict
from collections.abc import Sequence

from leakbench.report.numbers import listed
from leakbench.report.parts import Flag, Level, Verdict
from leakbench.report.results import Results
from leakbench.report.speech.findings import findings
from leakbench.report.speech.flags import flags
from leakbench.report.speech.labels import at, threat_labels
from leakbench.report.speech.measurements import ORTHOGONAL, Rows
from leakbench.report.speech.outcomes import outcome
from leakbench.report.speech.training import Run

METRIC_OF = {"words": "wer", "speaker": "eer"}
SECRETS = {"wer": "the words", "eer": "the speaker's identity", "recording": "the recording itself"}
LEAKS: dict[Level, str] = {"broken": "It gives away", "leaks": "It partly reveals"}
NO_ADAPTED_ATTACKER = Flag(
    "No semi-informed attacker",
    "No attacker was trained on this scheme's output, and ignorant attackers overstate privacy.",
    "Supply protected training audio, or the scheme as Python code, and run that attack.",
)


def verdict(results: Results, rows: Rows, runs: Sequence[Run], scheme: str) -> Verdict:
    hides = results.study.get("schemes", {}).get(scheme, {}).get("hides", METRIC_OF)
    metrics = [metric for secret, metric in METRIC_OF.items() if secret in hides]
    raised = flags(rows, scheme, metrics, runs, results.record("corpus.json").get("speakers"))
    level: Level
    if scheme != ORTHOGONAL and not rows.attacks(scheme).where(threat="semi-informed"):
        raised.insert(0, NO_ADAPTED_ATTACKER)
        level = "undecided"
        headline = (
            "No privacy verdict: no attacker was trained on this scheme's output. "
            "The figures below show only what an unprepared attacker gets."
        )
    else:
        level, headline = _judge(rows, scheme, metrics, bool(raised))
    return Verdict(scheme, headline, list(findings(rows, scheme, metrics)), raised, level)


def _judge(rows: Rows, scheme: str, metrics: Sequence[str], flagged: bool) -> tuple[Level, str]:
    attacks = rows.attacks(scheme)
    outcomes = {
        (metric, n): outcome(attacks.where(n_keys=n), metric, rows)
        for metric in (*metrics, "recording")
        for n in attacks.n_keys
    }
    if found := [level for level in LEAKS if level in outcomes.values()]:
        return found[0], " ".join(_leak(level, outcomes, attacks, rows) for level in found)
    judged = {level for (metric, _), level in outcomes.items() if metric in metrics}
    if judged == {"resists"} and not flagged:
        return "resists", (
            f"No attack tried here recovered {listed((SECRETS[m] for m in metrics), 'or')}. "
            "That is evidence against these attackers only, not proof of privacy."
        )
    if flagged:
        reason = "the evaluation is flagged, and a weak attacker is not evidence of privacy"
    elif not all(attacks.where(threat="semi-informed").strongest(metric) for metric in metrics):
        reason = "no trained attacker was measured on all that the scheme should hide"
    else:
        reason = "the results are too uncertain to rule one out"
    return "undecided", f"No privacy verdict: no attack showed a clear leak, but {reason}."


def _leak(
    level: Level, outcomes: dict[tuple[str, int | None], Level], attacks: Rows, rows: Rows
) -> str:
    """Say what leaks, to whom, and at which N."""
    secrets = defaultdict(list)
    for metric, secret in SECRETS.items():
        if n_keys := [n for n in attacks.n_keys if outcomes.get((metric, n)) == level]:
            everywhere = len(n_keys) == len(attacks.n_keys) > 1
            where = " at every N tested" if everywhere else at(n_keys)
            whom = _attacker(level, metric, attacks.where(n_keys=n_keys), rows)
            secrets[f"{whom},{where}" if where else whom].append(secret)
    return " ".join(f"{LEAKS[level]} {listed(what)} to {whom}." for whom, what in secrets.items())


def _attacker(level: Level, metric: str, attacks: Rows, rows: Rows) -> str:
    """Who gets most of a partial leak, or the least informed attacker who gets it all."""
    if level == "leaks" and (strongest := attacks.strongest(metric)):
        return threat_labels(strongest.threat)[1]
    for threat in attacks.threats:
        own = attacks.where(threat=threat)
        if all(outcome(own.where(n_keys=n), metric, rows) == level for n in attacks.n_keys):
            return threat_labels(threat)[1]
    return "the attackers below"
