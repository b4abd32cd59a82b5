"""Reading and writing one audio file."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr

from leakbench.errors import InputError
from leakbench.files import atomic

SAMPLE_RATE = 16000
MIN_SAMPLES = 400  # the receptive field of wav2vec 2.0's first frame
MAX_SAMPLES = 10**9  # over all channels: about what one float32 WAV can hold
CIPHERTEXT_MARK = "leakbench-ciphertext"

_OVERSHOOT_SECONDS = 0.5  # how far Kaldi lets a segment run past its recording
_UNKNOWN_SIZE = 0x7F000000  # a program that streams a WAV declares a size near 2 or 4 GB
_CANCELLED = 0.01  # power of the mix, relative to the loudest channel


def read_audio(
    path: str | Path, start: float | None = None, end: float | None = None, rate: int = SAMPLE_RATE
) -> np.ndarray:
    """Return plain audio as mono float32 (T,) at `rate`, from `start` to `end` in seconds."""
    with _open(path) as file:
        _refuse_ciphertext(path, file)
        samples = _mix_down(_read(path, file, *_span(path, file, start, end)))
    if len(samples) * rate > MAX_SAMPLES * file.samplerate:
        raise _too_long(path)
    if file.samplerate != rate:
        samples = soxr.resample(samples, file.samplerate, rate)
    if not len(samples):
        raise _empty(path)
    return samples


def read_frames(path: str | Path) -> tuple[np.ndarray, int, str]:
    """Return a file untouched: float32 (T, channels), its rate, and its comment or ""."""
    with _open(path) as file:
        return _read(path, file, 0, file.frames), file.samplerate, file.comment


def duration(path: str | Path, start: float | None = None, end: float | None = None) -> float:
    """Return the seconds that `read_audio` would give, checking the file without decoding it."""
    with _open(path) as file:
        _refuse_ciphertext(path, file)
        first, last = _span(path, file, start, end)
        if file.format == "FLAC":  # only its last frame shows whether a FLAC is whole
            _read(path, file, file.frames - 1, file.frames)
        return (last - first) / file.samplerate


def write_audio(
    path: str | Path, samples: np.ndarray, rate: int = SAMPLE_RATE, comment: str | None = None
) -> None:
    """Write (T,) or (T, channels) as a float32 WAV, unclipped, whole or not at all."""
    data = np.ascontiguousarray(samples, dtype="<f4")
    if data.size > MAX_SAMPLES:
        raise _too_long(path)
    # libsndfile stamps the time into a float WAV, so equal audio would not give equal bytes.
    channels = data.shape[1] if data.ndim == 2 else 1
    layout = struct.pack("<HHIIHHH", 3, channels, rate, 4 * channels * rate, 4 * channels, 32, 0)
    header = b"WAVE" + _chunk(b"fmt ", layout) + _chunk(b"fact", struct.pack("<I", len(data)))
    if comment:
        header += _chunk(b"LIST", b"INFO" + _chunk(b"ICMT", comment.encode() + b"\0"))
    header += b"data" + struct.pack("<I", data.nbytes)
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.write(b"RIFF" + struct.pack("<I", len(header) + data.nbytes) + header)
        file.write(data.data)


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


@contextmanager
def _open(path: str | Path) -> Iterator[soundfile.SoundFile]:
    path = Path(path)
    if not path.is_file():
        cause = "is a folder, not an audio file" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {cause}. Check the path.")
    if not path.stat().st_size:
        raise _empty(path)
    try:
        with soundfile.SoundFile(_source(path)) as file:
            if _is_truncated(path, file):
                raise _truncated(path)
            if not file.frames:
                raise _empty(path)
            if _hides_its_length(path, file):
                raise InputError(
                    f"{path} does not state its length, so it cannot be read whole. "
                    "Convert it to WAV, for example with ffmpeg."
                )
            yield file
    except (soundfile.LibsndfileError, TypeError):  # TypeError: headerless .raw
        raise InputError(
            f"{path} is truncated, damaged, or not WAV, FLAC, MP3 or Ogg audio. "
            "Copy it again, or convert it to WAV, for example with ffmpeg."
        ) from None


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
        return (_declared_mp3_size(path) or 0) > path.stat().st_size
    log = file.extra_info
    if file.format == "OGG":  # a missing end mark proves nothing, nor does an ID3 tag at the end
        return "Junk after the last page" in log and path.read_bytes()[-128:-125] != b"TAG"
    sizes = re.search(r"(?:data|SSND) : (\d+) \(should be (\d+)\)", log)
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


def _span(
    path: str | Path, file: soundfile.SoundFile, start: float | None, end: float | None
) -> tuple[int, int]:
    seconds = file.frames / file.samplerate
    start, end = start or 0, seconds if end is None else end
    if not (0 <= start < min(end, seconds) and end <= seconds + _OVERSHOOT_SECONDS):
        raise InputError(
            f"{path} lasts {seconds:.2f} s and has no segment from {start:g} to {end:g} s. "
            "Give the start and the end in seconds."
        )
    return round(start * file.samplerate), min(round(end * file.samplerate), file.frames)


def _read(path: str | Path, file: soundfile.SoundFile, first: int, last: int) -> np.ndarray:
    if (last - first) * file.channels > MAX_SAMPLES:
        raise _too_long(path)
    # Decoding begins before the segment: an MP3 frame borrows bits from earlier frames, and
    # libsndfile misses its mark when it seeks into an Ogg's last page.
    lead = min(first, {"MP3": file.samplerate, "OGG": 2**18}.get(file.format, 0))
    if first > lead:
        file.seek(first - lead)
    frames = file.read(last - first + lead, dtype="float32", always_2d=True)[lead:]
    slack = {"MP3": np.inf, "OGG": file.samplerate / 4}.get(file.format, 0)  # estimated lengths
    if not len(frames) or len(frames) + slack < last - first:
        raise _truncated(path)
    if not np.isfinite([frames.min(), frames.max()]).all():
        raise InputError(f"{path} holds NaN or infinite samples. Export it again from its source.")
    return frames


def _mix_down(frames: np.ndarray) -> np.ndarray:
    """Average the channels, or take the loudest where they cancel each other."""
    channels = frames.shape[1]
    if channels == 1:
        return frames[:, 0]
    mix = frames @ np.full(channels, 1 / channels, dtype=np.float32)
    powers = np.einsum("tc,tc->c", frames, frames)
    return frames[:, powers.argmax()].copy() if mix @ mix < _CANCELLED * powers.max() else mix


def _refuse_ciphertext(path: str | Path, file: soundfile.SoundFile) -> None:
    if file.comment.startswith(CIPHERTEXT_MARK):
        raise InputError(
            f"{path} is a ciphertext, not plain audio. Decrypt it first, or use a model that was "
            "encrypted with its key."
        )


def _empty(path: str | Path) -> InputError:
    return InputError(f"{path} is empty: it holds no audio. Remove it, or export it again.")


def _truncated(path: str | Path) -> InputError:
    return InputError(f"{path} is truncated: it ends before its audio does. Copy it again.")


def _too_long(path: str | Path) -> InputError:
    return InputError(
        f"{path} is over the limit of {MAX_SAMPLES:,} samples (17 hours of 16 kHz mono). "
        "Split the recording."
    )
