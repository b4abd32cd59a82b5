import numpy as np
import pytest
import soundfile

from leakbench.audio import read_audio, write_audio
from leakbench.audio_folders import audio_files, convert
from leakbench.errors import InputError


def double(source, target):
    write_audio(target, 2 * read_audio(source))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in/é b").mkdir(parents=True)
    for name in ("a.WAV", "é b/take.1.flac"):
        soundfile.write(tmp_path / "in" / name, np.full(500, 0.25), 16000)
    for stray in (".DS_Store", "._a.WAV", "notes.txt", "Thumbs.db"):
        (tmp_path / "in" / stray).write_text("stray")
    return tmp_path / "in"


def test_a_folder_keeps_its_paths_and_stems_and_strays_are_ignored(source, tmp_path):
    outputs = convert(source, tmp_path / "new/out", double)
    assert outputs == [tmp_path / "new/out/a.wav", tmp_path / "new/out/é b/take.1.wav"]
    assert [read_audio(output)[0] for output in outputs] == [0.5, 0.5]
    assert not list(tmp_path.rglob(".partial*"))


def test_a_file_may_be_written_into_a_folder(source, tmp_path):
    assert convert(source / "a.WAV", tmp_path, double) == [tmp_path / "a.wav"]


def test_all_faults_are_listed_and_nothing_is_written(source, tmp_path):
    (source / "empty.wav").touch()
    (source / "phone.m4a").write_bytes(b"\0\0\0 ftypM4A ")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"(?s)2 faults.*empty\.wav.*phone\.m4a"):
        convert(source, tmp_path / "new/out", double)
    assert contents(tmp_path) == before


def test_files_with_one_stem_are_refused(source, tmp_path):
    soundfile.write(source / "a.flac", np.zeros(500), 16000)
    with pytest.raises(InputError, match=r"a\.WAV.*a\.flac would share"):
        convert(source, tmp_path / "out", double)


def test_an_input_is_never_overwritten(source, tmp_path):
    write_audio(source / "b.wav", np.ones(500))
    (tmp_path / "link").symlink_to(source)
    before = contents(source)
    for pair in [(source, source), (source, tmp_path / "link"), (source / "b.wav",) * 2]:
        with pytest.raises(InputError, match="is an input"):
            convert(*pair, double)
    assert contents(source) == before


def test_outputs_inside_the_input_folder_are_not_converted_again(source):
    assert len(convert(source, source / "out", double)) == 2
    with pytest.raises(InputError, match="lies inside"):
        convert(source, source / "out", double)


def test_an_output_may_not_claim_another_format(source, tmp_path):
    with pytest.raises(InputError, match=r"End its name in \.wav"):
        convert(source / "a.WAV", tmp_path / "a.flac", double)


def test_linked_folders_are_followed_but_loops_are_not(source, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/speaker").symlink_to(source)
    (source / "loop").symlink_to(source)
    assert len(audio_files(tmp_path / "links")) == 2


def test_a_folder_without_audio_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no WAV"):
        audio_files(tmp_path)
