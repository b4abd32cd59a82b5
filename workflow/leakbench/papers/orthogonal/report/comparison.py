"""The paper's Tables 1 to 3 and its main result, and the attacks that it does not evaluate."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from leakbench.metrics.verdict_words import listed
from leakbench.papers.orthogonal.report.attackers import (
    OURS,
    UNALIGNED,
    differences,
    papers_attacker,
    speech_settings,
)
from leakbench.papers.orthogonal.report.claims import claims
from leakbench.papers.orthogonal.report.published import published_curve, speech_rows
from leakbench.papers.orthogonal.report.shared_key import shared_key_table
from leakbench.papers.orthogonal.report.sweep import sweep_section
from leakbench.report import style
from leakbench.report.labels import attack_label, attack_order, condition_label
from leakbench.report.measurements import FAILED_MARK, by_condition, cell, pivot
from leakbench.report.numbers import number
from leakbench.report.parts import Figure, Section, Table, section
from leakbench.report.results import Results
from leakbench.report.speech import headline_metrics

SCHEME = "orthogonal"
PAPER_TABLES = {
    "The encrypted model with the correct and a wrong key": ["plain", "correct-key", "wrong-key"],
    "The ignorant attacker": ["ignorant", "ignorant-lowpass"],
}
SMALLER = "Corpus, model size and training budget differ from the paper's, so only trends compare."
RECOVERING = ["ciphertext-only", "known-plaintext", "server"]
HEADLINE = ["ignorant", UNALIGNED, OURS, "key-recovery"]
PANELS = {
    "wer": ("The words", "Word error rate (%)"),
    "eer": ("The speaker", "Equal error rate (%)"),
}


def sections(results: Results) -> list[Section]:
    study, rows = results.study, speech_rows(results)
    rows = rows[rows.scheme.isin(["none", SCHEME]) & (rows.role != "positive-control")]
    rows = rows.dropna(subset="value")
    first_runs = rows[(rows.held == 1) & ~(rows.seed > 0)]
    # The paper takes the words and the speakers from two corpora, and so may a study.
    is_main = first_runs.dataset == first_runs.groupby("metric").dataset.transform("first")
    in_paper = first_runs[first_runs.key_scope != "system"]
    main = first_runs[is_main & (first_runs.key_scope != "system")]
    beyond = rows[rows.threat.isin(RECOVERING)]
    scale = "" if study.get("paper_scale") else SMALLER
    caveat = f"{scale} {differences(main, study)}".strip()
    found = [
        section(
            "The orthogonal scheme beside its paper",
            "The published values are from “Voice Privacy Preservation with Multiple Random "
            "Orthogonal Secret Keys: Attack Resistance Analysis”. N, the setting n_keys, is the "
            f"number of matrices in the key. {scale}",
            claims(main, study, caveat) if (main.scheme == SCHEME).any() else None,
            _headline_figure(main, papers_attacker(main, study), caveat),
            *(
                _rates(
                    f"speech-table-{i}",
                    f"{title} (the paper's Table {i})",
                    in_paper[in_paper.attack.isin(attacks)],
                    scale,
                )
                for i, (title, attacks) in enumerate(PAPER_TABLES.items(), 1)
            ),
            _table_3(main, study, caveat),
            shared_key_table(first_runs[is_main]),
            by_condition(
                "speech-exactness",
                "The encrypted model against the plain one",
                rows[rows.metric.isin(["same_transcripts", "logit_gap", "score_gap"])],
                study,
                "End to end, in float32, on a subset of the utterances.",
            ),
            metrics=dict(_metrics(rows)),
            findings={SCHEME: list(_findings(rows))},
            summary=["speech-claims", "speech-headline"],
        ),
        section(
            "Attacks beyond that paper",
            "The paper evaluates none of these attackers. Where one returns audio, the plain "
            "recogniser and verifier score it.",
            _rates("speech-recovery", "Words and speakers after the attack", beyond),
            by_condition(
                "speech-recovery-signal",
                "How exactly the audio and the key come back",
                beyond[beyond.metric.isin(["exact", "claimed", "snr", "key_error"])],
                study,
                "“Exact” is the share of utterances, up to polarity and level. “Claimed” is what "
                "the attack reported as recovered, without seeing the truth.",
            ),
        ),
    ]
    if len(sweep := results.table("sweep.csv")):
        asked = (speech_settings(study).get("sweep") or {}).get("utterances")
        found.append(sweep_section(sweep, asked))
    return list(filter(None, found))


def _metrics(rows: pd.DataFrame) -> Iterator[tuple[str, float]]:
    own = rows[rows.scheme == SCHEME].dropna(subset="n_keys")
    for _, n, key, value in headline_metrics(own.assign(setting=own.n_keys)):
        yield f"speech.{SCHEME}.n{n:g}.{key}", value


def _findings(rows: pd.DataFrame) -> Iterator[str]:
    limit = rows[(rows.role == "bound") & rows.metric.isin(PANELS)].groupby("metric").value.min()
    if len(limit):
        rates = listed(f"{metric.upper()} {value:.1f}%" for metric, value in limit.items())
        yield f"If the key never repeated: {rates}."
    if len(gaps := rows.value[rows.metric == "logit_gap"]):
        yield f"The encrypted model: its logits differ by at most {number(gaps.max())}."


def _rates(name: str, title: str, rows: pd.DataFrame, note: str = "") -> Table | None:
    """WER and EER by condition and N, with the best verifier, beside the published values."""
    columns = {
        "wer": "WER (%): measured",
        "wer_listener": "WER (%): second listener",
        "eer": "EER (%): measured",
    }
    rows = rows[rows.metric.isin(columns) & (rows.key_scope != "system")]
    rows = rows.assign(order=rows.attack.map(attack_order), error=rows.metric == "eer")
    cells, published = [], []
    for row in rows.sort_values(["dataset", "order", "n_keys", "error", "value"]).to_dict(
        "records"
    ):
        heading, label = columns[row["metric"]], condition_label(row | {"key_scope": ""})
        if row["attack"] == "plain" and row["condition"] != "plain":
            label += f", {row['model']}"
        n = "" if pd.isna(row["n_keys"]) else f"{row['n_keys']:g}"
        labels = {"Data": row["dataset"], "Condition": label, "N": n}
        cells.append((labels, heading, cell(row)))
        if pd.notna(row["published"]):
            heading = heading.replace("measured", "published")
            published.append((labels, heading, number(row["published"])))
    return pivot(name, title, cells + published, note, ["Condition", "N"])


def _table_3(rows: pd.DataFrame, study: Mapping[str, Any], caveat: str) -> Table | None:
    """A line for each N: the published value, the paper's attacker as run here, and ours."""
    names = {OURS: "ours"} | {papers_attacker(rows, study): "paper's attacker"}
    rows = rows[rows.attack.isin(names) & rows.metric.isin(PANELS)]
    cells = []
    for metric in PANELS:
        own = rows[rows.metric == metric].sort_values(["n_keys", "value"])
        published = published_curve(OURS, metric)
        cells += [
            (n, metric, "published", number(published[n])) for n in own.n_keys if n in published
        ]
        for attack in reversed(names):
            records = own[own.attack == attack].to_dict("records")
            cells += [(row["n_keys"], metric, names[attack], cell(row)) for row in records]
    placed = [
        ({"N": "Key never repeats" if pd.isna(n) else f"{n:g}"}, f"{m.upper()} (%): {who}", text)
        for n, m, who, text in cells
    ]
    title = "The semi-informed attacker (the paper's Table 3)"
    table = pivot("speech-table-3", title, placed, caveat, ["N"])
    return table and replace(
        table, frame=table.frame.sort_values("N", key=partial(pd.to_numeric, errors="coerce"))
    )


def _headline_figure(rows: pd.DataFrame, theirs: str, caveat: str) -> Figure | None:
    shown = rows[rows.attack.isin(HEADLINE) & rows.metric.isin(PANELS)].dropna(subset="n_keys")
    beside_published = {"ignorant", theirs if (shown.attack == theirs).any() else OURS}
    failed = np.array([FAILED_MARK in cell(row) for row in shown.to_dict("records")], bool)
    shown = shown[~failed].sort_values(["n_keys", "value"])
    if not (metrics := [metric for metric in PANELS if metric in set(shown.metric)]):
        return None
    figure, panels = style.panels(columns=len(metrics), height=2.9)
    said = []
    for axes, metric in zip(panels, metrics, strict=True):
        for index, attack in enumerate(HEADLINE):
            own = shown[(shown.attack == attack) & (shown.metric == metric)].drop_duplicates(
                "n_keys"
            )
            if own.empty:
                continue
            look, n = style.series(index), own.n_keys
            name = attack_label(OURS if attack == UNALIGNED else attack)
            label = attack_label(attack) + ", ours" * (attack == OURS != theirs)
            axes.plot(n, own.value, label=label, **look)
            axes.fill_between(n, own.low, own.high, color=look["color"], alpha=0.13, linewidth=0)
            curve = published_curve(attack, metric).items() if attack in beside_published else ()
            if paper := [point for point in curve if n.min() <= point[0] <= n.max()]:
                axes.plot(
                    *np.transpose(paper), label=f"{name}, published", **style.published(index)
                )
            said.append(f"{label}: {metric.upper()} {listed(f'{v:.0f}%' for v in own.value)}.")
        if len(plain := rows.value[(rows.scheme == "none") & (rows.metric == metric)]):
            axes.axhline(plain.min(), label=attack_label("plain"), **style.REFERENCE)
        title, label = PANELS[metric]
        axes.set(
            title=title, ylabel=label, xlabel="Matrices in the key, N", xticks=shown.n_keys.unique()
        )
        axes.set_ylim(0, max(axes.get_ylim()[1], 103 if metric == "wer" else 52))
    style.legend_below(figure)
    note = (
        "The lower a curve, the more the scheme leaks. Every utterance has its own key; bands are "
        f"95% intervals. {'Failed attacks are left out. ' * bool(failed.any())}{caveat}"
    )
    alt = f"Error rates as N grows. {' '.join(said)}"
    return Figure(
        "speech-headline", "Do more matrices give more privacy?", figure, note.strip(), alt
    )
