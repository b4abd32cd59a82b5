"""The speech tables. A table with nothing to show is None."""

from collections.abc import Sequence
from statistics import mean, stdev
from typing import Any

import pandas as pd

from leakbench.report.numbers import number
from leakbench.report.parts import Table
from leakbench.report.results import Results, count
from leakbench.report.speech.labels import (
    METRICS,
    condition_label,
    condition_order,
    setting_label,
    threat_labels,
)
from leakbench.report.speech.measurements import FAILED_MARK, ORTHOGONAL, Row, Rows

SHARED = "-shared-key"
HEADLINE_THREATS = ["ignorant", "semi-informed", "ciphertext-only"]
MOST_EXPOSED = 5


def headline_table(rows: Rows) -> Table | None:
    attacks = Rows([row for scheme in rows.schemes for row in rows.attacks(scheme)])
    columns = {
        f"{METRICS[metric]}: {threat_labels(threat)[0].lower()}": (metric, threat)
        for metric in ("wer", "eer")
        for threat in HEADLINE_THREATS
        if attacks.where(threat=threat).strongest(metric)
    }
    plain = {name: _cell(rows.plain(metric), False) for name, (metric, _) in columns.items()}
    records = [{"Scheme": "None (control)"} | plain]
    for scheme in attacks.schemes:
        for n in attacks.where(scheme=scheme).n_keys:
            setting = attacks.where(scheme=scheme, n_keys=n)
            cells = {
                name: _cell(setting.where(threat=threat).strongest(metric), False)
                for name, (metric, threat) in columns.items()
            }
            records.append({"Scheme": setting_label(scheme, n)} | cells)
    note = (
        "Lower means that more leaks. Each cell is the worst case over that threat model's "
        "attacks, listeners, training seeds and shared keys."
    )
    if set(attacks.schemes) - {ORTHOGONAL}:
        note += " For a scheme that should keep the words, WER is a cost and not a leak."
    title = "The strongest attack under each threat model"
    return _table("speech-headline", title, records if columns else [], note)


def rates_table(name: str, title: str, rows: Rows, note: str = "") -> Table | None:
    """WER and EER by condition and N, beside the published values where there are any."""
    records = []
    published = _published if ORTHOGONAL in rows.schemes else lambda row: None
    for labels, own in _settings(rows.where(metric=["wer", "wer_listener", "eer"])):
        first = own.rows[0]
        if first.condition.endswith(SHARED):
            continue
        wer, eer = own.get(metric="wer"), own.get(metric="eer")
        shared = rows.get(condition=first.condition + SHARED, n_keys=first.n_keys, metric="eer")
        cells = {
            "WER (%): measured": _cell(wer),
            "WER (%): second listener": _cell(own.get(metric="wer_listener")),
            "WER (%): published": published(wer),
            "EER (%): measured": _cell(eer),
            "EER (%): shared key": _cell(shared),
            "EER (%): published": published(eer),
        }
        records.append(labels | cells)
    if any(record["EER (%): shared key"] for record in records):
        note += " “Shared key” protects enrolment and trials with one key, as a deployment would."
    return _table(name, title, records, note)


def metrics_table(
    name: str, title: str, rows: Rows, metrics: list[str], note: str = ""
) -> Table | None:
    records = [
        labels | {METRICS[metric]: _cell(own.get(metric=metric)) for metric in metrics}
        for labels, own in _settings(rows.where(metric=metrics))
    ]
    return _table(name, title, records, note)


def seeds_table(rows: Rows) -> Table | None:
    records = []
    repeats = [c for c in rows.distinct("condition") if c.rpartition("-")[0].endswith("-seed")]
    further = rows.where(condition=repeats, metric=["wer", "eer"])
    for scheme, n, metric in dict.fromkeys((r.scheme, r.n_keys, r.metric) for r in further):
        runs = rows.where(
            scheme=scheme, n_keys=n, metric=metric, condition=["semi-informed", *repeats]
        )
        values = [row.value for row in runs]
        records.append(
            {"Scheme": setting_label(scheme, n), "Metric": METRICS[metric], "Seeds": len(values)}
            | {"Mean": number(mean(values), 1)}
            | {"Standard deviation": number(stdev(values), 1) if len(values) > 1 else None}
            | {"Lowest": number(min(values), 1), "Highest": number(max(values), 1)}
        )
    return _table("speech-seeds", "The semi-informed attacker over training seeds", records, "")


def exposed_table(results: Results, rows: Rows) -> Table | None:
    """The speakers with the lowest EER under each scheme's strongest trained attacker."""
    speakers = results.table("speakers.csv")
    if speakers.empty:
        return None
    # Names in a user's corpus may be real names. They appear only if its recordings do.
    named = not results.study.get("private") or bool(results.files("examples.json"))
    records = []
    for scheme in rows.schemes:
        attacks = rows.attacks(scheme)
        attacks = attacks.where(condition="semi-informed") or attacks
        if not (row := attacks.where(n_keys=attacks.n_keys[-1:]).strongest("eer")):
            continue
        own = speakers[(speakers.scheme == scheme) & (speakers.condition == row.condition)]
        own = own.loc[[count(n) == row.n_keys for n in own.n_keys]].dropna(subset="eer")
        exposed = own.sort_values(["eer", "speaker"]).head(MOST_EXPOSED)
        records += [
            {
                "Scheme": setting_label(scheme, row.n_keys),
                "Attack": condition_label(row.condition),
                "Speaker": speaker.speaker if named else f"Rank {rank}",
                "Gender": speaker.gender,
                "EER (%): this speaker": number(speaker.eer, 1),
                "EER (%): median speaker": number(own.eer.median(), 1),
            }
            for rank, (_, speaker) in enumerate(exposed.iterrows(), 1)
        ]
    note = "Each speaker has few trials, so these rates are rough."
    if not named:
        note += " The names are withheld, because the corpus is private."
    return _table("speech-exposed", "The most exposed speakers", records, note)


def _settings(rows: Rows) -> list[tuple[dict[str, Any], Rows]]:
    """Group by scheme, condition and N, with the labels that tell the groups apart."""
    schemes = ["none", *rows.schemes]
    keys = sorted(
        {(row.scheme, row.condition, row.n_keys) for row in rows},
        key=lambda key: (schemes.index(key[0]), condition_order(key[1]), key[2] or 0),
    )
    return [
        (
            {
                "Scheme": scheme if len(schemes) > 2 else None,
                "Condition": condition_label(condition),
                "N": None if n is None else str(n),
            },
            rows.where(scheme=scheme, condition=condition, n_keys=n),
        )
        for scheme, condition, n in keys
    ]


def _cell(row: Row | None, bounds: bool = True) -> str | None:
    return row.cell(bounds) if row else None


def _published(row: Row | None) -> str | None:
    return number(row.published) if row and pd.notna(row.published) else None


def _table(name: str, title: str, records: Sequence[dict[str, Any]], note: str) -> Table | None:
    if not records:
        return None
    frame = pd.DataFrame(records).dropna(axis="columns", how="all")
    cells = [str(cell) for cell in frame.to_numpy().ravel()]
    if any(" [" in cell for cell in cells):
        note += " Brackets give 95% intervals from resampling speakers."
    if any(cell.endswith(FAILED_MARK) for cell in cells):
        note += f" {FAILED_MARK} Training collapsed: a failed attack, not privacy."
    return Table(name, title, frame, note.strip())
