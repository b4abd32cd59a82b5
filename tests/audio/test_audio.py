import time

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from leakbench import audio
from leakbench.audio import duration, read_audio, read_frames, write_audio
from leakbench.errors import InputError


def chord(rate=16000, seconds=1.0):
    t = np.arange(round(rate * seconds)) / rate
    return 0.3 * np.sin(2 * np.pi * 311 * t) + 0.2 * np.sin(2 * np.pi * 1207 * t)


def snr(samples, truth):
    inner = slice(200, -200)
    return 10 * np.log10(np.mean(truth[inner] ** 2) / np.mean((samples - truth)[inner] ** 2))


def save_noise(path, **options):
    soundfile.write(path, np.random.default_rng(0).normal(0, 0.1, 80000), 16000, **options)
    return path.read_bytes()


@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype", "decibels"),
    [
        ("a.wav", 8000, 1, "PCM_16", 70),
        ("a.wav", 32000, 2, "PCM_16", 70),
        ("réunion du 3.WAV", 44100, 2, "PCM_24", 70),
        ("a.wav", 48000, 6, "FLOAT", 70),
        ("a.flac", 22050, 1, "PCM_24", 70),
        ("a.mp3", 44100, 2, None, 25),
        ("a.ogg", 44100, 2, "VORBIS", 25),
        ("a.ogg", 48000, 1, "OPUS", 20),
    ],
)
def test_any_format_gives_the_same_16_khz_mono(tmp_path, name, rate, channels, subtype, decibels):
    soundfile.write(tmp_path / name, np.tile(chord(rate)[:, None], channels), rate, subtype)
    samples = read_audio(tmp_path / name)
    assert (samples.dtype, samples.shape) == (np.float32, (16000,))
    assert snr(samples, chord()) > decibels
    assert duration(tmp_path / name) == 1


@pytest.mark.parametrize(("right", "level"), [(1, 1), (0, 0.5), (-1, 1), (-0.95, 1)])
def test_channels_are_averaged_unless_they_cancel(tmp_path, right, level):
    write_audio(tmp_path / "a.wav", np.outer(chord(), [1, right]))
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav"), level * chord(), atol=1e-6)


@given(
    arrays(
        np.float32,
        st.tuples(st.integers(1, 50), st.integers(1, 3)),
        elements=st.floats(-1e6, 1e6, width=32),
    ),
    st.text('abcé{}=" 1', max_size=300),
)
def test_written_audio_is_neither_clipped_nor_mixed(tmp_path_factory, samples, comment):
    path = tmp_path_factory.getbasetemp() / "round trip.wav"
    write_audio(path, samples, 44100, comment)
    frames, *rest = read_frames(path)
    np.testing.assert_array_equal(frames, samples)
    assert rest == [44100, comment]


def test_a_written_file_holds_no_timestamp(tmp_path):
    write_audio(tmp_path / "a.wav", np.zeros(10))
    assert int(time.time()).to_bytes(4, "little")[2:] not in (tmp_path / "a.wav").read_bytes()


@pytest.mark.parametrize("reader", [read_audio, duration])
def test_a_ciphertext_is_not_plain_audio(tmp_path, reader):
    write_audio(tmp_path / "a.wav", chord(), comment=f"{audio.CIPHERTEXT_MARK} 1")
    with pytest.raises(InputError, match="ciphertext"):
        reader(tmp_path / "a.wav")


@pytest.mark.parametrize("reader", [read_audio, read_frames, duration])
@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "ogg", "aiff", "rf64"])
def test_a_truncated_file_is_refused(tmp_path, reader, suffix):
    path = tmp_path / f"cut.{suffix}"
    content = save_noise(path)
    for kept in (20, len(content) // 2, len(content) - 50):
        path.write_bytes(content[:kept])
        with pytest.raises(InputError, match=rf"cut\.{suffix} is truncated"):
            reader(path)


def test_a_truncated_ciphertext_is_refused(tmp_path):
    path = tmp_path / "a.wav"
    write_audio(path, chord(), comment=audio.CIPHERTEXT_MARK + "x" * 500)
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(InputError, match="truncated"):
        read_frames(path)


@pytest.mark.parametrize(
    ("riff", "data"),
    [(0, 0), (36, 0), (2**32 - 1,) * 2, (2**31 - 1,) * 2, (0x7FFFF024, 0x7FFFF000)],
)
def test_a_streamed_wav_of_unknown_length_is_ordinary(tmp_path, riff, data):
    content = save_noise(tmp_path / "clean.wav")
    sizes = [size.to_bytes(4, "little") for size in (riff, data)]
    (tmp_path / "a.wav").write_bytes(b"RIFF" + sizes[0] + content[8:40] + sizes[1] + content[44:])
    np.testing.assert_array_equal(
        read_audio(tmp_path / "a.wav"), read_audio(tmp_path / "clean.wav")
    )


def test_an_mp3_with_a_large_tag_is_ordinary(tmp_path):
    content = save_noise(tmp_path / "a.mp3")
    (tmp_path / "a.mp3").write_bytes(b"ID3\3\0\0\0\2\0\0" + bytes(2 << 14) + content)
    assert len(read_audio(tmp_path / "a.mp3")) == 80000


def test_an_mp3_without_a_length_header_is_read_whole_or_refused(tmp_path):
    path = tmp_path / "a.mp3"
    content = save_noise(path, bitrate_mode="CONSTANT", compression_level=0.5)
    path.write_bytes(content[content.index(content[:2], 100) :])
    assert len(read_audio(path)) >= 80000
    content = save_noise(path)
    path.write_bytes(content[content.index(content[:2], 100) :])
    with pytest.raises(InputError, match="does not state its length"):
        read_audio(path)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.mkdir(), "is a folder"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: write_audio(path, np.zeros(0)), "is empty"),
        (lambda path: soundfile.write(path, np.zeros(0), 16000), "is empty"),
        (lambda path: path.write_text("<html>Not found</html>"), "not WAV, FLAC"),
        (lambda path: write_audio(path, np.array([0, np.nan])), "NaN"),
        (lambda path: write_audio(path, np.array([0, -np.inf])), "infinite"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, make, cause):
    make(tmp_path / "bad.wav")
    with pytest.raises(InputError, match=rf"bad\.wav.*{cause}"):
        read_audio(tmp_path / "bad.wav")


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "ogg"])
def test_a_segment_is_a_slice_of_the_whole(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    save_noise(path)
    whole = read_audio(path)
    for start, end in [(0, 1), (0.5, 2), (2.25, 3), (3.5, 5.2), (4.8, 5)]:
        expected = whole[round(start * 16000) : round(end * 16000)]
        np.testing.assert_allclose(read_audio(path, start, end), expected, atol=1e-5)


@pytest.mark.parametrize(("start", "end"), [(2, 3), (0, 16000), (0.5, 0.5), (-1, 1), (np.nan, 1)])
def test_a_segment_outside_the_recording_is_refused(tmp_path, start, end):
    write_audio(tmp_path / "a.wav", chord())
    with pytest.raises(InputError, match=r"lasts 1\.00 s"):
        read_audio(tmp_path / "a.wav", start, end)


def test_audio_over_the_limit_is_refused_but_its_segments_are_not(tmp_path, monkeypatch):
    write_audio(tmp_path / "a.wav", chord())
    monkeypatch.setattr(audio, "MAX_SAMPLES", 8000)
    with pytest.raises(InputError, match="limit of 8,000"):
        read_audio(tmp_path / "a.wav")
    assert len(read_audio(tmp_path / "a.wav", 0, 0.5)) == 8000
