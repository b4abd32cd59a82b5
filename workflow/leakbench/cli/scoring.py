"""`score` and `wer`: the study's metrics, for files from any system."""

import argparse
import json
import math
import sys
import warnings
from pathlib import Path

from leakbench.cli.main import Commands
from leakbench.errors import InputError


def register(commands: Commands) -> None:
    summary = "EER, minDCF, Cllr and linkability of verification scores"
    score = commands.add_parser("score", help=summary, description=f"{summary}, as fractions.")
    score.add_argument(
        "file",
        metavar="FILE",
        type=Path,
        help="rows of a label (1/0, 1/-1 or target/nontarget) and a score (higher: same speaker)",
    )
    score.add_argument(
        "key", metavar="KEY", type=Path, nargs="?", help="the trials' labels, if FILE has none"
    )
    for option, default, meaning in (
        ("--p-target", 0.01, "prior probability of a target"),
        ("--c-miss", 1.0, "cost of a miss"),
        ("--c-fa", 1.0, "cost of a false alarm"),
    ):
        explanation = f"{meaning}, for min_dcf (default: {default:g})"
        score.add_argument(option, type=float, default=default, metavar="X", help=explanation)
    score.set_defaults(run=_score)

    summary = "word error rate of transcripts"
    wer = commands.add_parser(
        "wer", help=summary, description=f"The {summary}, ignoring case and punctuation."
    )
    wer.add_argument(
        "reference", metavar="REF", type=Path, help='"id text" or "text (id)": what was said'
    )
    wer.add_argument("hypothesis", metavar="HYP", type=Path, help="the same ids: what was heard")
    wer.set_defaults(run=_wer)

    for parser in (score, wer):
        parser.add_argument("--json", action="store_true", help="print one JSON object")


def _score(arguments: argparse.Namespace) -> None:
    import numpy as np

    from leakbench.metrics.key_file import read_keyed_scores
    from leakbench.metrics.score_file import read_scores
    from leakbench.metrics.verification import verification_metrics

    file, key = arguments.file, arguments.key
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as remarks:
        scores, targets = read_keyed_scores(file, key) if key else read_scores(file)
    for remark in remarks:
        _note(str(remark.message))
    unscored = np.isnan(scores)
    if left_out := int(unscored.sum()):
        scores, targets = scores[~unscored], targets[~unscored]
        _note(f"{arguments.file}: left out {left_out:,} trials whose score is NaN or missing.")
    try:
        metrics = verification_metrics(
            scores, targets, arguments.p_target, arguments.c_miss, arguments.c_fa
        )
    except InputError as error:
        raise InputError(f"Cannot score {arguments.file}. {error}") from None
    if metrics.eer > 0.5:
        _note("the EER is worse than chance. If the scores are distances, negate them.")
    counts = {"targets": int(targets.sum()), "nontargets": int((~targets).sum())}
    _print(vars(metrics) | counts | {"left_out": left_out}, arguments.json)


def _wer(arguments: argparse.Namespace) -> None:
    from leakbench.metrics.transcript_file import read_pairs
    from leakbench.metrics.wer import word_errors

    result = word_errors(*read_pairs(arguments.reference, arguments.hypothesis))
    if not result.words:
        raise InputError(
            f"{arguments.reference} has ids but no words, so there is no error rate. "
            "Write what was said after each id."
        )
    _print(vars(result), arguments.json)


def _note(message: str) -> None:
    print(f"leakbench: {message}", file=sys.stderr)


def _print(values: dict[str, float], as_json: bool) -> None:
    if as_json:  # JSON has no infinity
        print(json.dumps({name: x if math.isfinite(x) else None for name, x in values.items()}))
        return
    for name, value in values.items():
        print(f"{name:<12} {value if isinstance(value, int) else format(value, '.6f')}")
