"""Planning the jobs that spare a scheme marked `SLOW` from protecting the same audio again."""

from dataclasses import replace
from typing import Any

from leakbench import plugins
from leakbench.engine.code_digest import code_digest
from leakbench.engine.content import remembered
from leakbench.engine.job import Job
from leakbench.study.speech.track import Target, Track


def is_slow(reference: str) -> bool:
    key = ["slow", reference, code_digest(reference)]
    return remembered(key, lambda: bool(getattr(plugins.load(reference), "SLOW", False)))


def with_stored_audio(target: Target, track: Track) -> Target:
    """One job for each shard of the evaluation set, and one for each attacker's own speech."""

    def protecting(name: str, params: dict[str, Any], **inputs: Any) -> Job:
        name, function = f"{target.variant.title}-protect{name}", "protect_once:protect_once"
        params = {"seed": track.seed, "stream": target.stream} | params
        job = track.job("recognise", name, function, params, model=track.model, **inputs)
        return target.variant.attach(job)

    labels = track.evaluation.labels if "subject" in target.scopes else None
    stored = [
        protecting(
            f"-shard{index}" * (len(track.shards) > 1),
            {"scopes": list(target.scopes)},
            corpora=[shard],
            labels=labels,
        )
        for index, shard in enumerate(track.shards)
    ]
    budget = track.settings.validation.model_dump(include={"speakers", "utterances"})
    budget["background"] = track.speakers.utterances if track.speakers else 0
    earlier = stored * track.cross_fitted  # the halves are the evaluation's own recordings
    learnt = [
        protecting(
            "-training" + f"-half{fold}" * track.cross_fitted,
            {"budget": budget},
            corpora=corpora,
            protected=earlier,
        )
        for fold, corpora in enumerate(track.folds)
    ]
    return replace(target, stored=stored, stored_training=[*earlier, *learnt])
