import shutil
from pathlib import Path

import pytest

from leakbench.corpora.corpus import Utterance
from leakbench.corpora.protected import read_protected
from leakbench.corpora.sources import read_corpus
from leakbench.errors import InputError

PARTS = {"enrolls": ["a0", "b0"], "trials_f": ["a1"], "trials_m": ["b1"]}


def copies(path, original):
    originals = read_corpus(original).utterances
    found = read_protected(path, originals, Path(original))
    assert [(u.id, u.speaker) for u in found] == [(u.id, u.speaker) for u in originals]
    return found


def files(path, original):
    return [u.path.absolute().relative_to(Path.cwd()).as_posix() for u in copies(path, original)]


@pytest.fixture
def challenge(make):
    def lay_out(lists):
        for part, names in PARTS.items():
            for suffix, audio in (("", "data/toy"), ("_my_v2", f"data/toy_{part}_my_v2")):
                make([f"{audio}/wav/{name}.wav" for name in names])
                if lists or not suffix:
                    listing = "\n".join(f"{name} {audio}/wav/{name}.wav" for name in names)
                    make({f"data/toy_{part}{suffix}/wav.scp": listing})

    return lay_out


@pytest.mark.parametrize("lists", [True, False])
@pytest.mark.parametrize("name", ["", "_enrolls", "_trials_f", "_trials_m"])
def test_a_voiceprivacy_entry_is_named_by_any_folder(challenge, lists, name):
    challenge(lists)
    parts = {"a0": "enrolls", "a1": "trials_f", "b0": "enrolls", "b1": "trials_m"}
    expected = [f"data/toy_{part}_my_v2/wav/{name}.wav" for name, part in parts.items()]
    assert files(f"data/toy{name}_my_v2", "data/toy") == expected
    assert files(f"data/toy{name}_my_v2", "data/toy_trials_f") == expected[:3]


def test_a_suffixed_corpus_takes_its_own_enrolment(challenge):
    challenge(lists=True)
    assert all("my_v2" in str(u.path) for u in read_corpus("data/toy_trials_f_my_v2").utterances)


def test_an_entry_without_enrolment_does_not_borrow_the_original(challenge):
    challenge(lists=True)
    shutil.rmtree("data/toy_enrolls_my_v2")
    with pytest.raises(InputError, match="no protected audio for a0, b0"):
        copies("data/toy_trials_f_my_v2", "data/toy")


@pytest.mark.parametrize("downloaded", [True, False])
@pytest.mark.parametrize("way", ["wav.scp", "symlink_to", "hardlink_to"])
def test_an_original_never_stands_as_its_protected_copy(challenge, way, downloaded):
    challenge(lists=False)
    if way == "wav.scp":
        shutil.copy("data/toy_enrolls/wav.scp", "data/toy_enrolls_my_v2")
    else:
        link = Path("data/toy_enrolls_my_v2/wav/a0.wav")
        link.unlink()
        getattr(link, way)(Path("data/toy/wav/a0.wav").absolute())
    originals = [Utterance("a0", Path("data/toy/wav/a0.wav" if downloaded else "a0.flac"))]
    with pytest.raises(InputError, match="unprotected"):
        read_protected("data/toy_my_v2", originals)


def test_a_public_corpus_is_matched_by_id_but_not_with_its_local_copy(make, monkeypatch):
    make(["out/7-8-0.wav", "LibriSpeech/dev/7/8/7-8-0.flac"])
    monkeypatch.setenv("LEAKBENCH_DATA", ".")
    originals = [Utterance("7-8-0", Path("7-8-0.flac"))]
    assert read_protected("out", originals) == [Utterance("7-8-0", Path("out/7-8-0.wav"))]
    with pytest.raises(InputError, match="unprotected"):
        read_protected("LibriSpeech/dev", originals)


def test_a_mirrored_tree_matches_though_its_bytes_and_stems_repeat(make):
    make(["c/a/1.flac", "c/b/1.flac", "out/wav/a/1.wav", "out/wav/b/1.wav", "out/wav/z/1.wav"])
    assert files("out", "c") == ["out/wav/a/1.wav", "out/wav/b/1.wav"]


@pytest.mark.parametrize(
    "protected", [["1.wav"], ["a/1.wav"], ["a/1.wav", "z/1.wav"], ["a/1.wav", "a/1.mp3", "b/1.wav"]]
)
def test_files_that_do_not_match_one_to_one_are_refused(make, protected):
    make(["c/a/1.wav", "c/b/1.wav", *(f"out/{name}" for name in protected)])
    with pytest.raises(InputError, match="one to one"):
        copies("out", "c")


def test_a_file_in_another_speakers_folder_is_not_a_copy(make):
    make(["c/a/1.wav", "c/b/2.wav", "out/a/1.wav", "out/a/2.wav"])
    with pytest.raises(InputError, match="belongs to b/2 alone"):
        copies("out", "c")


def test_a_list_cannot_give_two_originals_one_file(make):
    make({"c/a.wav": 800, "c/b.wav": 800, "out/x.wav": 800, "out/wav.scp": "a x.wav\nb x.wav"})
    with pytest.raises(InputError, match="would stand for 2 originals"):
        copies("out", "c")


def test_ids_that_are_other_files_names_are_not_guessed_at(make):
    make(["c/1.wav", "c/2.wav", "out/1.wav", "out/2.wav"])
    make(
        {
            "shifted.csv": "id,path\n2,c/1.wav\n3,c/2.wav",
            "swapped.csv": "id,path\n2,c/1.wav\n1,c/2.wav",
        }
    )
    assert files("out", "shifted.csv") == ["out/1.wav", "out/2.wav"]
    with pytest.raises(InputError, match="columns id and path"):
        copies("out", "swapped.csv")


@pytest.mark.parametrize(
    "protected",
    [
        {"u1.wav": 8000, "u2.wav": 24000},
        {"long.wav": 32000},
        {"r.wav": 32000},
        {"x.wav": 48000, "wav.scp": "x x.wav", "segments": "u1 x 1 1.5\nu2 x 1.5 3"},
    ],
)
def test_segments_are_protected_singly_or_as_a_recording(make, protected):
    make({"k/long.wav": 32000, "k/wav.scp": "r long.wav", "k/segments": "u1 r 0 .5\nu2 r .5 2"})
    make({f"out/{name}": content for name, content in protected.items()})
    assert [len(one.read()) for one in copies("out", "k")] == [8000, 24000]


def test_a_recording_of_another_length_is_not_cut_at_the_original_times(make):
    make({"k/r.wav": 32000, "k/wav.scp": "r r.wav", "k/segments": "u r 0 1", "out/r.wav": 40000})
    with pytest.raises(InputError, match="not as long as"):
        copies("out", "k")
