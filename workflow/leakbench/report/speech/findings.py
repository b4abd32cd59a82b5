"""The sentences under a verdict: what each attacker recovers, and what the user pays."""

from collections.abc import Iterator, Sequence

from leakbench.report.numbers import listed, number
from leakbench.report.speech.labels import at, condition_label, threat_labels
from leakbench.report.speech.measurements import NEVER_REPEATING, ORTHOGONAL, Row, Rows
from leakbench.report.speech.outcomes import CHANCE

SPELT_OUT = {"wer": "word error rate (WER)", "eer": "speaker equal error rate (EER)"}
UNMEASURED = {"wer": "the words, which needs transcripts", "eer": "identity, which needs speakers"}


def findings(rows: Rows, scheme: str, metrics: Sequence[str]) -> Iterator[str]:
    attacks = rows.attacks(scheme)
    if plain := [row for metric in metrics if (row := rows.plain(metric))]:
        yield (
            "Plain speech (control): "
            + listed(f"{SPELT_OUT[row.metric]} {row.value:.1f}%" for row in plain)
            + ". An attacker who learns nothing gets about "
            + listed(f"{CHANCE[row.metric]}%" for row in plain)
            + "."
        )
    for threat in attacks.threats:
        if recovered := list(_recovered(attacks.where(threat=threat), metrics)):
            yield f"{threat_labels(threat)[0]} attacker: {' '.join(recovered)}"
    if limit := list(_rates(rows.where(scheme=scheme, condition=NEVER_REPEATING), metrics)):
        yield f"If the key never repeated: {' '.join(limit)}"
    yield f"Cost to the authorised user: {_cost(rows, scheme)}"
    if missing := [UNMEASURED[metric] for metric in metrics if not attacks.strongest(metric)]:
        yield f"Not measured: leakage of {', and of '.join(missing)}."


def _recovered(attacks: Rows, metrics: Sequence[str]) -> Iterator[str]:
    yield from _rates(attacks, metrics)
    if exact := _best(attacks, "exact"):
        yield f"{_span(exact, '%')} of utterances come back sample for sample."
    elif snr := _best(attacks, "snr"):
        yield f"The audio comes back with a median SNR of {_span(snr, ' dB')}."
    yield from _strongest(attacks.where(failed=False), metrics)


def _rates(attacks: Rows, metrics: Sequence[str]) -> Iterator[str]:
    for metric in metrics:
        by_n = [row for n in attacks.n_keys if (row := attacks.where(n_keys=n).strongest(metric))]
        if working := [row for row in by_n if not row.failed]:
            yield f"{metric.upper()} {_span(working, '%', with_n=True)}."
        if failed := [row.n_keys for row in by_n if row.failed]:
            yield f"Training the recogniser failed{at(failed)}."


def _strongest(attacks: Rows, metrics: Sequence[str]) -> Iterator[str]:
    """Name the strongest attacks, unless the threat model's name already does."""
    best = [row for metric in metrics if (row := attacks.strongest(metric))]
    if all(row.condition == row.threat and row.metric in metrics for row in best):
        return
    names = {
        row.metric[:3].upper(): f"“{condition_label(row.condition)}”"
        + " with the second listener" * (row.metric == "wer_listener")
        for row in best
    }
    if len(distinct := set(names.values())) == 1:
        yield f"The strongest attack is {distinct.pop()}."
    else:
        yield f"The strongest attack is {listed(f'{v} for {k}' for k, v in names.items())}."


def _best(attacks: Rows, metric: str) -> list[Row]:
    rows = attacks.where(metric=metric)
    return [max(rows.where(n_keys=n), key=lambda row: row.value) for n in rows.n_keys]


def _span(rows: Sequence[Row], unit: str, with_n: bool = False) -> str:
    ordered = sorted(rows, key=lambda row: row.value)
    ends = ordered[0], ordered[-1]
    least, most = (f"{row.value:.1f}{unit}" for row in ends)
    if least == most:
        return least + at([row.n_keys for row in rows if with_n])
    if not with_n:
        return f"{least} to {most}"
    return f"from {least}{at([ends[0].n_keys])} to {most}{at([ends[1].n_keys])}"


def _cost(rows: Rows, scheme: str) -> str:
    keyed = scheme == ORTHOGONAL
    served = rows.where(scheme=scheme, condition="correct-key" if keyed else "ignorant")
    changes = []
    for metric in ("wer", "eer") if keyed else ("wer",):
        if (plain := rows.plain(metric)) and (measured := served.where(metric=metric)):
            worst = max(row.value for row in measured)
            changes.append(
                f"{metric.upper()} stays at {worst:.1f}%"
                if f"{worst:.1f}" == f"{plain.value:.1f}"
                else f"{metric.upper()} goes from {plain.value:.1f}% to {worst:.1f}%"
            )
    if gaps := served.where(metric="logit_gap"):
        changes.append(f"logits differ by at most {number(max(row.value for row in gaps))}")
    if not changes:
        return "not measured."
    return f"{'with the correct key' if keyed else 'on the protected speech'}, {listed(changes)}."
