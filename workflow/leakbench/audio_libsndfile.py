"""Decoding WAV, FLAC, MP3, Ogg and their like with libsndfile, which takes a cut file for whole."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from leakbench.audio_recording import Recording, truncated, unreadable
from leakbench.errors import InputError

SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".w64", ".rf64", ".flac", ".mp3", ".ogg", ".oga", ".opus"}
    | {".aif", ".aiff", ".aifc", ".au", ".snd", ".caf", ".sph", ".nist", ".wv1", ".wv2"}
)
_UNKNOWN_SIZE = 0x7F000000  # a program that streams a WAV declares a size near 2 or 4 GB
_BLOCK_SAMPLES = 2**22
_MP3_BYTES_A_SECOND = 900  # just under the lowest bit rate


@contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    try:
        with soundfile.SoundFile(_source(path)) as file:
            if _is_truncated(path, file):
                raise truncated(path)
            if file.frames and _hides_its_length(path, file):
                raise InputError(
                    f"{path} does not state its length, so it cannot be read whole. "
                    "Convert it to WAV, for example with ffmpeg."
                )
            if file.format == "FLAC" and file.frames:  # only its last frame shows that it is whole
                file.seek(file.frames - 1)
                if not len(file.read(1)):
                    raise truncated(path)
            slack = {"MP3": np.inf, "OGG": file.samplerate / 4}.get(file.format, 0)
            blocks = partial(_blocks, file)
            yield Recording(
                file.samplerate, file.channels, file.frames, file.comment, blocks, slack
            )
    except (soundfile.LibsndfileError, TypeError):  # TypeError: headerless .raw
        raise unreadable(path, "WAV, FLAC, MP3 or Ogg") from None


def _blocks(file: soundfile.SoundFile, first: int, last: int) -> Iterator[np.ndarray]:
    # Decoding begins before the segment: an MP3 frame borrows bits from earlier frames, and
    # libsndfile misses its mark when it seeks into an Ogg's last page.
    position = max(0, first - {"MP3": file.samplerate, "OGG": 2**18}.get(file.format, 0))
    if file.tell() != position:
        file.seek(position)
    if file.format in ("MP3", "OGG"):  # in one piece, since soundfile seeks after each read
        yield file.read(last - position, dtype="float32", always_2d=True)[first - position :]
        return
    size = _BLOCK_SAMPLES // file.channels
    for start in range(first, last, size):
        yield file.read(min(size, last - start), dtype="float32", always_2d=True)


def _source(path: Path) -> bytes | io.BytesIO:
    """Some programs that stream a WAV leave its sizes at 0, which libsndfile takes literally."""
    with path.open("rb") as raw:
        head = raw.read(512)
        unsized = re.match(rb"RIFF(.{4})WAVE.*?data\0{4}", head, re.DOTALL)
        if unsized and not unsized.end() < int.from_bytes(unsized[1], "little") < _UNKNOWN_SIZE:
            size = unsized.end() - 4
            return io.BytesIO(head[:size] + b"\xff" * 4 + head[size + 4 :] + raw.read())
    return bytes(path)


def _is_truncated(path: Path, file: soundfile.SoundFile) -> bool:
    """libsndfile reads what is left of a cut file, and mentions the loss only in its log."""
    if file.format == "MP3":
        least = file.frames / file.samplerate * _MP3_BYTES_A_SECOND
        return max(_declared_mp3_size(path) or 0, least) > path.stat().st_size
    if file.format == "NIST":
        with path.open("rb") as raw:
            count = re.search(rb"sample_count -i (\d+)", raw.read(1024))
        return count is not None and int(count[1]) > file.frames
    log = file.extra_info
    if file.format == "OGG":  # a missing end mark proves nothing, nor does an ID3 tag at the end
        return "Junk after the last page" in log and path.read_bytes()[-128:-125] != b"TAG"
    sizes = re.search(r"(?:data|SSND|Data Size|riff) +: (\d+) \(should be (\d+)\)", log)
    if sizes:
        return int(sizes[2]) + 1 < int(sizes[1]) < _UNKNOWN_SIZE
    return "does not match value from 'ds64'" in log


def _declared_mp3_size(path: Path) -> int | None:
    """Return the size in the Xing header, which follows any ID3 tag."""
    with path.open("rb") as raw:
        tag = raw.read(10)
        tag_size = sum(byte << 7 * place for place, byte in enumerate(reversed(tag[6:])))
        raw.seek(10 + tag_size if tag.startswith(b"ID3") else 0)
        xing = re.search(rb"(?s)(?:Xing|Info)\0{3}[\x03\x07\x0b\x0f].{4}(.{4})", raw.read(256))
    return int.from_bytes(xing[1], "big") if xing else None


def _hides_its_length(path: Path, file: soundfile.SoundFile) -> bool:
    if file.format != "MP3" or _declared_mp3_size(path):
        return file.frames == 2**63 - 1
    # The decoder stops at a length guessed from the first frame's bit rate.
    content = path.read_bytes()
    stream = io.BytesIO(content)
    soundfile.read(stream, dtype="int16")
    return len(content) - stream.tell() > 4096
