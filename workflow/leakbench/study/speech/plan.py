"""The speech half of a study: its inputs checked whole, then its jobs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from leakbench.engine.job import Job
from leakbench.errors import InputError
from leakbench.faults import collecting, refuse
from leakbench.papers.orthogonal import plan as orthogonal
from leakbench.speech.verifiers import check_verifier
from leakbench.speech.verifiers.own_class import is_class
from leakbench.study.config import Config
from leakbench.study.plugins import check_options
from leakbench.study.positive_control import if_at_stake
from leakbench.study.settings import SchemeSettings
from leakbench.study.speech import measuring
from leakbench.study.speech.conditions import Attackers
from leakbench.study.speech.settings import CorpusSource, SpeechSettings, VerifierSettings
from leakbench.study.speech.slow_schemes import is_slow, with_stored_audio
from leakbench.study.speech.sources import (
    Source,
    check_sources,
    depth_of,
    model_job,
    open_source,
    protected_source,
)
from leakbench.study.speech.track import Target, Track
from leakbench.study.variants import Part, Variant, variants

WEAK_SCHEME = "mcadams"  # the positive control
_SECRETS = {"words", "speaker"}


class _Inputs:
    """Opens everything that the settings name, and lists all faults in one error."""

    def __init__(self, settings: SpeechSettings, config: Config) -> None:
        self.settings, self.faults = settings, list[str]()
        verifier = settings.verifier or VerifierSettings()
        self.evaluation = self._open("evaluation", settings.evaluation)
        self.training = self._open("training", settings.training)
        self.tried = self._open("speaker-evaluation", list(filter(None, [verifier.evaluation])))
        self.learnt = self._open("speaker-training", verifier.training)
        pairs = [
            (self.evaluation, self.training),
            (self.tried or self.evaluation, self.learnt or self.training),
        ]
        for evaluation, training in {
            (e, t) for es, ts in pairs for e in es.values() for t in ts.values()
        }:
            with collecting(self.faults):
                check_sources(evaluation, training)

        front_end = "pretrained" if verifier.backend == "pretrained" else "trunk"
        named = {
            "head": settings.recogniser,
            "listener": settings.listener,
            front_end: verifier.front_end,
        }
        self.models: dict[str, Job] = {}
        for needs, model in named.items():
            with collecting(self.faults):
                self.models |= {needs: model_job(model, needs)} if model else {}
        self.front_end = self.models.get(front_end)
        self.verifiers: dict[str, Job | str] = {}
        for name, model in settings.verifiers.items():
            if model:
                with collecting(self.faults):
                    check_verifier(model.model, model.trusted, model.revision)
                    self.verifiers[name] = (
                        model.model if is_class(model.model) else model_job(model, "verifier")
                    )

        self.variants: list[Variant] = []
        for name, entry in orthogonal.schemes(settings).items():
            with collecting(self.faults):
                self.variants += variants(name, entry, "speech", config.show_options)
        for attack in filter(None, settings.attacks.values()):
            with collecting(self.faults):
                check_options(attack.function, list(attack.options))
        refuse("The study", sorted(set(self.faults), key=self.faults.index))

    def _open(self, role: str, corpora: Sequence[CorpusSource]) -> dict[str, Source]:
        """By the name that the report shows."""
        opened = {}
        for index, corpus in enumerate(corpora):
            name = role + f"-{index + 1}" * bool(index)
            with collecting(self.faults):
                source = open_source(name, corpus, f"{name}/" * (index and "training" in role))
                if (shown := corpus.name or source.name) in opened:
                    raise InputError(
                        f"Two corpora of `{role}` are called {shown}. Give each a `name`."
                    )
                opened[shown] = source
        return opened

    def tracks(self, seed: int) -> Iterator[Track]:
        settings, head = self.settings, self.models["head"]
        verifier, training = settings.verifier, list(self.training.values())
        learnt = list(self.learnt.values()) or training
        track = partial(Track, settings=settings, seed=seed, verifiers=self.verifiers)
        is_paper = settings.semi_informed and settings.semi_informed.recipe == "paper"
        tunes = (
            verifier
            and verifier.backend == "xvector"
            and (verifier.xvector.front_end_rate or is_paper)
        )
        apart = self.front_end or self.tried or self.learnt or tunes
        for name, source in self.evaluation.items():
            prefix = f"{name}-" * (len(self.evaluation) > 1) + "words-" * bool(apart)
            own = verifier if source.has_speakers and not apart else None
            yield track(
                name,
                prefix,
                model=head,
                evaluation=source,
                training=training,
                words=True,
                speakers=own,
                listener=self.models.get("listener"),
            )
        for name, source in (self.tried or self.evaluation).items() if apart else ():
            if source.has_speakers:
                prefix = f"{name}-" * (len(self.evaluation) > 1) + "speakers-"
                yield track(
                    name,
                    prefix,
                    model=self.front_end or head,
                    evaluation=source,
                    training=learnt,
                    words=False,
                    speakers=verifier,
                )

    def target(self, variant: Variant, track: Track) -> Target:
        if variant.reference:
            target = Target(variant)
            return with_stored_audio(target, track) if is_slow(variant.reference) else target
        entry, sets = variant.entry, list(self.evaluation.values())
        if self.tried or self.learnt:
            raise InputError(
                f"Scheme {variant.name} is a folder, so the verifier cannot have its own corpora."
            )
        if entry.training_folder and not track.training:
            raise InputError(
                f"Scheme {variant.name} has a `training_folder`. Name its originals: `training`."
            )

        def opened(folders: Sequence[str], among: Sequence[Source], original: Source) -> Source:
            if len(folders) not in (1, len(among)):
                raise InputError(f"Scheme {variant.name} needs one folder, or one for each corpus.")
            folder = folders[among.index(original) % len(folders)]
            return protected_source(
                f"{variant.name}-{original.name}", folder, original, entry.redistributable
            )

        protected = [opened(entry.evaluation_folder, sets, track.evaluation)]
        learnt = [
            opened(entry.training_folder, track.training, s)
            for s in track.training
            if entry.training_folder
        ]
        return Target(variant, protected, protected if track.cross_fitted else learnt)


def _check_track(track: Track) -> None:
    if not (verifier := track.speakers):
        return
    if not all(source.has_speakers for source in track.training):
        raise InputError(
            "The verifier needs a training corpus with speaker labels. Name one, or set "
            "`verifier: null`."
        )
    if "xvector" in track.kinds and not track.folds[0]:
        raise InputError(
            "An x-vector needs `training`, or four evaluation speakers to cross-fit on."
        )
    layers = [
        *verifier.layers * ("statistics" in track.kinds),
        *[verifier.xvector.layer] * ("xvector" in track.kinds),
    ]
    if layers and (depth := depth_of(track.model)) and max(layers) > depth:
        raise InputError(
            f"The verifier asks for layer {max(layers)}, but the model has {depth}. Lower "
            "`verifier.layers` or `verifier.xvector.layer`."
        )


def _check_columns(variant: Variant, tracks: Sequence[Track]) -> None:
    """What a scheme claims to hide or to keep must be there to measure."""
    verifying = [track for track in tracks if track.speakers]
    for column in {*variant.hides, *variant.keeps} - _SECRETS:
        if not any(track.folds[0] for track in verifying):
            raise InputError(
                f"To measure {column!r}, the corpus needs speaker labels, and 4 speakers or "
                "`training`."
            )
        for source in (s for track in verifying for s in (track.evaluation, *track.training)):
            columns = {
                name for u in source.known for name in (*u.labels, *["gender"] * bool(u.gender))
            }
            columns |= {"gender"} if source.download and not source.voxceleb else set()
            if column not in columns:
                raise InputError(
                    f"Scheme {variant.name} hides or keeps {column!r}, which the {source.name} "
                    f"corpus lacks. Choose from {', '.join(sorted(columns | _SECRETS))}."
                )


def _embeddings(track: Track, config: Config) -> Job | None:
    """For the template half. STCA's own experiment takes them at their full length."""
    whole = measuring.embeddings(track)
    if not (whole and config.templates) or config.templates.speakers:
        return whole
    return track.job(
        "speaker_embeddings", "short", "short_embeddings:shorten", {}, embeddings=whole
    )


def plan(settings: SpeechSettings, config: Config) -> Part:
    inputs, faults = _Inputs(settings, config), list[str]()
    tracks = list(inputs.tracks(config.seed))
    targets: dict[tuple[Track, Variant], Target] = {}
    for track in tracks:
        with collecting(faults):
            _check_track(track)
        for variant in inputs.variants:
            with collecting(faults):
                _check_columns(variant, tracks)
                targets[track, variant] = inputs.target(variant, track)
    refuse("The study", list(dict.fromkeys(faults)))

    sources = {**inputs.evaluation, **inputs.tried, **inputs.training, **inputs.learnt}
    shown = settings.show_recordings
    columns = sorted({name for v in inputs.variants for name in (*v.hides, *v.keeps)} - _SECRETS)

    def scored(track: Track, name: str, conditions: Sequence[Any]) -> Job:
        names = bool(shown or (shown is None and not track.evaluation.private))
        return measuring.score_job(track, name, conditions, columns, config.metrics, names)

    scores, others, examples = [], [], {}
    for track in tracks:
        scores.append(scored(track, "plain", measuring.plain_conditions(track)))
        others += [measuring.description(track), *measuring.verifiers(track)]
        for variant in inputs.variants:
            attackers = orthogonal.attackers(track, targets[track, variant])
            conditions = list(attackers.conditions())
            scores.append(
                measuring.after_first_look(partial(scored, track), variant.title, conditions)
            )
            if track is tracks[0]:  # of a sweep, the last setting
                examples[variant.name] = measuring.examples(attackers, conditions)
        own = [variant for variant in inputs.variants if orthogonal.is_papers(variant)]
        others += orthogonal.experiments(track, own, scored, is_first=track is tracks[0])
    records = {variant.name: variant.record for variant in inputs.variants}
    if config.positive_control and records:
        [weak] = variants(WEAK_SCHEME, SchemeSettings(), "speech", False)
        control = []
        for track in (track for track in tracks if track.folds[0]):
            conditions = [
                replace(c, label={**c.label, "role": "positive-control"})
                for c in Attackers(track, Target(weak)).conditions()
                if c.label["role"] == "attack"
            ]
            control.append(scored(track, "positive-control", conditions))
        others += if_at_stake(control, scores, records)
    others += [job for job in examples.values() if shown or (shown is None and not job.private)]
    stored = [
        *inputs.models.values(),
        *(v for v in inputs.verifiers.values() if isinstance(v, Job)),
    ]
    return Part(
        [*scores, *others],
        records,
        {name: {"hash": source.hash, "about": source.about()} for name, source in sources.items()},
        {job.params.get("model", job.name): job.params["revision"] for job in stored},
        [f"{name}: {source.about(names=True)}" for name, source in sources.items()],
        ["orthogonal"] * any(map(orthogonal.is_papers, inputs.variants)),
        _embeddings(tracks[-1], config),
        max(track.evaluation.hours for track in tracks),
    )
