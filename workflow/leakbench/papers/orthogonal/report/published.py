"""Tables 1 to 3 of "Voice Privacy Preservation with Multiple Random Orthogonal Secret Keys"."""

import math
from typing import Any

import pandas as pd

from leakbench.report.results import Results

PLAIN = {"wer": 1.76, "eer": 3.66}
_WER_EER = {
    "correct-key": {1: (1.76, 3.66), 3: (1.76, 3.66), 5: (1.76, 3.66)},
    "wrong-key": {1: (67.1, 30.8), 3: (94.2, 34.6), 5: (96.6, 36.8)},
    "ignorant": {
        1: (40.6, 33.1), 3: (90.0, 44.8), 5: (93.5, 46.3), 7: (96.8, 46.5), 9: (97.5, 46.8),
    },
    "ignorant-lowpass": {
        1: (38.3, 30.8), 3: (87.1, 45.1), 5: (90.0, 46.0), 7: (94.4, 46.7), 9: (94.9, 47.0),
    },
    "semi-informed": {
        1: (3.66, 11.4), 3: (7.53, 22.3), 5: (9.95, 22.8), 7: (11.4, 26.9), 9: (11.2, 27.0),
    },
}  # fmt: skip
FIRST_COLUMNS = ["condition", "n_keys", "metric", "value", "low", "high", "published"]


def published_curve(condition: str, metric: str) -> dict[int, float]:
    """Percentages by number of matrices; empty where the paper has none."""
    if metric not in PLAIN:
        return {}
    pairs = _WER_EER.get(condition.removesuffix("-unaligned"), {})
    return {n: pair[metric == "eer"] for n, pair in pairs.items()}


def with_conditions(rows: pd.DataFrame, results: Results) -> pd.DataFrame:
    """Add `condition`, one name for an attack and all that sets this run of it apart, and N."""
    table = results.table()
    models = table.model[(table.kind == "speech") & (table.metric == "eer")]
    usual = {"", *models[:1]}

    def condition(row: dict[str, Any]) -> str:
        suffixes = {
            f"-{row.get('model')}": row.get("model", "") not in {*usual, "fusion"},
            "-pooled": row.get("held", 1) > 1 and row["attack"] != "pooled",
            "-never-repeating": row.get("setting") == "repeats=False",
            f"-seed-{row.get('seed', 0):g}": row.get("seed", 0) > 0,
            "-positive-control": row.get("role") == "positive-control",
            "-shared-key": row.get("key_scope") == "system",
        }
        return row["attack"] + "".join(suffix for suffix, is_so in suffixes.items() if is_so)

    conditions = list(map(condition, rows.to_dict("records")))
    return rows.assign(condition=conditions, n_keys=rows.get("n_keys", math.nan))


def speech_rows(results: Results) -> pd.DataFrame:
    """The speech results, with the paper's value beside each of its conditions."""
    rows = with_conditions(results.table().query("kind == 'speech'"), results)
    comparable = (rows.scheme == "orthogonal").any()

    def published(row: Any) -> float:
        if comparable and row.condition == "plain":
            return PLAIN.get(row.metric, math.nan)
        curve = published_curve(row.condition, row.metric) if row.scheme == "orthogonal" else {}
        return curve.get(row.n_keys, math.nan)

    return rows.assign(published=list(map(published, rows.itertuples())))


def files(results: Results) -> dict[str, pd.DataFrame]:
    """The speech files with their documented columns."""
    rows = speech_rows(results)
    roles = rows.role.replace(
        {"authorised": "control", "positive-control": "control", "bound": "attack"}
    )
    rows = rows.assign(role=roles, shared_key=rows.key_scope == "system", backend=rows.model)
    sides = {name: results.table(name) for name in ("det.csv", "training.csv")}
    return {
        "speech.csv": rows[[*FIRST_COLUMNS, *rows.columns.drop(FIRST_COLUMNS)]],
        **{name: with_conditions(side, results) for name, side in sides.items() if len(side)},
    }
