"""Telling a corpus's format from its files, and refusing a folder that would be misread."""

import re
from contextlib import suppress
from pathlib import Path

from leakbench.audio_folders import is_audio, visible_files
from leakbench.corpora import trees, voiceprivacy
from leakbench.corpora.kaldi import kaldi_folders
from leakbench.corpora.manifest import COLUMNS, find_manifest, read_records
from leakbench.corpora.named_trees import NAMED_TREES, path_match
from leakbench.errors import InputError
from leakbench.faults import some
from leakbench.tabular import find_columns

COMMON_VOICE_LIST = "validated.tsv"

# Corpora whose speakers or transcripts lie where no reader here looks, by their files' paths.
_UNREAD = {
    "LJSpeech": r"LJ\d{3}-\d{4}",
    "Multilingual LibriSpeech": r"(\d+)/(\d+)/\1_\2_\d{6}",
    "Common Voice without its validated.tsv": r"common_voice_[a-z-]+_\d+",
    "IEMOCAP": r"Ses0[1-5][FM]_(impro|script)\w+",
    "AISHELL": r"BAC009S\d{4}W\d{4}|SSB\d{8}",
    "AMI": r"[EIT][SNB]\d{4}[a-e]?\.(Mix-)?(Headset|Lapel|Array)[\w-]*",
    "ASVspoof": r"(LA|PA|DF)_[TDE]_A?\d{6,7}|[TDE]_\d{10}",
    "CMU ARCTIC or L2-ARCTIC": r"wav/arctic_[ab]\d{4}",
    "EmoDB": r"\d\d[ab]\d\d[WLEAFTN][a-f]",
    "ESD": r"(Angry|Happy|Neutral|Sad|Surprise)/(\w+/)?00\d\d_\d{6}",
    "TESS": r"[OY]AF_[a-z]+_[a-z]+",
    "SAVEE": r"(DC|JE|JK|KL)_([adfhn]|sa|su)\d\d",
    "TORGO": r"Session[\d_]+/wav_(array|head)Mic/\d+",
    "VoxPopuli": r"\d{8}-\d{4}-[A-Z]+[^/]*-[a-z]{2}(_[^/]+)?",
    "GigaSpeech": r"(POD|YOU|AUD)\d{10}(_S\d+)?",
    "MUSAN": r"(music|noise|speech)-[a-z-]+-\d{4}",
}
_NOT_SPEAKERS = {
    "a part of a corpus": r"(.*[\W_])?(train(ing)?|dev(el)?|valid(ation)?|test(ing)?|eval(uation)?"
    r"|enroll?(s|ment)?|trials)([\W_](clean|other|set|data|wavs?|audio)([\W_].*)?)?|val",
    "a kind of file": r"wavs?(\d\dk?)?|audios?|clips|flac|mp3|recordings|originals?|protected"
    r"|anonymi[sz]ed|clean|noisy|raw|processed",
    "a class": r"(fe)?males?|(wo)?men|controls?|healthy|patients|dementia|real|fake|bonafide|spoof"
    r"|angry|anger|happy|sad|neutral|fear(ful)?|disgust|surprised?",
    "a session": r"(session|day|visit|take)[\W_]?\d+",
}
_LISTS = re.compile(
    r"text|utt2spk|segments|prompts(\.txt)?|txt\.done\.data|.*\.(stm|rttm|ctm|trans\.txt|cha)"
    r"|(transcripts?|transcriptions?|speaker-info|line_index\w*|metadata)\.(txt|csv|tsv|jsonl)",
    re.IGNORECASE,
)
_TABLES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".jsonl.gz", ".json.gz")
_REMEDY = (
    "List the audio in a manifest with the columns path, speaker and text (for many public "
    "corpora, `lhotse prepare` writes one), and name that."
)
_OVERRIDE = "If it is a plain folder of speakers after all, set `format: folder`."


def detect_format(path: Path) -> str:
    if kaldi_folders(path):
        return "kaldi"
    if not path.exists() or voiceprivacy.is_part(path):
        if folders := voiceprivacy.corpus_folders(path):
            raise InputError(
                f"{some(folders)} are named as in VoicePrivacy, but not each holds a wav.scp. As "
                "a corpus, name the challenge's own folders; an entry is a scheme's folder."
            )
        raise InputError(f"{path} does not exist. Check the corpus's path.")
    if path.is_file() or find_manifest(path):
        return "manifest"
    if (path / COMMON_VOICE_LIST).is_file():
        return "common-voice"
    files = list(visible_files(path))
    audio = list(filter(is_audio, files))
    sample = audio[:: 1 + len(audio) // 200]
    if any(map(trees.is_librispeech, sample)):
        return "librispeech"
    if any(map(trees.is_voxceleb, sample)):
        return "voxceleb"
    for format, tree in NAMED_TREES.items():
        if any(path_match(tree.pattern, file) for file in sample):
            return format
    _refuse_listed(path, files)
    for name, pattern in _UNREAD.items():
        if any(path_match(pattern, file) for file in sample):
            raise InputError(f"{path} is laid out as {name}, which is not read. {_REMEDY}")
    if audio:
        _refuse_other_layout(path, files, audio)
    return "folder"


def _refuse_listed(path: Path, files: list[Path]) -> None:
    """A list of the audio knows its speakers and transcripts better than the folders do."""
    # The tables nearest the top; beside each recording there may be one of its own.
    tables = [file for file in files if file.name.lower().endswith(_TABLES)]
    tables = sorted(tables, key=lambda file: len(file.parts))[:20]
    lists = [file.parent for file in files if file.name == "wav.scp"]
    lists += [file for file in [*files, path.parent / COMMON_VOICE_LIST] if _is_release(file)]
    if lists := lists or list(filter(_is_manifest, tables)):
        raise InputError(
            f"{path} has its audio listed in {some(lists)}. Name one such list as the corpus. "
            + _OVERRIDE
        )


def _is_release(file: Path) -> bool:
    return file.name == COMMON_VOICE_LIST and file.is_file() and (file.parent / "clips").is_dir()


def _is_manifest(file: Path) -> bool:
    with suppress(InputError, PermissionError):
        for _, row in read_records(file, [])[:1]:
            fields = find_columns(list(row), COLUMNS).keys()
            return "path" in fields and bool(fields & {"speaker", "text"})
    return False


def _refuse_other_layout(path: Path, files: list[Path], audio: list[Path]) -> None:
    root = trees.unwrapped(audio)
    folders = {file.parts[len(root.parts) : -1] for file in audio}
    for kind, pattern in _NOT_SPEAKERS.items():
        for top in sorted({names[0] for names in folders if names}):
            if re.fullmatch(pattern, top, re.IGNORECASE):
                raise InputError(
                    f"{root / top} looks like {kind}, but would be read as a speaker. Name one "
                    f"part as the corpus, or list the audio in a manifest. {_OVERRIDE}"
                )
    if len(deepest := max(sorted(folders), key=len)) > 2:
        raise InputError(
            f"{root.joinpath(*deepest)} lies deeper than speaker/session, so it is not clear "
            f"which folder is the speaker. {_REMEDY} {_OVERRIDE}"
        )
    beside = {file.with_suffix(".txt") for file in audio}
    stems = {file.stem for file in audio}
    lists = [
        file
        for file in files
        if file not in beside
        and (
            _LISTS.fullmatch(file.name)
            or (file.suffix == ".txt" and file.name.partition(".")[0] in stems)
        )
    ]
    if lists and not any(file in beside for file in files):
        raise InputError(
            f"{path} has labels in {some(lists, 3)}, which a plain folder's reader would pass "
            f"over. {_REMEDY} {_OVERRIDE}"
        )
