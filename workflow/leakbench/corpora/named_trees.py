"""Public corpora whose file names say who speaks."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from leakbench.audio_folders import audio_files
from leakbench.corpora.corpus import Utterance
from leakbench.corpora.labels import id_from_path
from leakbench.corpora.trees import listed_genders, tabled_genders, transcript
from leakbench.faults import some

_RAVDESS_EMOTIONS = ["neutral", "calm", "happy", "sad", "angry", "fearful", "disgust", "surprised"]
_RAVDESS_TEXTS = ["Kids are talking by the door", "Dogs are sitting by the door"]


def path_match(pattern: str, file: Path) -> re.Match[str] | None:
    """Match the end of a file's path, without its suffix."""
    return re.search(f"/(?:{pattern})$", id_from_path(file.absolute()), re.IGNORECASE)


@dataclass(frozen=True)
class NamedTree:
    title: str
    pattern: str
    # Returns None for a file that the corpus is known to hold, but that is not to be used.
    utterance: Callable[[Path, re.Match[str], list[str]], Utterance | None]
    genders: Callable[[Path, list[str]], dict[str, str | None]] = lambda file, faults: {}

    def read(self, root: Path, faults: list[str]) -> list[Utterance]:
        files = audio_files(root)
        genders = self.genders(files[0], faults)
        utterances, strays = [], []
        for file in files:
            if not (match := path_match(self.pattern, file)):
                strays.append(file)
            elif one := self.utterance(file, match, faults):
                utterances.append(replace(one, gender=genders.get(str(one.speaker), one.gender)))
        if strays:
            faults.append(
                f"{root} is laid out as {self.title}, but not {some(strays)}. Move these away, or "
                "list the audio in a manifest."
            )
        return utterances


def _timit(file: Path, match: re.Match[str], faults: list[str]) -> Utterance | None:
    if match["converted"] and file.with_suffix("").is_file():  # SA1.WAV.wav beside SA1.WAV
        return None
    text = transcript([file.with_name(match["name"] + end) for end in (".TXT", ".txt")], faults)
    words = text and re.sub(r"^\d+ \d+ ?", "", text)  # after the first and the last sample
    speaker = match["speaker"]
    labels = {"dialect": match["dialect"]} if match["dialect"] else {}
    name = f"{speaker}/{match['name']}"
    return Utterance(name, file, speaker, words, speaker[0].lower(), labels=labels)


def _libritts(file: Path, match: re.Match[str], faults: list[str]) -> Utterance:
    texts = [file.with_suffix(f".{kind}.txt") for kind in ("normalized", "original")]
    text = transcript(texts, faults)
    return Utterance(file.stem, file, match["speaker"], text, session=match["chapter"])


def _vctk(file: Path, match: re.Match[str], faults: list[str]) -> Utterance | None:
    texts = file.absolute().parents[2] / "txt"
    text = transcript([texts / match["speaker"] / f"{match['name']}.txt"], faults)
    # The second microphone repeats each utterance, and the texts of speaker p315 were lost.
    if match["microphone"] == "2" or (text is None and texts.is_dir()):
        return None
    return Utterance(match["name"], file, match["speaker"], text)


def _vctk_genders(file: Path, faults: list[str]) -> dict[str, str | None]:
    genders = tabled_genders(file, ["speaker-info.txt"], faults)
    return genders | {f"p{name}": gender for name, gender in genders.items()}  # 0.80 omits the p


def _ravdess(file: Path, match: re.Match[str], faults: list[str]) -> Utterance:
    text, gender = _RAVDESS_TEXTS[int(match["text"]) - 1], "fm"[int(match["actor"]) % 2]
    labels = {"emotion": _RAVDESS_EMOTIONS[int(match["emotion"]) - 1]}
    return Utterance(file.stem, file, f"Actor_{match['actor']}", text, gender, labels=labels)


def _crema(file: Path, match: re.Match[str], faults: list[str]) -> Utterance:
    return Utterance(file.stem, file, match["actor"], labels={"emotion": match["emotion"]})


def _command(file: Path, match: re.Match[str], faults: list[str]) -> Utterance | None:
    if not match["speaker"]:  # background noise
        return None
    return Utterance(f"{match['word']}/{file.stem}", file, match["speaker"], match["word"])


NAMED_TREES = {
    "timit": NamedTree(
        "TIMIT",
        r"(?:(?P<dialect>DR[1-8])/)?(?P<speaker>[FM][A-Z]{3}\d)/(?P<name>S[AIX]\d+)"
        r"(?P<converted>\.WAV)?",
        _timit,
    ),
    "libritts": NamedTree(
        "LibriTTS",
        r"(?P<speaker>\d+)/(?P<chapter>\d+)/(?P=speaker)_(?P=chapter)_\d{6}_\d{6}",
        _libritts,
        listed_genders,
    ),
    "vctk": NamedTree(
        "VCTK",
        r"wav(?:48|16)[^/]*/(?P<speaker>p\d{3}|s5)/(?P<name>(?P=speaker)_\d{3})"
        r"(?:_mic(?P<microphone>[12]))?",
        _vctk,
        _vctk_genders,
    ),
    "ravdess": NamedTree(
        "RAVDESS",
        r"0[13]-0[12]-(?P<emotion>0[1-8])-0[12]-(?P<text>0[12])-0[12]-(?P<actor>\d\d)",
        _ravdess,
    ),
    "crema-d": NamedTree(
        "CREMA-D",
        r"(?P<actor>1\d{3})_[A-Z]{3}_(?P<emotion>ANG|DIS|FEA|HAP|NEU|SAD)_[A-Z]{1,2}",
        _crema,
        lambda file, faults: tabled_genders(file, ["VideoDemographics.csv"], faults),
    ),
    "speech-commands": NamedTree(
        "Speech Commands",
        r"(?P<word>[^/]+)/(?P<speaker>[0-9a-f]{8})_nohash_\d+|_background_noise_/[^/]+",
        _command,
    ),
}
