import av
import numpy as np
import pytest
import soundfile
import soxr

from leakbench import audio_libsndfile
from leakbench.audio import duration, read_audio
from leakbench.audio_folders import audio_files
from leakbench.errors import InputError


def sweep(rate, seconds=5):
    t = np.arange(rate * seconds) / rate
    return (0.3 * np.sin(2 * np.pi * (200 * t + 90 * t**2))).astype(np.float32)


def encode(path, codec="aac", rate=44100, layout="stereo", **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout=layout)
        planes = np.tile(sweep(rate), (stream.codec_context.layout.nb_channels, 1))
        frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
        frame.rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize(
    ("name", "codec", "rate", "layout"),
    [
        ("phone.m4a", "aac", 44100, "stereo"),
        ("00001.M4A", "aac", 16000, "mono"),
        ("lossless.m4a", "alac", 48000, "mono"),
        ("é 1:2.mp4", "aac", 48000, "stereo"),
        ("browser.webm", "libopus", 48000, "mono"),
    ],
)
def test_phone_and_browser_audio_reads_in_time_with_its_source(tmp_path, name, codec, rate, layout):
    path = encode(tmp_path / name, codec, rate, layout)
    assert audio_files(tmp_path) == [path]
    assert duration(path) == pytest.approx(5, abs=0.002)
    for start, end in [(0, 5), (0.5, 1), (3.25, 4.5)]:
        samples, truth = read_audio(path, start, end), sweep(16000)[int(start * 16000) :]
        assert samples.dtype == np.float32
        assert len(samples) == pytest.approx((end - start) * 16000, abs=32)
        assert np.std((samples - truth[: len(samples)])[500:-500]) < 0.02


@pytest.mark.parametrize("reader", [read_audio, duration])
@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("a.m4a", "aac", {}), ("a.m4a", "aac", {"movflags": "faststart"}), ("a.webm", "libopus", {})],
)
def test_a_cut_m4a_or_webm_is_refused(tmp_path, reader, name, codec, options):
    path = encode(tmp_path / name, codec, 48000, **options)
    content = path.read_bytes()
    for kept in (30, len(content) // 2, len(content) * 4 // 5):
        path.write_bytes(content[:kept])
        with pytest.raises(InputError, match="is truncated"):
            reader(path)


@pytest.mark.parametrize("reader", [read_audio, duration])
@pytest.mark.parametrize("format", ["NIST", "AU", "CAF", "W64"])
def test_other_formats_are_found_and_refused_when_cut(tmp_path, reader, format):
    path = tmp_path / f"a.{format}"
    soundfile.write(path, sweep(16000), 16000)
    assert audio_files(tmp_path) == [path] and duration(path) == 5
    content = path.read_bytes()
    for kept in (len(content) // 2, len(content) - 50):
        path.write_bytes(content[:kept])
        with pytest.raises(InputError, match="is truncated"):
            reader(path)


def test_a_playlist_is_not_followed(tmp_path):
    encode(tmp_path / "other.m4a")
    (tmp_path / "a.m4a").write_text("ffconcat version 1.0\nfile other.m4a\n")
    with pytest.raises(InputError, match="not MP4"):
        read_audio(tmp_path / "a.m4a")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            b"NIST_1A\n   1024\nchannel_count -i 1\nsample_rate -i 8000\nsample_n_bytes -i 2\n"
            b"sample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n".ljust(2000),
            "shorten compression.*sph2pipe",
        ),
        (b"\0\0\0 ftypM4A " + bytes(99), r"is MP4 \(\.m4a\) audio"),
        (b"version https://git-lfs", "Git LFS pointer"),
    ],
    ids=["shorten", "misnamed", "pointer"],
)
def test_an_unsupported_file_is_named_by_its_format(tmp_path, content, cause):
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_audio(tmp_path / "a.wav")


def test_reading_in_blocks_equals_resampling_the_whole(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "a.wav", sweep(44100), 44100, "FLOAT")
    monkeypatch.setattr(audio_libsndfile, "_BLOCK_SAMPLES", 9999)
    expected = soxr.resample(sweep(44100), 44100, 16000)
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav"), expected)
