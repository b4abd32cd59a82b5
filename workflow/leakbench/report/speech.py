"""What only speech has: recordings, DET curves, exposed speakers and learning curves."""

import json
from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from leakbench.metrics.verdict_shares import Row
from leakbench.metrics.verdict_words import capital, listed, threat_order
from leakbench.report import style
from leakbench.report.labels import attack_label, attack_order, condition_label, setting_label
from leakbench.report.measurements import LABELS
from leakbench.report.numbers import number
from leakbench.report.parts import Clip, Figure, Listening, Section, Table, section
from leakbench.report.results import Results
from leakbench.study.results import COLUMNS

MEASURES = {
    "validation_loss": "Validation loss",
    "validation_wer": "Validation WER (%)",
    "validation_eer": "Validation EER (%)",
}
MOST_EXPOSED = 5
DET_TICKS = np.array([0.5, 2, 10, 30, 60, 90])
_probit = np.vectorize(NormalDist().inv_cdf, otypes=[float])


def listen(results: Results) -> Section | None:
    settings: dict[str, dict[str, Clip]] = {}
    original = {}
    for index in results.files("examples.json"):
        for entry in json.loads(index.read_bytes()):
            name, file = entry["condition"], index.parent / entry["file"]
            clip = {name: Clip(attack_label(name), file, entry.get("transcript") or "")}
            if name == "original":
                original = clip
            if entry["scheme"] != "none":
                settings.setdefault(setting_label(entry), {}).update(clip)
    return section(
        "Listen",
        "One utterance, at equal playing levels. An attacker's version carries the transcript "
        "that the attacker got.",
        *(
            Listening(
                title, [(original | clips)[c] for c in sorted(original | clips, key=attack_order)]
            )
            for title, clips in settings.items()
        ),
    )


def sections(results: Results, rows: pd.DataFrame) -> Iterator[Section | None]:
    eers = rows[rows.metric == "eer"].dropna(subset="value")
    attacks = eers[eers.role == "attack"]
    # Of a sweep, the first and the last setting stand for the rest.
    ends = [
        own[own.setting == setting].sort_values("value", kind="stable")
        for _, own in attacks.groupby(["dataset", "scheme"], sort=False)
        for setting in own.setting.iloc[[0, -1]].unique()
    ]
    yield section(
        "Speaker identity in detail",
        "EER is one point on a curve, and an average over speakers.",
        _det_figure(results.table("det.csv"), ends, eers[eers.scheme == "none"]),
        _exposed_table(results, [own.iloc[0] for own in ends]),
    )
    yield section(
        "Attacker training",
        "A badly trained attacker overstates privacy.",
        _training_figure(results.table("training.csv")),
        _seeds_table(rows),
    )


def headline_metrics(rows: pd.DataFrame) -> Iterator[tuple[str, str, str, float]]:
    """The lowest WER and EER: the scheme, the setting, the end of the key, and the value."""
    rows = rows.assign(metric=rows.metric.str.removesuffix("_listener"))
    rows = rows[
        rows.metric.isin(["wer", "eer"]) & ((rows.role == "attack") | (rows.scheme == "none"))
    ]
    rows = rows[(rows.scheme != "none") | (rows.held == 1)]
    lowest = rows.groupby(["scheme", "setting", "threat", "metric"]).value.min().reset_index()
    for scheme, setting, threat, metric, value in lowest.itertuples(index=False):
        yield scheme, setting, f"{threat}.{metric}".lstrip("."), value


def _of(side: pd.DataFrame, row: Row) -> pd.DataFrame:
    """The lines of a side file that belong to a row of the results."""
    side = side.fillna({"held": COLUMNS["held"]})
    same = [side[c].isna() if pd.isna(row[c]) else side[c] == row[c] for c in LABELS if c in side]
    return side[np.all(same, axis=0)]


def _title(row: Row, rows: Sequence[Row]) -> str:
    return setting_label(row) + f", {row['dataset']}" * (len({r["dataset"] for r in rows}) > 1)


def _det_figure(
    det: pd.DataFrame, ends: Sequence[pd.DataFrame], plain: pd.DataFrame
) -> Figure | None:
    if det.empty or not ends:
        return None
    figure, panels = style.grid(len(ends), 3)
    firsts = [own.iloc[0] for own in ends]
    threats = sorted({threat for own in ends for threat in own.threat}, key=threat_order)
    ticks, limits = _probit(DET_TICKS / 100), tuple(_probit([0.002, 0.95]))
    for axes, own, first in zip(panels, ends, firsts, strict=True):
        control = plain[(plain.dataset == first.dataset) & (plain.held == 1)].nsmallest(1, "value")
        for row in pd.concat([control, own.drop_duplicates("threat")]).to_dict("records"):
            look: dict[str, Any] = style.REFERENCE | {"color": "black", "zorder": 3}
            if row["scheme"] != "none":
                look = style.series(threats.index(row["threat"]))
            x, y = (_probit(_of(det, row)[p].clip(1e-5, 1 - 1e-5)) for p in ("p_fa", "p_miss"))
            if len(x):
                label = capital(row["threat"]) or attack_label(row["attack"])
                axes.plot(x, y, label=label, markevery=(0.04 * len(axes.lines), 0.25), **look)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(ticks, [f"{tick:g}" for tick in DET_TICKS])
        axes.set(xlim=limits, ylim=limits, title=style.literal(_title(first, firsts), 26))
        axes.set(xlabel="False accepts (%)", ylabel="Misses (%)", box_aspect=1)
    style.legend_below(figure, columns=4)
    note = (
        "The strongest attack under each threat model. Nearer the lower left corner, the attacker "
        "tells speakers apart better."
    )
    lowest = listed(f"{row['value']:.1f}% for {_title(row, firsts)}" for row in firsts)
    alt = f"Misses against false accepts. The lowest curves have an EER of {lowest}."
    return Figure("speech-det", "Detection error trade-off (DET) curves", figure, note, alt)


def _exposed_table(results: Results, strongest: Sequence[Row]) -> Table | None:
    speakers, named = results.table("speakers.csv"), results.study.get("names")
    records = []
    for row in strongest if len(speakers) else []:
        own, rank = _of(speakers, row).dropna(subset="eer"), 1
        for eer, tied in own.groupby("eer"):
            who = f"Rank {rank}" if len(tied) == 1 else f"{len(tied)} tied speakers"
            records.append(
                {
                    "Scheme": _title(row, strongest),
                    "Attack": condition_label(row),
                    "Speaker": listed(tied.speaker) if named and len(tied) <= MOST_EXPOSED else who,
                    "Gender": ", ".join(sorted(set(tied.gender) - {""})),
                    "EER (%): this speaker": number(eer, 1),
                    "EER (%): median speaker": number(own.eer.median(), 1),
                }
            )
            if (rank := rank + len(tied)) > MOST_EXPOSED:
                break
    note = "Under the strongest attack. Each speaker has few trials, so these rates are rough."
    note += " The names are withheld, because the corpus is private." * (not named)
    title = "The most exposed speakers"
    return Table("speech-exposed", title, pd.DataFrame(records), note) if records else None


def _training_figure(checks: pd.DataFrame) -> Figure | None:
    if checks.empty:
        return None
    plots = [
        (attack, measure, own.dropna(subset=measure))
        for attack, own in checks.groupby("attack", sort=False)
        for measure in MEASURES
        if measure in own and own[measure].count()
    ]
    runs = [column for column in (*LABELS, "fold") if column in checks]
    labels: list[str] = []
    figure, panels = style.grid(len(plots), 2)
    for axes, (attack, measure, own) in zip(panels, plots, strict=True):
        for _, run in own.sort_values("step", kind="stable").groupby(
            runs, dropna=False, sort=False
        ):
            row, kept = run.iloc[0], run[run.kept.eq(True)]
            label = setting_label(row) + condition_label(row).removeprefix(attack_label(attack))
            labels += [label] * (label not in labels)
            look = style.series(labels.index(label)) | {"markersize": 3.5}
            axes.plot(run.step, run[measure], label=style.literal(label), **look)
            axes.plot(kept.step, kept[measure], "ko", markersize=9, fillstyle="none")
        title = style.literal(attack_label(attack))
        axes.set(title=title, xlabel="Training step", ylabel=MEASURES[measure])
    style.legend_below(figure, columns=2)
    note = "Measured on held-out training speakers. A ring marks the checkpoint that was kept."
    alt = f"Validation error against training step, one curve each for {listed(labels)}."
    return Figure("speech-training", "The attackers' training", figure, note, alt)


def _seeds_table(rows: pd.DataFrame) -> Table | None:
    rows = rows[rows.metric.isin(["wer", "eer"]) & (rows.role == "attack")]
    records = [
        {"Scheme": setting_label(row), "Attack": condition_label(row), "Model": row.model}
        | {"Metric": f"{row.metric.upper()} (%)", "Seeds": len(values)}
        | {"Mean": number(values.mean(), 1), "Standard deviation": number(values.std(), 1)}
        | {"Lowest": number(values.min(), 1), "Highest": number(values.max(), 1)}
        for _, own in rows.groupby([*LABELS[:-1], "metric"], sort=False)
        if own.seed.nunique() > 1
        for row, values in [(own.sort_values("seed").iloc[0], own.value)]
    ]
    title = "Attackers over training seeds"
    return Table("speech-seeds", title, pd.DataFrame(records)) if records else None
