import gzip
import json
from pathlib import Path

import openpyxl
import pytest

from leakbench.corpora.sources import corpus_faults, read_corpus
from leakbench.tabular import read_rows

SOURCE = {"type": "file", "channels": [0], "source": "a.wav"}
RECORDING = {"id": "r", "sources": [SOURCE], "sampling_rate": 16000, "duration": 2.0}
SUPERVISION = {"id": "u", "recording_id": "r", "start": 0.5, "duration": 1.0, "channel": 0}
SUPERVISION |= {"text": "hi", "speaker": "007", "custom": {"Emotion": "sad", "words": []}}
CUT = {"id": "c", "type": "MonoCut", "start": 0.25, "duration": 1.5, "recording": RECORDING}
CUT |= {"supervisions": [SUPERVISION | {"start": 0.25}]}
NEMO = {"audio_filepath": "a.wav", "offset": 0.5, "duration": 1, "text": "hi", "emotion": "sad"}
BRAIN = {"wav": {"file": "{data_root}/a.wav", "start": 8000, "stop": 24000}, "words": "hi"}


def write(files):
    for name, content in files.items():
        text = content if isinstance(content, str) else "\r\n".join(map(json.dumps, content))
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes((gzip.compress if name.endswith(".gz") else bytes)(text.encode()))
    return next(iter(files))


@pytest.fixture(autouse=True)
def audio(make):
    make({"a.wav": 32000})


def fields(path):
    assert corpus_faults(path) == []
    return [(u.speaker, u.text, u.start, u.end, u.labels) for u in read_corpus(path).utterances]


@pytest.mark.parametrize(
    "files",
    [
        {"nemo.json": [NEMO | {"label": "007"}]},
        {"nemo.manifest": [NEMO | {"speaker": "007", "gender": None}]},
        {"list.json": "\ufeff" + json.dumps([NEMO | {"speaker": "007"}], indent=2)},
        {"save/brain.json": json.dumps({"u": BRAIN | {"spk_id": "007", "emotion": "sad"}})},
        {"b.csv": "ID,wav,start,stop,spk_id,wrd,emotion\nu,$root/a.wav,8000,24000,007,hi,sad"},
        {"m.csv": "path,start,stop,speaker,text,emotion\na.wav,0.5,1.5,007,hi,sad"},
        {"m.csv.gz": "path,offset,duration,speaker,text,emotion\na.wav,0.5,1,007,hi,sad"},
        {"x_supervisions_dev.jsonl.gz": [SUPERVISION], "x_recordings_dev.jsonl.gz": [RECORDING]},
        {"recordings.jsonl": [RECORDING], "supervisions.jsonl.gz": [SUPERVISION]},
        {
            "cuts.jsonl.gz": [
                CUT,
                CUT | {"start": 1, "supervisions": [SUPERVISION | {"start": -0.5}]},
            ]
        },
    ],
    ids=lambda files: next(iter(files)),
)
def test_every_toolkits_manifest_gives_the_same_utterance(files):
    assert fields(write(files)) == [("007", "hi", 0.5, 1.5, {"emotion": "sad"})]


@pytest.mark.parametrize(
    "files",
    [
        {"nemo.json": [{"audio_filepath": "a.wav", "duration": 1.99, "label": "infer"}]},
        {"recordings.jsonl": [RECORDING]},
    ],
)
def test_a_whole_recording_is_not_cut(files):
    assert fields(write(files)) == [(None, None, None, None, {})]


def test_a_segment_without_an_offset_begins_with_its_recording():
    path = write({"m.json": [{"audio_filepath": "a.wav", "duration": 0.5, "text": ""}, NEMO]})
    assert [len(u.read()) for u in read_corpus(path).utterances] == [8000, 16000]


def cut_of(**recording):
    return {"cuts.jsonl": [CUT | {"recording": RECORDING | recording}]}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"supervisions.jsonl": [SUPERVISION]}, "their recordings are not beside it"),
        ({"cuts.jsonl": [{"id": "c", "type": "MixedCut"}]}, "MixedCut"),
        (cut_of(transforms=[{"name": "Speed"}]), "transform"),
        (cut_of(sources=[SOURCE | {"channels": [0, 1]}]), "channels are mixed"),
        (cut_of(sources=[SOURCE | {"type": "command", "source": "touch ran"}]), "never run"),
        (cut_of(sources=3), "not as lhotse writes it"),
        ({"m.jsonl": '{"path": "a.wav"}\n\n{"path": }'}, "line 3 is not valid JSON"),
        ({"m.json": "[" * 100_000}, "nested too deeply"),
        ({"m.json": '{"u": {"wav": "a.wav"}, "u": {"wav": "a.wav"}}'}, "'u' is listed twice"),
        ({"m.json": "[1]"}, "entry 1 is not an object"),
        ({"m.json": [{"name": "a.wav"}]}, "no field named path"),
        ({"m.json": [NEMO, {"audio_filepath": "a.wav"}]}, "no transcript"),
        ({"m.yaml": "- id: u"}, "is YAML"),
        ({"m.csv": "id,path,start_ms\nu,a.wav,500"}, "seems to cut the audio"),
        ({"m.csv": "id,path,channel\nu,a.wav,A\nv,a.wav,B"}, "single channels"),
        ({"m.xlsx": "path\na.wav"}, "not an .xlsx workbook"),
    ],
)
def test_a_manifest_that_would_be_misread_is_refused(files, cause):
    (fault,) = corpus_faults(write(files))
    assert cause in fault


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.parquet", b"PAR1\x15\0", "Parquet"),
        ("m.xls", b"\xd0\xcf\x11\xe0\xa1", "Office file"),
        ("m.csv", "path\na.wav".encode("utf-16"), "UTF-16"),
        ("m.jsonl.gz", gzip.compress(b'{"path": "a.wav"}', mtime=0)[:-9], "truncated"),
    ],
)
def test_an_unsupported_manifest_is_named_by_its_format(name, content, cause):
    Path(name).write_bytes(content)
    assert cause in corpus_faults(name)[0]


def test_a_workbook_reads_as_it_is_shown():
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    sheet = book.create_sheet("Audio")
    rows = [["My study"], [], [None, "File", "Speaker", "Text", "Start", "End", "Age"]]
    for row in [*rows, [None, "a.wav", 7, "NA", 0.5, 1.5, 31.0]]:
        sheet.append(row)
    sheet["C4"].number_format = "000"
    book.save("m.xlsx")
    assert fields("m.xlsx") == [("007", "NA", 0.5, 1.5, {"age": "31"})]
    book.copy_worksheet(sheet)
    book.save("m.xlsx")
    assert "Save one sheet alone" in corpus_faults("m.xlsx")[0]


def test_any_table_may_be_a_workbook():
    book = openpyxl.Workbook()
    book.active.append([1, 0.25, "a"])
    book.save("t.xlsx")
    assert read_rows("t.xlsx") == [(1, ["1", "0.25", "a"])]


@pytest.mark.parametrize("command", ["flac -c -d -s a.wav |", "/opt/flac -dcs 'a.wav'|"])
def test_a_plain_flac_decode_is_read_as_its_file(command):
    write({"k/wav.scp": f"u {command}"})
    assert [u.path.name for u in read_corpus("k").utterances] == ["a.wav"]


@pytest.mark.parametrize(
    "command", ["flac -cds --skip=9 a.wav |", "flac -cds a.wav | sox - -t wav - speed 2 |", "|"]
)
def test_any_other_command_is_refused(command):
    write({"k/wav.scp": f"u {command}"})
    assert "holds a command" in corpus_faults("k")[0]


@pytest.mark.parametrize("enrolment", [None, "s e1,e2"])
def test_asvspoof_trials_are_read_without_their_spoofs(make, enrolment):
    make([*(f"c/s/{name}.wav" for name in ("e1", "e2", "t", "fake")), "c/z/n.wav"])
    rows = [f"{file.stem},{file},{file.parent.name}" for file in Path("c").rglob("*.wav")]
    trials = (
        "s t bonafide target\ns n alaw bonafide nontarget eval\ns fake A07 spoof\ns x A08 spoof"
    )
    write({"m.csv": "\n".join(["id,path,speaker", *rows]), "trials": trials, "e": enrolment or ""})
    corpus = read_corpus("m.csv", trials="trials", enrolment=enrolment and "e")
    assert corpus.trials.table.to_numpy().tolist() == [["s", "t", True], ["s", "n", False]]
    assert corpus.trials.enrolment == {"s": ("e1", "e2")}
    assert corpus.skipped == {"spoof rows of the trial list": 2}
