"""What an attacker's validation checks say about it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

MOSTLY_BLANK = 0.5
ALREADY_GOOD_WER = 6  # as on plain speech: an attacker that starts here has nothing to learn


def training_flags(checks: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    kept = next(check for check in checks if check["kept"])
    if kept.get("blank_share", 0) >= MOSTLY_BLANK:
        yield "collapsed"
    elif kept["step"] == 0 and kept.get("validation_wer", ALREADY_GOOD_WER) >= ALREADY_GOOD_WER:
        yield "untrained"
    elif checks[-1].get("improving"):
        yield "improving"
