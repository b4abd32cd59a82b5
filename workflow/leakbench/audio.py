"""Reading and writing one audio file."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import soxr

from leakbench import audio_ffmpeg, audio_libsndfile
from leakbench.audio_recording import Recording, empty, truncated
from leakbench.errors import InputError
from leakbench.files import atomic

SAMPLE_RATE = 16000
MIN_SAMPLES = 400  # the receptive field of wav2vec 2.0's first frame
MAX_SAMPLES = 10**9  # over all channels: about what one float32 WAV can hold
MAX_HOURS = 6  # of one utterance; a recording that is cut into segments may be longer
MAX_CHANNELS = 64
MIN_RATE, MAX_RATE = 4000, 768_000
CIPHERTEXT_MARK = "leakbench-ciphertext"

_OVERSHOOT_SECONDS = 0.5  # how far Kaldi lets a segment run past its recording
_CANCELLED = 0.01  # power of the mix, relative to the loudest channel


def read_audio(
    path: str | Path, start: float | None = None, end: float | None = None, rate: int = SAMPLE_RATE
) -> np.ndarray:
    """Return plain audio as mono float32 (T,) at `rate`, from `start` to `end` in seconds.

    The channels are averaged, or the loudest is taken where they cancel each other.
    """
    with _open(path) as file:
        span = _plain_span(path, file, start, end)
        average = np.full(file.channels, 1 / file.channels, dtype=np.float32)
        samples, power, powers = _mix(path, file, span, average, rate)
    if power < _CANCELLED * powers.max():
        with _open(path) as file:
            loudest = np.eye(file.channels, dtype=np.float32)[powers.argmax()]
            samples, *_ = _mix(path, file, span, loudest, rate)
    if not len(samples):
        raise empty(path)
    return samples


def read_frames(path: str | Path) -> tuple[np.ndarray, int, str]:
    """Return a file untouched: float32 (T, channels), its rate, and its comment or ""."""
    with _open(path) as file:
        if file.frames * file.channels > MAX_SAMPLES:
            raise _too_long(path)
        return np.concatenate(list(_read(path, file, 0, file.frames))), file.rate, file.comment


def duration(path: str | Path, start: float | None = None, end: float | None = None) -> float:
    """Return the seconds that `read_audio` would give, checking what shows without decoding."""
    with _open(path) as file:
        first, last = _plain_span(path, file, start, end)
        return (last - first) / file.rate


def sample_rate(path: str | Path) -> int:
    with _open(path) as file:
        return file.rate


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
def _open(path: str | Path) -> Iterator[Recording]:
    path = Path(path)
    if not path.is_file():
        cause = "is a folder, not an audio file" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {cause}. Check the path.")
    if not path.stat().st_size:
        raise empty(path)
    with (
        nullcontext(audio_ffmpeg.open_recording(path))
        if path.suffix.lower() in audio_ffmpeg.SUFFIXES
        else audio_libsndfile.open_recording(path)
    ) as file:
        if not file.frames:
            raise empty(path)
        try:
            yield file
        except MemoryError:
            raise InputError(
                f"{path} states a length of {file.frames / file.rate:,.0f} s, which does not fit "
                "in memory. Split the recording."
            ) from None


def _plain_span(
    path: str | Path, file: Recording, start: float | None, end: float | None
) -> tuple[int, int]:
    """Return the first and last frame of plain audio that is within the limits."""
    if file.comment.startswith(CIPHERTEXT_MARK):
        raise InputError(
            f"{path} is a ciphertext, not plain audio. Decrypt it first, or use a model that was "
            "encrypted with its key."
        )
    if not MIN_RATE <= file.rate <= MAX_RATE:
        raise InputError(
            f"{path} states a sample rate of {file.rate:,} Hz, outside the limits of "
            f"{MIN_RATE:,} to {MAX_RATE:,} Hz. Export it again from its source."
        )
    if file.channels > MAX_CHANNELS:
        raise InputError(
            f"{path} has {file.channels:,} channels, over the limit of {MAX_CHANNELS}. Export "
            "those that hold the speech."
        )
    seconds = file.frames / file.rate
    start, end = start or 0, seconds if end is None else end
    if not (0 <= start < min(end, seconds) and end <= seconds + _OVERSHOOT_SECONDS):
        raise InputError(
            f"{path} lasts {seconds:.2f} s and has no segment from {start:g} to {end:g} s. "
            "Give the start and the end in seconds."
        )
    if end - start > MAX_HOURS * 3600:
        raise InputError(
            f"{path} gives an utterance of {(end - start) / 3600:,.1f} hours, over the limit of "
            f"{MAX_HOURS}. Split the recording, or list segments of it."
        )
    first, last = round(start * file.rate), min(round(end * file.rate), file.frames)
    if (last - first) * file.channels > MAX_SAMPLES:
        raise _too_long(path)
    return first, last


def _read(path: str | Path, file: Recording, first: int, last: int) -> Iterator[np.ndarray]:
    count = 0
    for block in filter(len, file.blocks(first, last)):
        if not np.isfinite([block.min(), block.max()]).all():
            raise InputError(
                f"{path} holds NaN or infinite samples. Export it again from its source."
            )
        count += len(block)
        yield block
    if not count or count + file.slack < last - first:
        raise truncated(path)


def _mix(
    path: str | Path, file: Recording, span: tuple[int, int], weights: np.ndarray, rate: int
) -> tuple[np.ndarray, float, np.ndarray]:
    """Return the weighted sum of the channels at `rate`, its energy, and each channel's."""
    resampler = soxr.ResampleStream(file.rate, rate, 1) if file.rate != rate else None
    pieces, power, powers = [], 0.0, np.zeros(file.channels)
    for block in _read(path, file, *span):
        mix = block[:, 0]
        if file.channels > 1:
            mix = block @ weights
            power += float(mix @ mix)
            powers += np.einsum("tc,tc->c", block, block)
        pieces.append(resampler.resample_chunk(mix) if resampler else mix)
    if resampler:
        pieces.append(resampler.resample_chunk(np.zeros(0, np.float32), last=True))
    return np.concatenate(pieces), power, powers


def _too_long(path: str | Path) -> InputError:
    return InputError(
        f"{path} is over the limit of {MAX_SAMPLES:,} samples, counting every channel. "
        "Split the recording."
    )
