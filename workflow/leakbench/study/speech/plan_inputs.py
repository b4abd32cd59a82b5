"""Jobs that bring corpora and models into a study. A user's files are checked first."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from leakbench.corpora.corpus import Corpus, Utterance
from leakbench.corpora.sources import corpus_faults, read_corpus
from leakbench.errors import InputError
from leakbench.faults import refuse, some
from leakbench.speech.models.sources import (
    geometry,
    is_speechbrain,
    manifests_folder,
    require_trust,
)
from leakbench.study.content import CACHE, file_hashes, folder_hash, value_hash
from leakbench.study.job import Job
from leakbench.study.speech.sampling import select
from leakbench.study.speech.settings import CorpusSource, Model
from leakbench.tabular import read_text

HERE = "leakbench.study.speech"


def _checked(arguments: Mapping[str, Any]) -> Corpus:
    """Read a corpus. Audio that passed once is not opened again."""
    try:
        corpus = read_corpus(**arguments)
        passed = CACHE.with_name(f"checked-{value_hash(_audio(corpus.utterances))}")
    except (InputError, FileNotFoundError):
        refuse(arguments["path"], corpus_faults(**arguments))
        raise
    if not passed.exists():
        refuse(arguments["path"], corpus_faults(**arguments))
        passed.touch()
    return corpus


def _audio(utterances: Sequence[Utterance]) -> list[Any]:
    hashes = file_hashes(utterance.path.absolute() for utterance in utterances)
    return [[u.id, hashes[u.path.absolute()], u.start, u.end] for u in utterances]


def _labels(utterances: Sequence[Utterance]) -> list[Any]:
    return [[u.id, u.speaker, u.text, u.gender, u.session] for u in utterances]


@dataclass(frozen=True, eq=False)
class Source:
    """A corpus as jobs. A user's own is known by its content, and a public one by its name."""

    name: str
    private: bool
    corpus: Corpus | None = None
    local: Mapping[str, Any] | None = None  # the arguments of read_corpus
    download: Job | None = None
    voxceleb: str | None = None
    jobs: dict[str, Job] = field(default_factory=dict)

    @property
    def has_speakers(self) -> bool:
        """Whether there are trials to score, or speakers to learn from."""
        if self.corpus is None or self.corpus.trials:
            return True
        speakers = [utterance.speaker for utterance in self.corpus.utterances]
        return 1 < len(set(speakers)) < len(speakers)

    @cached_property
    def audio(self) -> dict[str, Any]:
        return {row[0]: row for row in _audio(self.corpus.utterances)} if self.corpus else {}

    @property
    def hash(self) -> str:
        return value_hash(self.download.params if self.download else self.audio)

    def stems(self) -> dict[str, str]:
        """For each id, the name that a copy of the utterance would have."""
        if self.corpus:
            return {u.id: u.path.stem if u.start is None else u.id for u in self.corpus.utterances}
        if self.download and (ids := self.download.params.get("ids")):
            return dict(zip(ids, ids, strict=True))
        raise InputError(f"To compare protected audio with {self.name}, name your copy by `path`.")

    def utterances(self, part: Mapping[str, int], labelled: bool = False) -> Job:
        name = "-".join([self.name, *(f"{key}-{value}" for key, value in part.items())])
        if name not in self.jobs:
            if self.corpus:
                chosen = select(self.corpus.utterances, part)
                rows = [vars(u) | {"path": str(u.path.absolute())} for u in chosen]
                content = [
                    [self.audio[u.id] for u in chosen],
                    _labels(chosen) if labelled else None,
                ]
                job = Job(
                    "corpus",
                    name,
                    f"{HERE}.snapshot:snapshot",
                    {"labelled": labelled},
                    content=content,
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
        return self._truth("labels", {}, self.corpus and _labels(self.corpus.utterances))

    def trials(self, enrolment_count: int) -> Job:
        content: Any = self.corpus and _labels(
            [replace(u, text=None) for u in self.corpus.utterances]
        )
        if self.corpus and (listed := self.corpus.trials):
            content = [listed.enrolment, listed.table.to_csv()]
        return self._truth("trials", {"enrolment_count": enrolment_count}, content)


def open_source(name: str, settings: CorpusSource) -> Source:
    if settings.path:
        local = settings.model_dump(include={"path", "format", "trials", "enrolment"})
        return Source(name, not settings.redistributable, _checked(local), local)
    if settings.voxceleb:
        trials = Job("download", "voxceleb-trials", "leakbench.corpora.voxceleb:download_trials")
        return Source(
            f"voxceleb-{settings.voxceleb}", True, download=trials, voxceleb=settings.voxceleb
        )
    ids = sorted(read_text(Path(settings.ids)).split()) if settings.ids else None
    subset = str(settings.librispeech)
    download = Job(
        "download", subset, "leakbench.corpora.librispeech:download", {"subset": subset, "ids": ids}
    )
    return Source(subset, False, download=download)


def protected_source(
    name: str, folder: str, originals: Sequence[Source], redistributable: bool
) -> Source:
    """Audio that was protected elsewhere, matched to its originals by id, else by file name."""
    found = _checked({"path": folder}).utterances
    by_id, stems = {u.id: u for u in found}, [u.path.stem for u in found]
    by_stem = {u.path.stem: u for u in found} if len(set(stems)) == len(stems) else {}
    matches = {
        utterance: by_id.get(utterance) or by_stem.get(utterance) or by_stem.get(stem)
        for source in originals
        for utterance, stem in source.stems().items()
    }
    if missing := [name for name, match in matches.items() if match is None]:
        raise InputError(
            f"{folder} has no protected audio for {some(missing)}. Give each file its "
            "original's name."
        )
    private = not redistributable or any(source.private for source in originals)
    return Source(
        name, private, Corpus([replace(match, id=name) for name, match in matches.items() if match])
    )


def check_disjoint(evaluation: Source, training: Source) -> None:
    """An attacker who trained on the evaluation speakers would make every figure meaningless."""
    if evaluation.corpus and training.corpus:
        sides = [
            {u.speaker for u in s.corpus.utterances} - {None}
            for s in (evaluation, training)
            if s.corpus
        ]
        recordings = {json.dumps(row[1:]) for row in training.audio.values()}
        shared = sorted(map(str, sides[0] & sides[1])) or [
            n for n, row in evaluation.audio.items() if json.dumps(row[1:]) in recordings
        ]
    else:
        shared = (
            [evaluation.name] if evaluation.name == training.name and not evaluation.corpus else []
        )
    if shared:
        raise InputError(
            f"The evaluation and the training corpus share {some(shared)}. Their speakers must "
            "differ: remove these from one, or rename them if they are different people."
        )


def model_job(settings: Model, needs: str) -> tuple[Job, str]:
    """The job that stores a checkpoint, and the checkpoint's revision or content hash."""
    is_local = Path(settings.model).is_dir()
    revision = settings.revision
    if is_local or revision is None:
        folder = manifests_folder(settings.model)
        revision = folder_hash(folder) if is_local else folder.name
        if is_speechbrain(folder):
            require_trust(settings.model, settings.trusted)
        elif needs != "listener":
            geometry(folder)
    params: dict[str, Any] = {"revision": revision}
    params |= {} if needs == "listener" else {"trusted": settings.trusted, "needs": needs}
    function = f"{HERE}.fetch_model:fetch_{'listener' if needs == 'listener' else 'model'}"
    where = {"model": settings.model}
    # A user's own checkpoint may not be theirs to pass on.
    job = Job(
        "model",
        Path(settings.model).name,
        function,
        params | ({} if is_local else where),
        locations=where,
        restricted=is_local,
    )
    return job, revision
