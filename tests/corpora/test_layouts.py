import pytest

from leakbench.corpora.sources import corpus_faults, read_corpus
from leakbench.corpora.summary import describe

LAYOUTS = {
    "timit": (
        {
            "TEST/DR1/FAAA0/SA1.WAV": 800,
            "TEST/DR1/FAAA0/SA1.WAV.wav": 800,
            "TEST/DR1/FAAA0/SA1.TXT": "0 800 It is on.\n",
            "train/dr2/mbbb0/sx11.wav": 800,
            "train/dr2/mbbb0/sx11.txt": "0 800 12 men",
        },
        [("FAAA0/SA1", "FAAA0", "It is on.", "f"), ("mbbb0/sx11", "mbbb0", "12 men", "m")],
    ),
    "libritts": (
        {
            "SPEAKERS.txt": ";ID |SEX\n8 | F | dev-clean\n",
            "dev-clean/8/1/8_1_000000_000001.wav": 800,
            "dev-clean/8/1/8_1_000000_000001.original.txt": "Dr. A",
            "dev-clean/8/1/8_1_000000_000001.normalized.txt": "Doctor A",
        },
        [("8_1_000000_000001", "8", "Doctor A", "f")],
    ),
    "vctk": (
        {
            "speaker-info.txt": "ID  AGE  GENDER  ACCENTS\np225  23  F    English  (a, b)\n"
            "p226 22 M Irish\np227 22 M Irish\np228 22 M Irish\n",
            "txt/p225/p225_001.txt": "Please call.\n",
            "wav48_silence_trimmed/p225/p225_001_mic1.flac": 800,
            "wav48_silence_trimmed/p225/p225_001_mic2.flac": 800,
            "wav48_silence_trimmed/p315/p315_001_mic1.flac": 800,
        },
        [("p225_001", "p225", "Please call.", "f")],
    ),
    "ravdess": (
        {"Actor_12/03-01-06-01-02-01-12.wav": 800},
        [("03-01-06-01-02-01-12", "Actor_12", "Dogs are sitting by the door", "f")],
    ),
    "crema-d": (
        {"AudioWAV/1001_DFA_ANG_XX.wav": 800, "VideoDemographics.csv": "ActorID,Sex\n1001,Male"},
        [("1001_DFA_ANG_XX", "1001", None, "m")],
    ),
    "speech-commands": (
        {"yes/0a7c2a8d_nohash_0.wav": 800, "_background_noise_/tap.wav": 800},
        [("yes/0a7c2a8d_nohash_0", "0a7c2a8d", "yes", None)],
    ),
    "common-voice": (
        {
            "validated.tsv": "client_id\tpath\tsentence\tgender\n"
            'c0\ta.mp3\t"Hi\tfemale_feminine\nc1\tb.mp3\tHo\tdo_not_wish_to_say\n'
            "c2\tc.mp3\tHa\tintersex\nc3\td.mp3\tHe\ttransgender",
            **{f"clips/{name}.mp3": 800 for name in "abcde"},
        },
        [
            *(("a", "c0", '"Hi', "f"), ("b", "c1", "Ho", None)),
            *(("c", "c2", "Ha", None), ("d", "c3", "He", None)),
        ],
    ),
    "voxceleb": (
        {
            "vox2_meta.csv": "VoxCeleb2 ID ,VGGFace2 ID ,Gender ,Set \nid00012 ,n12 ,m ,dev \n",
            "dev/aac/id00012/v/00001.m4a": 800,
        },
        [("id00012/v/00001", "id00012", None, "m")],
    ),
}


def lay_out(make, files):
    files = files if isinstance(files, dict) else dict.fromkeys(files.split(), 800)
    make({f"c/{name}": content for name, content in files.items()})


@pytest.mark.parametrize("format", LAYOUTS)
def test_a_known_layout_reads_with_its_own_labels(make, format):
    files, expected = LAYOUTS[format]
    lay_out(make, files)
    corpus = read_corpus("c")
    assert corpus.format == format
    assert [(u.id, u.speaker, u.text, u.gender) for u in corpus.utterances] == expected
    left_out = list(files.values()).count(800) - len(expected)
    assert sum(corpus.skipped.values()) == left_out
    if left_out:
        assert f"leaves out: {left_out}" in describe(corpus)


def test_an_emotion_in_a_file_name_is_a_label(make):
    lay_out(make, LAYOUTS["ravdess"][0])
    assert read_corpus("c").utterances[0].labels == {"emotion": "fearful"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ("wavs/LJ001-0001.wav", "LJSpeech"),
        ("dev/audio/10/20/10_20_000000.flac", "Multilingual LibriSpeech"),
        ("Session1/sentences/wav/Ses01F_impro01/Ses01F_impro01_M000.wav", "IEMOCAP"),
        ("clips/common_voice_en_1.mp3", "Common Voice"),
        ("flac/LA_D_1047731.flac", "ASVspoof"),
        ("cmu_us_bdl_arctic/wav/arctic_a0001.wav", "ARCTIC"),
        ("DR1/FAAA0/SA1.WAV DR1/extra.wav", "laid out as TIMIT, but not c/DR1/extra.wav"),
        ("a/id10270/v/1.wav a/b/c/1.wav", "not in a folder such as id10270"),
        ("train/a/1.wav test/b/1.wav", "a part of a corpus"),
        ("dev-clean/a/1.wav train-other-500/b/1.wav", "a part of a corpus"),
        ("cv_train/a/1.wav cv_test/b/1.wav", "a part of a corpus"),
        ("female/a/1.wav male/b/1.wav", "a class"),
        ("ana/day1/1.wav ana/day2/1.wav", "a session"),
        ("north/a/x/1.wav south/b/x/1.wav", "deeper than speaker/session"),
        ({"sph/a.sph": 800, "stm/a.stm": "a 1 s 0 1 hi"}, "labels in c/stm/a.stm"),
        ({"wav/a/1.wav": 800, "txt/a/1.txt": "hi"}, "labels in c/txt/a/1.txt"),
        ({"a.wav": 800, "list.csv": "file_name,speaker\na.wav,s"}, "listed in c/list.csv"),
        ({"wav/a.wav": 800, "data/dev/wav.scp": "a wav/a.wav"}, "listed in c/data/dev"),
        ({"en/clips/a.mp3": 800, "en/validated.tsv": "path"}, "listed in c/en/validated.tsv"),
    ],
)
def test_another_layout_is_not_taken_for_a_folder_of_speakers(make, files, cause):
    lay_out(make, files)
    (fault,) = corpus_faults("c")
    assert cause in fault


def test_speakers_with_odd_names_and_stray_tables_are_ordinary(make):
    lay_out(make, "Devi/1.wav p001/p001_001.wav tester/1.wav Valerie/1.wav")
    make({"c/costs.csv": "item,price\ntea,2", "c/settings.json": "{", "c/notes.txt": "x"})
    assert len({u.speaker for u in read_corpus("c").utterances}) == 4


def test_naming_the_format_overrules_the_signs(make):
    lay_out(make, "Dev/1.wav Happy/1.wav")
    assert [u.speaker for u in read_corpus("c", "folder").utterances] == ["Dev", "Happy"]
