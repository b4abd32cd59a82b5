"""Verification metrics on one thread, beside scikit-learn and SpeechBrain."""

import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from measure import command, timed
from threadpoolctl import threadpool_limits

from leakbench.metrics.bootstrap import eer_interval
from leakbench.metrics.verification import eer, verification_metrics

# SpeechBrain's time is quadratic in the trials. This many already take it seconds.
SPEECHBRAIN_TRIALS = 50_000


def make_trials(count: int, target_share: float) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    targets = rng.random(count) < target_share
    return rng.normal(size=count) + 3 * targets, targets


def scikit_learn_eer(scores: np.ndarray, targets: np.ndarray) -> float:
    from sklearn.metrics import roc_curve

    p_fa, p_hit, _ = roc_curve(targets, scores)
    return float(np.interp(1, p_fa + p_hit, p_fa))


def speechbrain_eer(scores: np.ndarray, targets: np.ndarray) -> float:
    import torch
    from speechbrain.utils.metric_stats import EER

    return EER(*(torch.tensor(scores[kind], dtype=torch.float32) for kind in (targets, ~targets)))[
        0
    ]


def compare(name: str, baseline: Callable[..., float], count: int, target_share: float) -> None:
    trials = make_trials(count, target_share)
    baseline(*make_trials(100, 0.5))  # imports it
    (ours, value), (theirs, expected) = timed(eer, *trials), timed(baseline, *trials, repeats=2)
    print(
        f"EER, {count:,} trials, {target_share:.0%} targets: {ours:.4f} s; {name} {theirs:.3f} s; "
        f"{theirs / ours:,.1f} times as fast (EER {value:.5f} and {expected:.5f})"
    )


def measure_scale(folder: Path) -> None:
    scores, targets = make_trials(10**7, 0.5)
    tracemalloc.start()
    seconds, _ = timed(verification_metrics, scores, targets, repeats=1)
    peak = tracemalloc.get_traced_memory()[1] + scores.nbytes + targets.nbytes
    tracemalloc.stop()
    print(f"All metrics, {len(scores):,} trials: {seconds:.2f} s, {peak / 1e6:,.0f} MB")

    for count in (1000, len(scores)):
        with (folder / "scores").open("w") as file:
            for part in np.array_split(np.arange(count), 100):
                rows = zip(targets[part].tolist(), scores[part].tolist(), strict=True)
                file.writelines(f"{target:d} {score:.8f}\n" for target, score in rows)
        print(f"leakbench score, {count:,} rows: {command('score', folder / 'scores')}")
    (folder / "text").write_text("".join(f"u{n} THE CAT SAT ON THE MAT\n" for n in range(100)))
    print(f"leakbench wer, 100 rows: {command('wer', folder / 'text', folder / 'text')}")


def measure_intervals() -> None:
    for count, target_share in ((6000, 0.05), (40_000, 0.5)):
        scores, targets = make_trials(count, target_share)
        rng = np.random.default_rng(0)
        model = rng.integers(40, size=count)
        trial = np.where(targets, model, (model + rng.integers(1, 40, count)) % 40)
        seconds, _ = timed(partial(eer_interval, scores, targets, model, trial, rng))
        print(f"EER interval, {count:,} trials, 40 speakers: {1000 * seconds:.0f} ms")


def scoring(corpus: Path, scratch: Path, count: int) -> None:
    with threadpool_limits(1):
        for share in (0.05, 0.5):
            compare("scikit-learn", scikit_learn_eer, 10**6, share)
        measure_intervals()
        measure_scale(scratch)
        compare("SpeechBrain", speechbrain_eer, SPEECHBRAIN_TRIALS, 0.05)
