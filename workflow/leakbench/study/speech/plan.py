"""The speech half of a study: its inputs checked whole, then its jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from leakbench.errors import InputError
from leakbench.faults import collecting, refuse
from leakbench.study.code_digest import check_reference
from leakbench.study.job import Job
from leakbench.study.speech.plan_inputs import (
    Source,
    check_disjoint,
    model_job,
    open_source,
    protected_source,
)
from leakbench.study.speech.plan_results import TrackResults
from leakbench.study.speech.plan_track import SchemePlan, Track
from leakbench.study.speech.settings import SpeechSettings, VerifierSettings


@dataclass(frozen=True)
class SpeechPlan:
    results: Sequence[Job] = ()
    embeddings: Job | None = None
    models: Mapping[str, str] = field(default_factory=dict)  # name: revision
    data: Mapping[str, str] = field(default_factory=dict)  # name: hash
    schemes: Mapping[str, Any] = field(default_factory=dict)


class _Inputs:
    """Opens everything that the settings name, and lists all faults in one error."""

    def __init__(self, settings: SpeechSettings) -> None:
        verifier, faults = settings.verifier or VerifierSettings(), []  # type: ignore[var-annotated]
        corpora = {"evaluation": [settings.evaluation], "training": settings.training}
        corpora |= {"speaker-evaluation": [verifier.evaluation]} if verifier.evaluation else {}
        corpora |= {"speaker-training": verifier.training} if verifier.training else {}
        self.sources: dict[str, list[Source]] = {role: [] for role in corpora}
        for role, listed in corpora.items():
            for index, corpus in enumerate(listed):
                with collecting(faults):
                    self.sources[role].append(
                        open_source(role + (f"-{index + 1}" if index else ""), corpus)
                    )
        self.sources.setdefault("speaker-evaluation", self.sources["evaluation"])
        self.sources.setdefault("speaker-training", self.sources["training"])
        for prefix in ("", "speaker-"):
            for evaluation in self.sources[f"{prefix}evaluation"]:
                for training in self.sources[f"{prefix}training"]:
                    with collecting(faults):
                        check_disjoint(evaluation, training)

        front_end = "pretrained" if verifier.backend == "pretrained" else "trunk"
        models = {
            "head": settings.recogniser,
            "listener": settings.listener,
            front_end: verifier.front_end,
        }
        self.models: dict[str, Job] = {}
        self.revisions: dict[str, str] = {}
        for needs, model in models.items():
            if model:
                with collecting(faults):
                    self.models[needs], revision = model_job(model, needs)
                    self.revisions[
                        self.models[needs].name if self.models[needs].private else model.model
                    ] = revision
        self.models["speakers"] = self.models.get(front_end) or self.models.get("head")  # type: ignore[assignment]

        self.schemes = [SchemePlan("orthogonal", settings.n_keys)] if settings.n_keys else []
        for name, scheme in settings.schemes.items():
            with collecting(faults):
                if scheme and scheme.scheme:
                    check_reference(scheme.scheme)
                    self.schemes.append(
                        SchemePlan(name, reference=scheme.scheme, options=scheme.options)
                    )
                elif scheme:
                    if verifier.evaluation or verifier.training:
                        raise InputError(
                            f"Scheme {name} is a folder, so the verifier cannot have "
                            "corpora of its own."
                        )
                    folders = {
                        "evaluation": scheme.evaluation_folder,
                        "training": scheme.training_folder,
                    }
                    opened = {
                        role: protected_source(
                            f"{name}-{role}", folder, self.sources[role], scheme.redistributable
                        )
                        for role, folder in folders.items()
                        if folder and self.sources[role]
                    }
                    self.schemes.append(
                        SchemePlan(
                            name,
                            evaluation=opened.get("evaluation"),
                            training=opened.get("training"),
                        )
                    )
        for attack in filter(None, settings.attacks.values()):
            with collecting(faults):
                check_reference(attack.function)
        refuse("The study", list(dict.fromkeys(faults)))


def _tracks(settings: SpeechSettings, seed: int, inputs: _Inputs) -> list[Track]:
    sources, verifier = inputs.sources, settings.verifier
    [evaluation], [tried] = sources["evaluation"], sources["speaker-evaluation"]
    learnable = [source for source in sources["speaker-training"] if source.has_speakers]
    if not tried.has_speakers:
        verifier = None
    elif verifier and (not learnable or learnable != sources["speaker-training"]):
        raise InputError(
            "The verifier needs a training corpus with speaker labels. Name one, or set "
            "`verifier: null`."
        )
    track = partial(Track, settings=settings, seed=seed)
    words = partial(
        track,
        model=inputs.models["head"],
        evaluation=evaluation,
        training=sources["training"],
        words=True,
    )
    if verifier is None:
        return [words(name="", speakers=None)]
    is_paper = settings.semi_informed and settings.semi_informed.recipe == "paper"
    tunes_front_end = verifier.backend == "xvector" and (
        verifier.xvector.front_end_rate or is_paper
    )
    if not (verifier.front_end or verifier.evaluation or verifier.training or tunes_front_end):
        return [words(name="", speakers=verifier)]
    speakers = track(
        name="speakers-",
        model=inputs.models["speakers"],
        evaluation=tried,
        training=learnable,
        words=False,
        speakers=verifier,
    )
    return [words(name="words-", speakers=None), speakers]


def plan_speech(settings: SpeechSettings, seed: int) -> SpeechPlan:
    inputs = _Inputs(settings)
    tracks = [
        TrackResults(track, inputs.schemes, inputs.models.get("listener"))
        for track in _tracks(settings, seed, inputs)
    ]
    results = [
        job
        for track in tracks
        for job in (*track.scores(), track.description(), *track.equivalence())
    ]
    results += [*tracks[0].sweep(), *tracks[0].examples()]
    hides = {name: {"hides": scheme.hides} for name, scheme in settings.schemes.items() if scheme}
    return SpeechPlan(
        results,
        tracks[-1].embeddings(),
        inputs.revisions,
        {source.name: source.hash for listed in inputs.sources.values() for source in listed},
        {"orthogonal": {"hides": ["words", "speaker"]}} | hides,
    )
