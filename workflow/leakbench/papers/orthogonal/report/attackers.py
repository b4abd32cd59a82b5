"""Which rows are of the paper's semi-informed attacker, and what sets ours apart."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

OURS, UNALIGNED = "semi-informed", "semi-informed-unaligned"


def speech_settings(study: Mapping[str, Any]) -> Mapping[str, Any]:
    return study.get("config", {}).get("speech") or {}


def _training(study: Mapping[str, Any]) -> Mapping[str, Any]:
    return speech_settings(study).get("semi_informed") or {}


def _aligns(study: Mapping[str, Any]) -> bool:
    return _training(study).get("align", True) and _training(study).get("recipe") != "paper"


def papers_attacker(rows: pd.DataFrame, study: Mapping[str, Any]) -> str:
    """The attack that only adjusts the time scale before it fine-tunes. It may have no rows."""
    return UNALIGNED if _aligns(study) or (rows.attack == UNALIGNED).any() else OURS


def differences(rows: pd.DataFrame, study: Mapping[str, Any]) -> str:
    """How each semi-informed attacker among these rows differs from the published one."""
    ran, theirs = set(rows.attack), papers_attacker(rows, study)
    said = {
        "The paper's semi-informed attacker (“unaligned”) only adjusts the time scale before it "
        "fine-tunes.": UNALIGNED in ran,
        "Here it learns to match the plain model's features, where the paper's trains on "
        "labels.": UNALIGNED in ran and _training(study).get("recipe") != "paper",
        "Our semi-informed attacker first aligns the blocks by the statistics of speech, which "
        "the paper's does not.": OURS in ran and _aligns(study),
        "The paper's own was not run.": OURS in ran and theirs not in ran,
    }
    return " ".join(sentence for sentence, applies in said.items() if applies)
