"""The jobs of one track whose output the report reads."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from leakbench.engine.job import Job, indexed
from leakbench.study.speech.conditions import Attackers, Condition
from leakbench.study.speech.settings import VerifierSettings
from leakbench.study.speech.track import Track


def plain_conditions(track: Track) -> list[Condition]:
    label = {"kind": "speech", "dataset": track.dataset, "scheme": "none", "setting": ""}
    label |= {"key_scope": "", "role": "control", "attack": "plain"}
    models = [*track.kinds, *track.verifiers]
    found = [Condition(label, track.plain, models, background=track.plain_background)]
    if track.listener:
        found.append(Condition(label, list(map(track.listened, track.plain)), words="listener"))
    return found


def score_job(
    track: Track,
    name: str,
    conditions: Sequence[Condition],
    columns: Sequence[str],
    metrics: Sequence[str],
    names: bool,
) -> Job:
    described = [vars(c) | {"method": None} for c in (plain_conditions(track)[0], *conditions)]
    (folds, (plain, *scored)), folders = indexed([track.folds, described])
    params = {
        "conditions": scored,
        "plain": plain,
        "folds": folds,
        "shrinkage": (track.speakers or VerifierSettings()).shrinkage,
        "pretrained": ["pretrained", *track.verifiers],
        "columns": sorted({"gender", *columns}),
        "title": re.sub(r"[^\w.=-]+", "-", f"{track.dataset}-{name}"),
        "names": names,
        "seed": track.seed,
    }
    inputs = {"labels": track.evaluation.labels, "trials": track.trials, "folders": folders}
    job = track.job("score_speech", name, "score:score", params, **inputs)
    return replace(
        job,
        code=metrics,
        content=[m.rpartition("/")[2] for m in metrics],
        locations={"metrics": metrics},
    )


def after_first_look(
    scored: Callable[[str, Sequence[Condition]], Job], name: str, conditions: Sequence[Condition]
) -> Job:
    """Attackers that train no network are scored ahead, so that a leak can be told early."""
    job = scored(name, conditions)
    quick = [c for c in conditions if c.label["role"] == "attack" and not c.runs]
    if not (quick and any(c.runs for c in conditions)):
        return job
    look = scored(f"{name}-first-look", [replace(c, fused=False) for c in quick])
    return replace(job, inputs={**job.inputs, "first_look": look})


def description(track: Track) -> Job:
    facts = {"audio_hash": track.evaluation.hash, "backend": next(iter(track.kinds), None)}
    facts |= {"cross_fitted": track.cross_fitted, "training": [s.about() for s in track.training]}  # type: ignore[dict-item]
    params = {"dataset": track.dataset, "share": track.settings.transcribed_share * track.words}
    return track.job(
        "labels",
        "counts",
        "describe:describe_corpus",
        params | {"facts": facts},
        labels=track.evaluation.labels,
        trials=track.trials,
        shards=track.shards,
        training=[job for fold in track.folds for job in fold],
    )


def _plain_fit(track: Track, kind: str) -> tuple[dict[str, Any], dict[str, Any]]:
    shrinkage = None if kind == "pretrained" else (track.speakers or VerifierSettings()).shrinkage
    inputs = {"background": track.plain_background[0], "training": track.folds[0]}
    return {"kind": kind, "shrinkage": shrinkage}, inputs


def verifiers(track: Track) -> Iterator[Job]:
    for index, kind in enumerate(track.kinds if track.folds[0] else ()):
        params, inputs = _plain_fit(track, kind)
        params["shapes"], name = (
            {kind: track.shape(kind)},
            f"{'other' if index else 'plain'}-{kind}",
        )
        yield track.job(
            "train_verifier",
            name,
            "export:export_verifier",
            params,
            model=track.plain_models[0],
            **inputs,
        )


def embeddings(track: Track) -> Job | None:
    if not (track.kinds and track.folds[0]):
        return None
    params, inputs = _plain_fit(track, track.kinds[0])
    inputs |= {"labels": track.evaluation.labels, "trials": track.trials, "plain": track.plain}
    params["cross_fitted"] = track.cross_fitted
    return track.job("speaker_embeddings", "plain", "export:export_embeddings", params, **inputs)


def examples(attackers: Attackers, conditions: Sequence[Condition]) -> Job:
    track, variant = attackers.track, attackers.target.variant
    methods = {
        c.label["attack"]: c.method
        for c in reversed(conditions)
        if c.method and c.label["role"] != "bound"
    }
    places, folders = indexed(
        {
            name: {
                "model": m.model if m.model != track.deployed[0] else m.model[:1],
                "fitted": [m.fitted] * bool(m.fitted),
            }
            for name, m in reversed(methods.items())
        }
    )
    params = track.common | {"label": {"scheme": variant.name, "setting": variant.setting}}
    corpora = track.shards if track.cross_fitted else [track.evaluation.utterances({"sample": 1})]
    inputs = {"corpora": corpora, "trained_on": track.folds[0] * track.cross_fitted}
    job = track.job(
        "record_examples",
        variant.title,
        "examples:record_examples",
        params,
        model=track.model,
        folders=folders,
        **inputs,
    )
    for name, method in methods.items():
        own = method.attach(replace(job, params={}, locations={}))
        places[name]["arguments"] = {**own.params, **own.locations}
        job = replace(
            job,
            code=own.code,
            content=[own.content, name, own.params],
            restricted=own.restricted,
            has_options=own.has_options,
        )
    return attackers.target.attach(replace(job, locations={"attackers": places}))
