"""Reading a corpus in any format, and listing all that is wrong with it."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from leakbench import plugins
from leakbench.audio import MIN_SAMPLES, SAMPLE_RATE, duration
from leakbench.corpora import trees
from leakbench.corpora.corpus import Corpus, Utterance
from leakbench.corpora.detection import COMMON_VOICE_LIST, detect_format
from leakbench.corpora.kaldi import kaldi_lists, read_kaldi
from leakbench.corpora.labels import expand_home, find_audio
from leakbench.corpora.manifest import read_manifest
from leakbench.corpora.named_trees import NAMED_TREES
from leakbench.errors import InputError
from leakbench.faults import collecting, refuse, some

Location: TypeAlias = str | Path

# A reader adds what is wrong to the list that it is given, and returns what it could read.
READERS: dict[str, Callable[[Path, list[str]], list[Utterance]]] = {
    "librispeech": trees.read_librispeech,
    "voxceleb": trees.read_voxceleb,
    **{format: tree.read for format, tree in NAMED_TREES.items()},
    "common-voice": lambda root, faults: read_manifest(root / COMMON_VOICE_LIST, faults),
    "kaldi": read_kaldi,
    "manifest": read_manifest,
    "folder": trees.read_folder,
}


def read_corpus(
    path: Location,
    format: str = "auto",
    trials: Location | None = None,
    enrolment: Location | None = None,
) -> Corpus:
    """Return the utterances, sorted by id, and any trials. The audio is not checked.

    `format` is a key of READERS, or "file.py:function" for a function that takes the path and
    returns Utterances. Either every utterance has a speaker or none has; likewise a text.
    """
    corpus, faults = _read(Path(path), format, trials, enrolment)
    refuse(path, faults)
    return corpus


def check_corpus(corpus: Corpus) -> list[str]:
    """Return the faults that the audio files' headers show."""
    faults: list[str] = []
    for utterance in corpus.utterances:
        with collecting(faults):
            samples = round(duration(utterance.path, utterance.start, utterance.end) * SAMPLE_RATE)
            if samples < MIN_SAMPLES:
                faults.append(
                    f"{utterance.path}: utterance {utterance.id} is too short, with {samples} "
                    f"samples at 16 kHz. Models need {MIN_SAMPLES} (25 ms). Remove it."
                )
    return list(dict.fromkeys(faults))


def corpus_faults(
    path: Location,
    format: str = "auto",
    trials: Location | None = None,
    enrolment: Location | None = None,
) -> list[str]:
    """Return every fault of the lists and of the audio."""
    corpus, faults = _read(Path(path), format, trials, enrolment)
    # Readers report a missing file themselves, with the row that names it.
    present = [utterance for utterance in corpus.utterances if os.path.lexists(utterance.path)]
    return faults + check_corpus(Corpus(present))


def _read(
    path: Path, format: str, trials: Location | None, enrolment: Location | None
) -> tuple[Corpus, list[str]]:
    faults: list[str] = []
    corpus = Corpus([])
    with collecting(faults):
        path = expand_home(path)
        path = path.parent if path.name == "wav.scp" else path
        format = detect_format(path) if format == "auto" else format
        corpus = _read_format(path, format, faults)
        utterances = _consistent(path, corpus.utterances, faults)
        corpus = replace(corpus, utterances=utterances, format=corpus.format or format)
        trial_files, enrolment_files = (
            [expand_home(given)] if given else kaldi_lists(path, name) if format == "kaldi" else []
            for given, name in ((trials, "trials"), (enrolment, "enrolls"))
        )
        if corpus.utterances and (trial_files or enrolment):
            from leakbench.corpora.trial_lists import read_trials  # pandas is slow to import

            skipped = dict(corpus.skipped)
            listed = read_trials(trial_files, enrolment_files, corpus.utterances, faults, skipped)
            corpus = replace(corpus, trials=listed, skipped=skipped)
    return corpus, faults


def _read_format(path: Path, format: str, faults: list[str]) -> Corpus:
    if format in READERS:
        if path.is_file() and format != "manifest":
            raise InputError(f"{path} is a file, but a {format} corpus is a folder. Name that.")
        utterances = READERS[format](path, faults)
        is_listed = format in ("kaldi", "manifest")
        return Corpus(utterances, skipped={} if is_listed else trees.skipped(path, utterances))
    if ":" not in format:
        raise InputError(
            f"There is no corpus format {format!r}. Use auto, {', '.join(READERS)}, or "
            "file.py:function for your own reader."
        )
    try:
        reader = plugins.load(format)
    except ModuleNotFoundError as error:
        raise InputError(f"Cannot load the reader {format} ({error}). Check its path.") from None
    result = reader(path)
    corpus = result if isinstance(result, Corpus) else Corpus(list(result or []))
    if not all(isinstance(utterance, Utterance) for utterance in corpus.utterances):
        raise InputError(f"{format} must return Utterance objects, from leakbench.corpora.corpus.")
    located = [
        replace(one, path=find_audio(str(one.path), [Path()], f"utterance {one.id}", faults))
        for one in corpus.utterances
    ]
    return replace(corpus, utterances=located)


def _consistent(path: Path, utterances: list[Utterance], faults: list[str]) -> list[Utterance]:
    """Check what must hold in every format, and give a speaker's gender to all their rows."""
    if not utterances and not faults:
        faults.append(f"{path} lists no utterance. Add some, or check the path.")
    files, genders = defaultdict(list), defaultdict(set)
    for utterance in utterances:
        files[utterance.id].append(utterance.path)
        if utterance.speaker and utterance.gender:
            genders[utterance.speaker].add(utterance.gender)
    faults += [
        f"{some(same)} share the id {name}. Rename or remove all but one."
        for name, same in files.items()
        if len(same) > 1
    ]
    faults += [
        f"{path}: speaker {speaker} is marked {' and '.join(sorted(marks))}. Give one of f and m."
        for speaker, marks in genders.items()
        if marks not in ({"f"}, {"m"})
    ]
    for field, label in (("speaker", "speaker"), ("text", "transcript")):
        lacking = [utterance.path for utterance in utterances if getattr(utterance, field) is None]
        if 0 < len(lacking) < len(utterances):
            faults.append(
                f"{some(lacking)}: no {label}, though other utterances have one. Give one to all "
                "of them, or to none."
            )
    return [
        replace(one, gender=min(genders[one.speaker]))
        if one.speaker and one.speaker in genders and one.gender is None
        else one
        for one in sorted(utterances, key=lambda utterance: utterance.id)
    ]
