"""The speech figures. A figure with nothing to show is None."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes

from leakbench.report import style
from leakbench.report.parts import Figure
from leakbench.report.results import Results, count
from leakbench.report.speech.labels import SUFFIX, condition_label, condition_order, setting_label
from leakbench.report.speech.measurements import ORTHOGONAL, Rows
from leakbench.report.speech.published import published_curve
from leakbench.report.speech.training import Run

HEADLINE = ["ignorant", "semi-informed", "key-recovery"]
PANELS = {
    "wer": ("The words", "Word error rate (%)"),
    "eer": ("The speaker", "Equal error rate (%)"),
}
DET_TICKS = np.array([0.5, 2, 10, 30, 60, 90])
_probit = np.vectorize(NormalDist().inv_cdf, otypes=[float])


def headline_figure(rows: Rows, caveat: str) -> Figure | None:
    shown = rows.attacks(ORTHOGONAL).where(condition=HEADLINE, failed=False)
    metrics = [metric for metric in PANELS if shown.where(metric=metric)]
    if not metrics:
        return None
    figure, panels = style.panels(columns=len(metrics), height=3.4)
    for axes, metric in zip(panels, metrics, strict=True):
        for index, condition in enumerate(HEADLINE):
            _against_n(axes, shown.where(condition=condition, metric=metric), index)
        if plain := rows.plain(metric):
            axes.axhline(plain.value, label=condition_label("plain"), **style.REFERENCE)
        title, label = PANELS[metric]
        axes.set(title=title, ylabel=label, xlabel="Matrices in the key, N", xticks=shown.n_keys)
        axes.set_ylim(0, max(axes.get_ylim()[1], 103 if metric == "wer" else 52))
    style.legend_below(figure)
    note = (
        "Lower means that more leaks. Every utterance has its own key; bands are 95% intervals. "
        f"{'Failed attacks are left out. ' * bool(rows.where(failed=True))}{caveat}"
    )
    return Figure("speech-headline", "Do more matrices give more privacy?", figure, note.strip())


def _against_n(axes: Axes, rows: Rows, index: int) -> None:
    if not rows:
        return
    ordered = sorted(rows, key=lambda row: row.n_keys or 0)
    n_keys = np.array([row.n_keys for row in ordered], dtype=float)
    label, look = condition_label(ordered[0].condition), style.series(index)
    axes.plot(n_keys, [row.value for row in ordered], label=label, **look)
    low, high = np.transpose([row.bounds for row in ordered])
    axes.fill_between(n_keys, low, high, color=look["color"], alpha=0.13, linewidth=0)
    curve = published_curve(ordered[0].condition, ordered[0].metric)
    if paper := [(n, value) for n, value in curve.items() if n_keys[0] <= n <= n_keys[-1]]:
        axes.plot(*np.transpose(paper), label=f"{label}, published", **style.published(index))


def det_figure(results: Results, rows: Rows) -> Figure | None:
    det = results.table("det.csv")
    if det.empty:
        return None
    curves = {
        (scheme, count(n), condition): points
        for (scheme, n, condition), points in det.groupby(
            ["scheme", "n_keys", "condition"], dropna=False
        )
    }
    settings = []
    for scheme in rows.schemes:
        n_keys = rows.attacks(scheme).where(metric="eer").n_keys
        settings += [(scheme, n) for n in dict.fromkeys(n_keys[:1] + n_keys[-1:])]
    if not settings:
        return None
    attacks = rows.where(role="attack").distinct("condition")
    conditions = sorted((c for c in attacks if not SUFFIX.fullmatch(c)), key=_main_first)
    figure, panels = _grid(len(settings))
    for axes, (scheme, n) in zip(panels, settings, strict=False):
        lines: list[tuple[tuple[str, int | None, str], dict[str, Any]]]
        lines = [(("none", None, "plain"), style.REFERENCE | {"color": "black", "zorder": 3})]
        lines += [((scheme, n, c), style.series(index)) for index, c in enumerate(conditions)]
        for key, look in lines:
            if key in curves:
                x, y = (_probit(curves[key][p].clip(1e-5, 1 - 1e-5)) for p in ("p_fa", "p_miss"))
                label = style.literal(condition_label(key[2]))
                axes.plot(x, y, label=label, markevery=(0.04 * len(axes.lines), 0.25), **look)
        _det_axes(axes, setting_label(scheme, n))
    style.legend_below(figure, columns=4)
    note = "Nearer the lower left corner, the attacker tells speakers apart better."
    return Figure("speech-det", "Detection error trade-off (DET) curves", figure, note)


def _main_first(condition: str) -> tuple[int, tuple[int, str]]:
    return [*HEADLINE, condition].index(condition), condition_order(condition)


def _det_axes(axes: Axes, title: str) -> None:
    ticks, limits = _probit(DET_TICKS / 100), tuple(_probit([0.002, 0.95]))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [f"{tick:g}" for tick in DET_TICKS])
    axes.set(xlim=limits, ylim=limits, title=style.literal(title), box_aspect=1)
    axes.set(xlabel="False accepts (%)", ylabel="Misses (%)")


def _grid(panel_count: int) -> tuple[matplotlib.figure.Figure, np.ndarray]:
    columns = min(panel_count, 3)
    rows = math.ceil(panel_count / columns)
    figure, panels = style.panels(rows, columns, height=0.7 + 2.4 * rows)
    for spare in panels[panel_count:]:
        spare.remove()
    return figure, panels


def training_figure(runs: Sequence[Run]) -> Figure | None:
    if not runs:
        return None
    measures = {"validation_loss": "Validation loss", "validation_wer": "Validation WER (%)"}
    measures = {m: label for m, label in measures.items() if any(r.checks[m].count() for r in runs)}
    figure, panels = style.panels(columns=len(measures), height=2.9 + 0.07 * len(runs))
    for axes, (measure, axis_label) in zip(panels, measures.items(), strict=True):
        for index, run in enumerate(runs):
            variant = condition_label(run.condition).removeprefix("Semi-informed").lstrip(", ")
            label = ", ".join(filter(None, (setting_label(run.scheme, run.n_keys), variant)))
            checks = run.checks.dropna(subset=measure)
            look = style.series(index) | {"label": style.literal(label), "markersize": 3.5}
            axes.plot(checks.step, checks[measure], **look)
            axes.plot(run.kept.step, run.kept[measure], "ko", markersize=9, fillstyle="none")
        axes.set(xlabel="Training step", ylabel=axis_label)
    style.legend_below(figure)
    note = "Measured on held-out training speakers. A ring marks the checkpoint that was kept."
    return Figure("speech-training", "The semi-informed attackers' training", figure, note)
