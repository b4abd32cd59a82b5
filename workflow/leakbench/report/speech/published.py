"""Tables 1 to 3 of "Voice Privacy Preservation with Multiple Random Orthogonal Secret Keys"."""

import math

import pandas as pd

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
    return {n: pair[metric == "eer"] for n, pair in _WER_EER.get(condition, {}).items()}


def with_published(speech: pd.DataFrame) -> pd.DataFrame:
    """Add the `published` column to the rows of speech.csv."""
    if speech.empty:
        return speech
    comparable = (speech.scheme == "orthogonal").any()

    def published(row: pd.Series) -> float:
        if comparable and row.condition == "plain":
            return PLAIN.get(row.metric, math.nan)
        curve = published_curve(row.condition, row.metric) if row.scheme == "orthogonal" else {}
        return curve.get(row.n_keys, math.nan)

    others = [column for column in speech if column not in FIRST_COLUMNS]
    speech = speech.reindex(columns=FIRST_COLUMNS + others)
    return speech.assign(published=speech.apply(published, axis=1))
