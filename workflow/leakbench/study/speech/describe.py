"""The job that counts what was evaluated, and what the attackers trained on."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from leakbench.study.speech.listing import read_json, read_listing, read_truth
from leakbench.study.speech.overlap import check_disjoint
from leakbench.study.speech.sampling import in_share


def _minutes(folders: Sequence[Path]) -> float:
    seconds = sorted(s for folder in folders for s in read_json(folder / "seconds.json"))
    return round(sum(seconds) / 60, 2)


def describe_corpus(
    out: Path,
    labels: Path,
    shards: Sequence[Path],
    training: Sequence[Path],
    dataset: str,
    share: float,
    facts: Mapping[str, Any],
    trials: Path | None = None,
) -> None:
    truth, learnt = read_truth(labels), read_listing(*training)
    if not facts["cross_fitted"]:  # a downloaded corpus could not be compared when planning
        check_disjoint(read_listing(*shards), learnt)
    counts = {
        "speakers": len({u.speaker for u in truth.values()} - {None}),
        "utterances": len(truth),
        "minutes": _minutes(shards),
        "words": sum(len((u.text or "").split()) for u in truth.values() if in_share(u.id, share)),
        "training_speakers": len({u.speaker for u in learnt} - {None}),
        "training_minutes": _minutes(training),
    }
    if trials:
        content = read_json(trials / "trials.json")
        targets = content["table"]["target"]
        counts |= {"target_trials": sum(targets), "nontarget_trials": len(targets) - sum(targets)}
        counts |= {"trials_hash": content["hash"], "dropped_trials": content["dropped"]}
    known = {name: value for name, value in (counts | dict(facts)).items() if value}
    (out / "corpus.json").write_text(json.dumps({dataset: known}))
