"""A recording as something small enough to embed: an MP3 and a spectrogram."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from matplotlib import image, mlab

PEAK = 0.7
LOUDEST_RMS = 0.08  # ciphertext can be harsh noise
WINDOW = 320
COLUMNS = 600
RANGE_DB = 70


@dataclass(frozen=True)
class Media:
    mp3: bytes
    spectrogram: bytes  # JPEG
    seconds: float
    top_khz: float


def media(file: Path) -> Media:
    samples, rate = soundfile.read(file)
    seconds = len(samples) / rate
    samples = np.pad(samples, (0, max(0, 2 * WINDOW - len(samples))))
    samples = samples - samples.mean()
    samples /= max(np.abs(samples).max() / PEAK, samples.std() / LOUDEST_RMS) or 1
    mp3 = io.BytesIO()
    soundfile.write(mp3, samples, rate, format="MP3", compression_level=0.3)
    return Media(mp3.getvalue(), _spectrogram(samples), seconds, rate / 2000)


def _spectrogram(samples: np.ndarray) -> bytes:
    hop = int(np.clip(len(samples) // COLUMNS, 1, WINDOW))
    power = np.asarray(mlab.specgram(samples, NFFT=WINDOW, noverlap=WINDOW - hop)[0])
    level = 10 * np.log10(np.maximum(power / (power.max() or 1), 10 ** (-RANGE_DB / 10)))
    jpeg = io.BytesIO()
    image.imsave(jpeg, level, vmin=-RANGE_DB, vmax=0, cmap="magma", origin="lower", format="jpeg")
    return jpeg.getvalue()
