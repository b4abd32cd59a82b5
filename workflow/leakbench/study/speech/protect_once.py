"""The job that protects what several attackers will hear, for a scheme that is slow."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from leakbench.corpora.corpus import Utterance, load_utterances
from leakbench.speech.models.cores import on_each_core
from leakbench.study.speech.listing import OWN_AUDIO, read_listing
from leakbench.study.speech.long_recordings import training_speech
from leakbench.study.speech.protection import Protection, generators
from leakbench.study.speech.sampling import hold_out, spread


def protect_once(
    out: Path,
    corpora: Sequence[Path],
    model: Path,
    seed: int,
    stream: Sequence[Any],
    scopes: Sequence[str] = ("",),
    labels: Path | None = None,
    budget: Mapping[str, int] | None = None,
    **protection: Any,
) -> None:
    """With a `budget`, the corpora are the attacker's, and only what it uses often is protected."""
    utterances = training_speech(*corpora) if budget else read_listing(*corpora)
    if budget:
        _, held_out = hold_out(utterances, budget["speakers"], budget["utterances"])
        utterances = list(dict.fromkeys([*spread(utterances, budget["background"]), *held_out]))
    owners = {u.id: u.speaker for u in load_utterances(labels / "labels.jsonl")} if labels else {}
    unfinished = out / "checkpoint"  # which an interrupted job finds again
    unfinished.mkdir(exist_ok=True)
    protect = Protection(model, **protection, keep_in=unfinished)

    def work(utterance: Utterance) -> None:
        recording, owner = utterance.read(), owners.get(utterance.id)
        for scope in scopes:
            draws = generators(seed, stream, utterance, scope, owner, bool(budget))
            protect(utterance, recording, *draws)

    for _ in tqdm(on_each_core(work, utterances), total=len(utterances), unit="utterance"):
        pass
    unfinished.rename(out / OWN_AUDIO)
