"""Decoding M4A, and the other formats that libsndfile lacks, with PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from leakbench.audio_recording import Recording, empty, truncated, unreadable

if TYPE_CHECKING:
    from av import AudioStream
    from av.container import InputContainer

SUFFIXES = frozenset(
    {".m4a", ".m4b", ".mp4", ".mov", ".3gp", ".3gpp", ".aac", ".amr", ".wma"}
    | {".webm", ".mka", ".mkv", ".avi", ".wv", ".ape"}
)
# FFmpeg also reads playlists, which would have it open other files and addresses.
_OPTIONS = {"format_whitelist": "mov,aac,amr,asf,matroska,avi,wv,ape"}
_PADDING_SECONDS = 0.25


def open_recording(path: Path) -> Recording:
    status = path.stat()
    return _measure(path, (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns))


@contextmanager
def _open(path: Path) -> Iterator[tuple["InputContainer", "AudioStream"]]:
    import av

    try:
        with (
            path.open("rb") as raw,
            av.open(raw, "r", container_options=_OPTIONS) as container,
        ):
            if not container.streams.audio:
                raise empty(path)
            if container.streams.audio[0].codec_context is None:
                raise av.InvalidDataError(0, "no decoder")
            yield container, container.streams.audio[0]
    except av.FFmpegError:
        raise unreadable(path, "MP4, AAC, AMR, WMA or WebM") from None


@lru_cache(maxsize=64)
def _measure(path: Path, version: object) -> Recording:
    """Go through the file once, however many segments are cut from it."""
    with _open(path) as (container, stream):
        rate, channels = stream.codec_context.rate, stream.codec_context.layout.nb_channels
        tags = {key.lower(): value for key, value in container.metadata.items()}
        if is_indexed := _is_indexed(container, stream):
            frames = round((stream.duration or 0) * (stream.time_base or 0) * rate)
            # An index at the head of a cut file still lists the lost packets.
            end = 0
            for packet in container.demux(stream):
                if packet.size and not packet.is_corrupt:
                    end = (packet.pts or 0) + (packet.duration or 0) - (stream.start_time or 0)
            is_whole = (end * (stream.time_base or 0) + 0.01) * rate >= frames
        else:
            frames = sum(frame.samples for frame in container.decode(stream))
            # Bare AAC and AMR state no length, and a video's may be that of its pictures.
            is_stated = container.format.name not in ("aac", "amr") and len(container.streams) == 1
            stated = (container.duration or 0) / 1e6 * is_stated
            is_whole = frames >= (stated - 2 * _PADDING_SECONDS) * rate
    if not is_whole:
        raise truncated(path)
    slack = _PADDING_SECONDS * rate * is_indexed
    return Recording(rate, channels, frames, tags.get("comment", ""), partial(_blocks, path), slack)


def _is_indexed(container: "InputContainer", stream: "AudioStream") -> bool:
    """Whether the file, as MP4 does, states its length and each packet's time to the sample."""
    return container.format.name.startswith("mov") and bool(stream.frames and stream.duration)


def _blocks(path: Path, first: int, last: int) -> Iterator[np.ndarray]:
    import av

    with _open(path) as (container, stream):
        rate, channels, origin = (
            stream.codec_context.rate,
            stream.codec_context.layout.nb_channels,
            stream.start_time or 0,
        )
        tick = (stream.time_base or 0) * rate
        # Decoding begins a second early, because each AAC frame overlaps the one before.
        if has_jumped := first > 2 * rate and _is_indexed(container, stream):
            container.seek(origin + int((first - rate) / tick), stream=stream)
        interleave, position = av.AudioResampler("flt"), 0
        for frame in container.decode(stream):
            if (frame.rate, frame.layout.nb_channels) != (rate, channels):
                raise av.InvalidDataError(0, "the format changes")
            if has_jumped:
                position, has_jumped = round(((frame.pts or 0) - origin) * tick), False
            for packed in interleave.resample(frame):
                block = packed.to_ndarray().reshape(packed.samples, -1)
                yield block[max(first - position, 0) : last - position]
                position += len(block)
                if position >= last:
                    return
