"""What the report calls conditions, threat models and metrics."""

import re
from collections.abc import Collection

from leakbench.report.numbers import listed

CONDITIONS = {
    "original": "Original",
    "protected": "Protected, as sent",
    "plain": "Plain speech (control)",
    "plain-xvector": "Plain speech, x-vector back end (control)",
    "plain-statistics": "Plain speech, statistics back end (control)",
    "correct-key": "Correct key (control)",
    "wrong-key": "Wrong key (control)",
    "ignorant": "Ignorant",
    "ignorant-lowpass": "Ignorant, low-pass",
    "semi-informed": "Semi-informed",
    "key-recovery": "Key recovery",
    "known-plaintext": "Known plaintext",
    "server": "Server",
}
SUFFIX = re.compile(r"(.+)-(shared-key|never-repeating|seed-\d+)")
_VARIANTS = {"shared-key": "shared key", "never-repeating": "key never repeats"}

# Each threat model's name, and the attacker in words.
THREATS = {
    "ignorant": ("Ignorant", "an attacker who only runs stock models on what is sent"),
    "semi-informed": ("Semi-informed", "an attacker who knows the scheme and trains on its output"),
    "ciphertext-only": ("Ciphertext-only", "an attacker with only the ciphertext and the method"),
    "known-plaintext": ("Known-plaintext", "an attacker who also has some of the plain audio"),
    "server": ("Server", "whoever holds the encrypted model"),
}

METRICS = {
    "wer": "WER (%)",
    "wer_listener": "Second listener's WER (%)",
    "eer": "EER (%)",
    "eer_female": "EER (%): female",
    "eer_male": "EER (%): male",
    "eer_cross_session": "EER (%): across sessions",
    "gender_accuracy": "Gender inferred (%)",
    "rocch_eer": "ROCCH-EER (%)",
    "min_dcf": "minDCF",
    "cllr": "Cllr",
    "min_cllr": "minCllr",
    "linkability": "Linkability",
    "exact": "Utterances (%): exact",
    "claimed": "Utterances (%): claimed",
    "snr": "Median SNR (dB)",
    "key_error": "Largest key error",
    "same_transcripts": "Same transcripts (%)",
    "logit_gap": "Largest logit gap",
    "score_gap": "Largest score gap",
}


def condition_label(condition: str) -> str:
    if match := SUFFIX.fullmatch(condition):
        suffix = _VARIANTS.get(match[2], match[2].replace("-", " "))
        return f"{condition_label(match[1])}, {suffix}"
    return CONDITIONS.get(condition, condition)


def condition_order(condition: str) -> tuple[int, str]:
    """A sort key: controls, then attacks from the simplest, each followed by its variants."""
    if match := SUFFIX.fullmatch(condition):
        return condition_order(match[1])[0], condition
    return [*CONDITIONS, condition].index(condition), condition


def threat_labels(threat: str) -> tuple[str, str]:
    return THREATS.get(threat, (threat or "Other", "an attacker"))


def setting_label(scheme: str, n_keys: int | None) -> str:
    return scheme if n_keys is None else f"{scheme}, N = {n_keys}"


def at(n_keys: Collection[int | None]) -> str:
    """Write " at N = 1 and 3", or nothing for a scheme that has no N."""
    counts = sorted({n for n in n_keys if n is not None})
    return f" at N = {listed(counts)}" if counts else ""
