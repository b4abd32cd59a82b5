from dataclasses import astuple
from pathlib import Path

import pytest

import leakbench
from leakbench.corpora.corpus import Utterance, load_utterances, save_utterances
from leakbench.corpora.sources import check_corpus, corpus_faults, read_corpus
from leakbench.errors import InputError


def labels(*source):
    """Return (id, speaker, text, gender, session) of each utterance of a faultless corpus."""
    assert corpus_faults(*source) == []
    return [(u.id, *astuple(u)[2:6]) for u in read_corpus(*source).utterances]


def assert_faults(source, *causes):
    faults = corpus_faults(source)
    assert len(faults) == len(causes), faults
    for cause in causes:
        assert any(cause in fault for fault in faults), (cause, faults)


@pytest.mark.parametrize("path", ["LS", "LS/dev", "LS/dev/7"])
def test_librispeech_reads_from_any_level(make, path):
    make(["LS/dev/7/80/7-80-0000.flac"])
    make({"LS/SPEAKERS.TXT": ";ID|SEX\n7 | M | x\n", "LS/dev/7/80/7-80.trans.txt": "7-80-0000 A B"})
    assert labels(path) == [("7-80-0000", "7", "A B", "m", "80")]


@pytest.mark.parametrize("path", ["vox", "vox/wav"])
def test_voxceleb_reads_with_its_list_of_genders(make, path):
    make(["vox/wav/id10270/x-6u/00001.wav"])
    make({"vox/vox1_meta.csv": "VoxCeleb1 ID\tVGGFace1 ID\tGender\nid10270\tA_B\tf\n"})
    assert labels(path) == [("id10270/x-6u/00001", "id10270", None, "f", "x-6u")]


@pytest.mark.parametrize("path", ["c", "c/wav"])
def test_a_folder_of_speakers_reads_with_sessions_and_transcripts(make, path):
    make(["c/wav/007/day 1/a.WAV", "c/wav/Zoe\u0308/a.wav"])
    make({"c/wav/007/day 1/a.txt": "\ufeffHello,\r\nyou.", "c/wav/Zoe\u0308/a.txt": ""})
    make({"c/wav/.DS_Store": "x", "c/__MACOSX/._a.wav": "x", "c/README.txt": "x"})
    assert labels(path) == [
        ("007/day 1/a", "007", "Hello, you.", None, "day 1"),
        ("Zoë/a", "Zoë", "", None, None),
    ]


def test_a_flat_folder_has_no_speakers(make):
    make(["c/a.wav", "c/b.1.wav"])
    assert labels("c") == [(name, None, None, None, None) for name in ("a", "b.1")]


def test_a_folders_faults_are_listed_together(make):
    make({"c/s/a.wav": 400, "c/s/a.flac": 400, "c/loose.wav": 400, "c/s/a.txt": "HI"})
    make({"c/u/0.wav": 0, "c/t/9.wav": 9, "c/t/399.wav": 399, "c/t/bad.wav": "not audio"})
    assert_faults(
        "c",
        *("share the id s/a", "loose.wav: no speaker", "no transcript"),
        *("0.wav is empty", "with 9 samples", "with 399 samples", "bad.wav is truncated"),
    )
    with pytest.raises(InputError, match="c has 3 faults"):
        read_corpus("c")


def test_a_missing_corpus_and_an_unknown_format_are_named(make):
    assert_faults("nowhere", "nowhere does not exist")
    assert "no corpus format 'timid'" in corpus_faults(".", "timid")[0]


@pytest.mark.parametrize(
    "text",
    [
        'path,speaker,gender,text\nx/a.wav,007,f,"Yes, no; so"\ny/b.wav,NA,m,é\n',
        "\ufeffMy study, 2024;;;\r\n;;;\r\nFile Name;Speaker ID;SEX;Transcript\r\n"
        'x\\a.wav;007;Female;"Yes, no; so"\r\n;;;\r\ny\\b.wav ; NA ; M ; é\r\n',
        "Audio\n\n\ttext\tgender\tspeaker\tpath\tsession\n\té\tm\tNA\t./y/b.wav\n"
        "\tYes, no; so\tf\t007\tx/a.wav\t\n",
        'sep=,\npath,speaker,gender,text,\n{root}/x/a.wav,007,f,"Yes,\nno; so",\ny/b.wav,NA,m,é\n',
    ],
)
def test_a_manifest_reads_as_spreadsheets_save_it(make, tmp_path, text):
    make({"c/x/a.wav": 800, "c/y/b.wav": 800, "c/Manifest.csv": text.format(root=tmp_path / "c")})
    expected = [("x/a", "007", "Yes, no; so", "f", None), ("y/b", "NA", "é", "m", None)]
    assert labels("c") == labels("c/Manifest.csv") == expected


def test_a_manifest_may_cut_segments(make):
    make({"a.wav": 32000, "m.csv": "path;Start (s);End (s)\na.wav;0;0,5\na.wav;0:00.5;\n"})
    assert [len(utterance.read()) for utterance in read_corpus("m.csv").utterances] == [8000, 24000]


def test_a_manifests_faults_are_listed_with_their_lines(make):
    rows = [
        "a.wav,s,f,",
        "gone.wav,s,f,",
        "b.wav,,f,",
        "a.wav,s,f,",
        "c.wav,t,2,",
        "d.wav,s,m,soon",
    ]
    make({"m.csv": "\n".join(["path,speaker,gender,end", *rows, "e.wav,s,f,1,2", "e.wav,s,f,9"])})
    make([f"{name}.wav" for name in "abcde"])
    assert_faults(
        "m.csv",
        *("line 3: the audio file gone.wav", "line 4 has no speaker", "line 5: a is listed twice"),
        *("line 6: '2' is not a gender", "line 7: 'soon' is not a time", "line 8 has more cells"),
        *("speaker s is marked f and m", "no segment from 0 to 9"),
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.wav,s\n", "no header"),
        ("path,speaker\n", "lists no utterance"),
        ("path,text,Text\na.wav,x,y\n", "two columns named"),
        ('path,text\na.wav,"open\nb.wav,x\n', "line 2: a quoted cell is not closed"),
    ],
)
def test_an_ambiguous_manifest_is_refused(make, text, cause):
    make({"m.csv": text, "a.wav": 800})
    assert_faults("m.csv", cause)


@pytest.mark.parametrize("column", ["speeker", "Speakers", "gendre", "transcirpt", "sesion"])
def test_a_misspelt_column_is_refused(make, column):
    make({"m.csv": f"path,{column}\na.wav,s\n", "a.wav": 800})
    assert_faults("m.csv", f"a column {column!r}, but none named")


def test_further_columns_are_labels(make, caplog):
    make({"m.csv": "path,Emotion,speaker age\na.wav,Sad,\nb.wav,,07\n", "a.wav": 800, "b.wav": 800})
    utterances = read_corpus("m.csv").utterances
    assert [one.labels for one in utterances] == [{"emotion": "Sad"}, {"speaker age": "07"}]
    assert len(set(utterances)) == 2 and not caplog.text


def test_further_kaldi_tables_are_labels(make):
    make({"k/a.wav": 800, "k/wav.scp": "a a.wav", "k/utt2spk": "a s", "k/utt2dur": "a 0.05"})
    make({"k/utt2emo": "a sad", "k/spk2accent": "s New Zealand", "k/utt2spk.bak": "a t"})
    assert read_corpus("k").utterances[0].labels == {"emo": "sad", "accent": "New Zealand"}


def test_a_kaldi_folder_reads_with_segments_and_paths_from_the_recipe(make):
    make(
        {
            "recipe/my audio/r.wav": 32000,
            "recipe/data/dev/wav.scp": "\ufeffr\tmy audio/r.wav \r\n\r\n",
            "recipe/data/dev/segments": "u2 r 0.5 -1\nu1 r 0 0.5\n",
            "recipe/data/dev/text": "u1 Hello  there\nu2\n",
            "recipe/data/dev/utt2spk": "u1 007\nu2 NA\n",
            "recipe/data/dev/spk2gender": "007 F\n",
        }
    )
    expected = [("u1", "007", "Hello there", "f", "r"), ("u2", "NA", "", None, "r")]
    assert labels("recipe/data/dev") == expected
    assert [len(u.read()) for u in read_corpus("recipe/data/dev").utterances] == [8000, 24000]


def test_a_kaldi_folders_faults_are_listed_and_its_commands_never_run(make):
    make(
        {
            "k/a.wav": 800,
            "k/wav.scp": "a a.wav\nb touch ran |\nc gone.wav\na a.wav\n",
            "k/segments": "u a 0 0.05\nv b 0 1\nw z 0 1\nx a 1\ny a 2 1\n",
            "k/utt2spk": "u s\nv s\nw s\nx s t\n",
        }
    )
    assert_faults(
        "k",
        *("line 2 holds a command", "line 3: the audio file gone.wav", "line 4: a is listed twice"),
        *("no recording z", "line 4 is not", "from 2 to 1", "no line for y", "exactly one speaker"),
    )
    assert not list(Path().rglob("ran"))


def test_a_users_own_reader_is_a_format(make):
    reader = (
        "from leakbench.corpora.corpus import Utterance\n"
        "def read(path):\n"
        "    return (Utterance(f.stem, str(f), f.stem[0]) for f in path.glob('*.wav'))\n"
    )
    make({"initial_reader.py": reader, "c/a1.wav": 800})
    assert labels("c", "initial_reader.py:read") == [("a1", "a", None, None, None)]
    assert "Cannot load" in corpus_faults("c", "absent_reader.py:read")[0]


def test_saved_utterances_load_unchanged(tmp_path):
    utterances = [Utterance("007", Path("é/a b.wav"), "NA", 'a\n"b\u2028', "f", None, 0.0, 1.5)]
    utterances.append(Utterance("b", Path("b.wav"), labels={"emotion": "sad"}))
    save_utterances(utterances, tmp_path / "u.jsonl")
    assert load_utterances(tmp_path / "u.jsonl") == utterances


def test_the_demo_corpus_is_whole_and_its_parts_share_no_speaker():
    root = Path(leakbench.__file__).parents[1] / "resources/demo-corpus"
    train, test = read_corpus(root / "train"), read_corpus(root / "test")
    assert check_corpus(train) == check_corpus(test) == []
    assert (len(train.utterances), len(test.utterances)) == (45, 24)
    assert len({u.speaker for u in train.utterances + test.utterances}) == 9 + 6
    assert all(u.text and u.gender and u.session for u in train.utterances + test.utterances)
