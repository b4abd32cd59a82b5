"""What the report calls conditions and metrics."""

from collections.abc import Mapping
from typing import Any

from leakbench.metrics import templates
from leakbench.metrics.verdict_shares import Row
from leakbench.metrics.verdict_words import capital

# In the order of the tables. Any other attack goes by its own name.
ATTACKS = {
    "original": "Original",
    "protected": "Protected, as sent",
    "plain": "Unprotected (control)",
    "authorised": "Authorised user",
    "correct-key": "Correct key (control)",
    "wrong-key": "Wrong key (control)",
    "ignorant": "Ignorant",
    "ignorant-lowpass": "Ignorant, low-pass",
    "protected-enrolment": "Protected enrolment",
    "adapted": "Adapted back end",
    "simple-inverses": "Simple inverses",
    "restore-own-key": "Restored with another key",
    "restorer": "Restorer",
    "semi-informed": "Semi-informed",
    "semi-informed-unaligned": "Semi-informed, unaligned",
    "fusion": "Fusion",
    "pooled": "Pooled",
    "key-recovery": "Key recovery",
    "known-plaintext": "Known plaintext",
    "server": "Server",
}
ENROLS_PLAIN = "-plain-enrolment"
# Those that the study record does not name.
METRICS = {metric.name: metric.label for metric in templates.METRICS} | {
    "nmse": "NMSE",
    "same_transcripts": "Same transcripts (%)",
    "logit_gap": "Largest logit gap",
    "score_gap": "Largest score gap",
}


def metric_label(name: str, study: Mapping[str, Any]) -> str:
    if name.endswith("_accuracy"):
        return f"{capital(name.removesuffix('_accuracy'))} inferred (%)"
    return study.get("metrics", {}).get(name) or METRICS.get(name, name)


def attack_label(attack: str) -> str:
    stem = attack.removesuffix(ENROLS_PLAIN)
    return ATTACKS.get(stem, stem) + ", plain enrolment" * (stem != attack)


def attack_order(attack: str) -> int:
    stem = attack.removesuffix(ENROLS_PLAIN)
    return [*ATTACKS, stem].index(stem)


def condition_label(row: Row) -> str:
    """The attack, with whatever sets this run of it apart."""
    variants = {
        "key for each subject": row.get("key_scope") == "subject",
        "shared key": row.get("key_scope") == "system",
        f"seed {row.get('seed', 0):g}": row.get("seed", 0) > 0,
        f"{row.get('held', 1):g} samples": row.get("held", 1) > 1,
        "not judged": row.get("role") == "bound",
        "positive control": row.get("role") == "positive-control",
    }
    return ", ".join([attack_label(row["attack"]), *(v for v, is_so in variants.items() if is_so)])


def setting_label(row: Row) -> str:
    return ", ".join(filter(None, (row["scheme"], row.get("setting"))))
