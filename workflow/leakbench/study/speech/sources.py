"""Jobs that bring corpora and models into a study. A user's files are checked first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from leakbench.corpora.corpus import Corpus, Utterance
from leakbench.corpora.protected import read_protected
from leakbench.corpora.sources import check_corpus, corpus_faults, read_corpus
from leakbench.corpora.summary import describe
from leakbench.engine.content import file_hashes, folder_hash, remembered, value_hash
from leakbench.engine.job import Job
from leakbench.engine.store import PRIVATE
from leakbench.errors import InputError
from leakbench.faults import refuse
from leakbench.speech.models import sources as checkpoints
from leakbench.study.speech.overlap import check_disjoint
from leakbench.study.speech.sampling import select
from leakbench.study.speech.settings import CorpusSource, Model
from leakbench.tabular import read_text

HERE = "leakbench.study.speech"


def _labels(utterances: Sequence[Utterance]) -> list[Any]:
    return [[u.id, u.speaker, u.text, u.gender, u.session, dict(u.labels)] for u in utterances]


def can_verify(utterances: Sequence[Utterance]) -> bool:
    speakers = [utterance.speaker for utterance in utterances]
    return 1 < len(set(speakers)) < len(speakers)


@dataclass(frozen=True, eq=False)
class Source:
    """A corpus as jobs. A user's own is known by its content, and a public one by its name."""

    name: str
    private: bool
    corpus: Corpus | None = None
    local: Mapping[str, Any] | None = None  # the arguments of read_corpus
    download: Job | None = None
    voxceleb: str | None = None
    prefix: str = ""  # of its ids in a job, since two training corpora may use the same ones
    jobs: dict[str, Job] = field(default_factory=dict)

    @property
    def has_speakers(self) -> bool:
        """Whether there are trials to score, or speakers to learn from."""
        return not self.corpus or bool(self.corpus.trials) or can_verify(self.corpus.utterances)

    @cached_property
    def known(self) -> list[Utterance]:
        """Its utterances, as far as planning knows them: a public corpus is not here yet."""
        if self.corpus:
            return self.corpus.utterances
        ids = self.download and self.download.params.get("ids")
        return [Utterance(name, Path(f"{name}.flac")) for name in ids or ()]

    @cached_property
    def audio(self) -> dict[str, Any]:
        utterances = self.known if self.corpus else []
        hashes = file_hashes(utterance.path.absolute() for utterance in utterances)
        return {u.id: [u.id, hashes[u.path.absolute()], u.start, u.end] for u in utterances}

    @cached_property
    def hash(self) -> str:
        return value_hash(self.download.params if self.download else self.audio)

    @cached_property
    def seconds(self) -> float:
        """Checks the audio too. Audio that passed once is not opened again."""
        corpus = self.corpus or Corpus([])

        def checked() -> float:
            refuse((self.local or {}).get("path", self.name), check_corpus(corpus))
            return corpus.seconds

        return remembered(["seconds", self.hash], checked)

    @property
    def hours(self) -> float:
        """Estimated, for a public corpus."""
        return self.seconds / 3600 if self.corpus else len(self.known) / 400 or 10

    def about(self, names: bool = False) -> str:
        if self.corpus:
            return describe(self.corpus, names, self.seconds)
        part = f", {len(self.known):,} utterances" * bool(self.known)
        return f"VoxCeleb1 {self.voxceleb}" if self.voxceleb else f"LibriSpeech {self.name}{part}"

    def utterances(self, part: Mapping[str, int], labelled: bool = False) -> Job:
        name = "-".join([self.name, *(f"{key}-{value}" for key, value in part.items())])
        if name not in self.jobs:
            if self.corpus:
                chosen = select(self.known, part)
                rows = [
                    vars(u) | {"id": self.prefix + u.id, "path": str(u.path.absolute())}
                    for u in chosen
                ]
                content = [[self.audio[u.id] for u in chosen], labelled and _labels(chosen)]
                job = Job(
                    "corpus",
                    name,
                    f"{HERE}.snapshot:snapshot",
                    {"labelled": labelled},
                    content=[self.prefix, content],
                    locations={"rows": rows},
                )
            else:
                params = {"voxceleb": self.voxceleb, "part": part, "labelled": labelled}
                job = Job(
                    "corpus", name, f"{HERE}.public_corpora:list_public", params, self._download
                )
            self.jobs[name] = replace(job, restricted=self.private)
        return self.jobs[name]

    @property
    def _download(self) -> dict[str, Job]:
        return {"download": self.download} if self.download else {}

    def _truth(self, function: str, params: Mapping[str, Any], content: Any) -> Job:
        return Job(
            "labels",
            f"{self.name}-{function}",
            f"{HERE}.labels:write_{function}",
            {"voxceleb": self.voxceleb, **params},
            self._download,
            content=value_hash(content),
            locations={"local": self.local},
            restricted=self.private,
        )

    @cached_property
    def labels(self) -> Job:
        return self._truth("labels", {}, self.corpus and _labels(self.known))

    def trials(self, **params: Any) -> Job:
        content: Any = self.corpus and [[u.id, u.speaker, u.gender, u.session] for u in self.known]
        if self.corpus and (listed := self.corpus.trials):
            content = [content, listed.enrolment, listed.table.to_csv()]
        return self._truth("trials", params, content)


def open_source(name: str, settings: CorpusSource, prefix: str = "") -> Source:
    if settings.path:
        local = settings.model_dump(include={"path", "format", "trials", "enrolment"})
        try:
            corpus = read_corpus(**local)
        except (InputError, FileNotFoundError):
            refuse(settings.path, corpus_faults(**local))
            raise
        if corpus.format not in ("kaldi", "manifest") and PRIVATE.resolve().is_relative_to(
            settings.path
        ):
            raise InputError(
                f"The study's own files would lie inside the corpus {settings.path}, and be read "
                "as part of it. Give a --directory outside it."
            )
        source = Source(name, not settings.redistributable, corpus, local, prefix=prefix)
        source.seconds  # noqa: B018
        return source
    if settings.voxceleb:
        trials = Job("download", "voxceleb-trials", "leakbench.corpora.voxceleb:download_trials")
        return Source(
            f"voxceleb-{settings.voxceleb}", True, download=trials, voxceleb=settings.voxceleb
        )
    subset = str(settings.librispeech)
    params = {
        "subset": subset,
        "ids": sorted(read_text(Path(settings.ids)).split()) if settings.ids else None,
    }
    return Source(
        subset,
        False,
        download=Job("download", subset, "leakbench.corpora.librispeech:download", params),
    )


def protected_source(name: str, folder: str, original: Source, redistributable: bool) -> Source:
    """Audio that was protected elsewhere, matched to its originals one to one."""
    if not original.known:
        raise InputError(
            f"To compare protected audio with {original.name}, name your copy by `path`."
        )
    found = read_protected(
        folder, original.known, Path(original.local["path"]) if original.local else None
    )
    unlabelled = Corpus([Utterance(u.id, u.path, start=u.start, end=u.end) for u in found])
    private = original.private or not redistributable
    source = Source(name, private, unlabelled, {"path": folder}, prefix=original.prefix)
    source.seconds  # noqa: B018
    return source


def check_sources(evaluation: Source, training: Source) -> None:
    """Speakers' names compare only between a user's own corpora."""
    shared: set[Any] = {u.speaker for u in evaluation.known} & {u.speaker for u in training.known}
    if (
        evaluation.download
        and evaluation.name == training.name
        and not (evaluation.known and training.known)
    ):
        shared = {evaluation.name}
    for local, public in ((evaluation, training), (training, evaluation)):
        if local.corpus and not public.known and public.name in local.known[0].path.parts:
            shared = {public.name}
    recordings = {str(row[1:]) for row in training.audio.values()}
    copies = [name for name, row in evaluation.audio.items() if str(row[1:]) in recordings]
    check_disjoint(evaluation.known, training.known, shared - {None} or copies, by_content=False)


def model_job(settings: Model, needs: str) -> Job:
    """The job that stores a checkpoint. Its `revision` is a commit, or the hash of its content."""
    model, place = settings.model, Path(settings.model)
    if place.is_file():
        revision = file_hashes([place])[place][:16]
    elif place.is_dir():
        revision = folder_hash(place)
    else:
        revision = checkpoints.resolve_revision(model, settings.revision)
    params: dict[str, Any] = {"revision": revision}
    params |= {} if needs == "listener" else {"trusted": settings.trusted}
    if needs not in ("listener", "verifier"):
        params["needs"] = needs
        if revision != settings.revision:  # a pinned model may be in the study, and offline
            folder = checkpoints.manifests_folder(model, revision)
            if checkpoints.is_speechbrain(folder):
                checkpoints.require_trust(model, settings.trusted)
            else:
                checkpoints.geometry(folder)
    # A user's own checkpoint may not be theirs to pass on.
    return Job(
        "download_model",
        f"own-{needs}" if place.exists() else place.name,
        f"{HERE}.fetch_model:fetch_{'model' if 'needs' in params else needs}",
        params | ({} if place.exists() else {"model": model}),
        locations={"model": model},
        restricted=place.exists(),
    )


def depth_of(job: Job) -> int | None:
    """The model's transformer layers, if its configuration can be had."""

    def read() -> int | None:
        folder = checkpoints.manifests_folder(job.locations["model"], job.params["revision"])
        return checkpoints.read_json(folder, "config.json").get("num_hidden_layers")

    try:
        return remembered(["depth", job.digest], read)
    except InputError:
        return None
