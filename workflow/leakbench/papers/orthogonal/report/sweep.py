"""Would any setting help? Key recovery's success beside the authorised user's WER."""

import pandas as pd

from leakbench.report import style
from leakbench.report.numbers import interval, listed
from leakbench.report.parts import Figure, Section, Table

HIDDEN_WER = 80
STOPPED = 50  # percent of utterances recovered
TOLERABLE_COST = 5  # points of WER above the authorised user's best

# Each axis's title, its label, and how a sentence gives a setting.
AXES = {
    "n_keys": ("More matrices", "Matrices in the key, N", "N = {}"),
    "seconds": ("Shorter utterances", "Length (s)", "{} s"),
    "noise_snr_db": ("Noise added to the ciphertext", "Signal-to-noise ratio (dB)", "{} dB"),
    "plain_noise_snr_db": ("Noise added before encryption", "Signal-to-noise ratio (dB)", "{} dB"),
}
SERIES = {
    "success": "Utterances recovered (%)",
    "authorised_wer": "Authorised user's WER (%)",
    "attacker_wer": "Attacker's WER (%)",
    "exact": "Recovered exactly (%)",
}


def sweep_section(sweep: pd.DataFrame, utterances: int | None = None) -> Section:
    sweep = sweep.astype({"setting": float})
    by_axis = {
        # Along every axis, the attacker's task gets harder.
        axis: sweep[sweep.axis == axis]
        .pivot_table(["value", "low", "high"], "setting", "metric", dropna=False)
        .reindex(columns=pd.MultiIndex.from_product([["value", "low", "high"], SERIES]))
        .sort_index(ascending=axis == "n_keys")
        for axis in AXES
        if (sweep.axis == axis).any()
    }
    affordable = sweep.value[sweep.metric == "authorised_wer"].min() + TOLERABLE_COST
    values = {axis: pd.DataFrame(table["value"]) for axis, table in by_axis.items()}
    paragraphs = [_answer(values, affordable), *(_axis(a, table) for a, table in values.items())]
    if utterances:
        paragraphs.append(f"Each setting rests on {utterances} utterance{'s' * (utterances > 1)}.")
    parts = (_figure(by_axis, " ".join(paragraphs[1:])), _table(by_axis))
    return Section("Would any setting help?", "\n\n".join(paragraphs), parts)


def _setting(axis: str, settings: pd.Index) -> str:
    return AXES[axis][2].format(listed(f"{setting:g}" for setting in settings))


def _answer(values: dict[str, pd.DataFrame], affordable: float) -> str:
    helping = []
    for axis, table in values.items():
        # Where a WER was not measured, the setting gets the benefit of the doubt.
        ruled_out = (table.attacker_wer < HIDDEN_WER) | (table.authorised_wer > affordable)
        if len(settings := table.index[(table.success < STOPPED) & ~ruled_out]):
            helping.append(f"{AXES[axis][0].lower()} ({_setting(axis, settings)})")
    if not helping:
        return (
            "No setting tested does. At each one, the attacker recovers at least half of the "
            f"utterances, or gets a WER below {HIDDEN_WER}%, or the authorised user's WER "
            f"rises by more than {TOLERABLE_COST} points."
        )
    return (
        f"Key recovery fails on most utterances, with no large measured cost to the authorised "
        f"user, only with {listed(helping)}. That stops this attack on one utterance at a time. "
        "It is not evidence of privacy against an attacker who pools utterances or trains a model."
    )


def _axis(axis: str, table: pd.DataFrame) -> str:
    """Describe the mildest setting that hinders the attack, or else the attack's worst."""
    if not table.success.count():
        return ""
    hindered = table[table.success < STOPPED]
    candidates = hindered if len(hindered) else table[::-1].nsmallest(1, "success")
    row = candidates.iloc[0]
    where = _setting(axis, candidates.index[:1])
    sentence = (
        f"recovery first falls below half at {where}, to {row.success:.0f}% of utterances."
        if len(hindered)
        else f"recovery never falls below {row.success:.0f}% of utterances (at {where})."
    )
    listeners = {"the attacker": row.attacker_wer, "the authorised user": row.authorised_wer}
    if rates := [f"{wer:.1f}% for {who}" for who, wer in listeners.items() if pd.notna(wer)]:
        sentence += f" There, WER is {listed(rates)}."
    return f"{AXES[axis][0]}: {sentence}"


def _figure(by_axis: dict[str, pd.DataFrame], alt: str) -> Figure:
    figure, panels = style.grid(len(by_axis), 2, sharey=True)
    for axes, (axis, table) in zip(panels, by_axis.items(), strict=True):
        places = range(len(table))
        for index, (metric, label) in enumerate(SERIES.items()):
            if table["value", metric].count():
                look = style.series(index)
                axes.plot(places, table["value", metric], label=label, **look)
                bounds = table["low", metric], table["high", metric]
                axes.fill_between(places, *bounds, color=look["color"], alpha=0.13, linewidth=0)
        axes.set_xticks(places, [f"{setting:g}" for setting in table.index])
        axes.set(title=AXES[axis][0], xlabel=AXES[axis][1])
    for axes in panels[::2]:
        axes.set(ylabel="Percent", ylim=(-4, max(104, axes.get_ylim()[1])))
    style.legend_below(figure, columns=2)
    note = (
        "An utterance counts as recovered when its SNR, against what the key holder gets, is "
        "above 20 dB. Settings are evenly spaced, not to scale."
    )
    return Figure("speech-sweep", "Key recovery and the authorised user's WER", figure, note, alt)


def _table(by_axis: dict[str, pd.DataFrame]) -> Table:
    records = [
        {"Change": AXES[axis][0], "Setting": _setting(axis, pd.Index([setting]))}
        | {
            label: interval(row["value", metric], row["low", metric], row["high", metric], 1)
            for metric, label in SERIES.items()
            if pd.notna(row["value", metric])
        }
        for axis, table in by_axis.items()
        for setting, row in table.iterrows()
    ]
    note = "Brackets give 95% intervals."
    return Table("speech-sweep", "The sweep in numbers", pd.DataFrame(records), note)
