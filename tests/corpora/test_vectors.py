import pickle
from pathlib import Path

import kaldiio
import numpy as np
import pandas as pd
import pytest

from leakbench.corpora import labelled
from leakbench.corpora.vectors import holds_vectors, read_labelled
from leakbench.errors import InputError

VECTORS = np.random.default_rng(0).normal(size=(6, 16)).astype(np.float32)
VECTORS[0, 0] = 0
SUBJECTS = ["007", "007", "NA", "NA", "#12", "7"]
IDS = [f"utt{number}" for number in range(6)]
NAMED = dict(zip(IDS, VECTORS, strict=True))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(subject="subject", prefix="x", **others):
    frame = pd.DataFrame(VECTORS).add_prefix(prefix)
    return pd.concat([pd.DataFrame({subject: SUBJECTS} | others), frame], axis=1)


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))


def utt2spk():
    write("utt2spk", sorted([*map("{} {}".format, IDS, SUBJECTS), "more x"], reverse=True))


def titled():
    text = table().to_csv(index=False)
    Path("v.csv").write_text(f"Speaker embeddings,2024\n\n{text}{',' * 16}\n")


def moved_scp():
    Path("exp").mkdir()
    kaldiio.save_ark("exp/v.ark", NAMED, scp="v.scp")
    Path("exp/v.ark").rename("v.ark")
    utt2spk()


FILES = [
    ("v.csv", lambda: table().to_csv("v.csv", index=False)),
    ("v.csv", lambda: table("Speaker ID", "").to_csv("v.csv")),
    ("v.csv", lambda: table("label").iloc[:, [*range(1, 17), 0]].to_csv("v.csv", index=False)),
    ("v.csv", lambda: table(id=range(6), age=30).to_csv("v.csv", sep=";", decimal=",")),
    ("v.csv", titled),
    ("v.csv", lambda: np.savetxt("v.csv", table(), "%s", ",", header=",".join(table()))),
    ("v.tsv", lambda: table("IDENTITY").to_csv("v.tsv", sep="\t", encoding="utf-8-sig")),
    ("v.txt", lambda: table(utterance=IDS).to_csv("v.txt", sep=" ", index=False)),
    ("v.xlsx", lambda: table().to_excel("v.xlsx", index=False)),
    ("v.npz", lambda: np.savez("v.npz", embeddings=VECTORS, speakers=SUBJECTS, rate=16000)),
    ("v.npz", lambda: np.savez_compressed("v.npz", VECTORS, np.array(SUBJECTS, "S"))),
    ("v.npz", lambda: (np.savez("v.npz", **NAMED), utt2spk())),
    ("v.npy", lambda: (np.save("v.npy", VECTORS), write("v.labels.txt", SUBJECTS))),
    ("v.npy", lambda: (np.save("v.npy", VECTORS[:, None]), np.save("v.labels.npy", SUBJECTS))),
    ("v.npy", lambda: (np.save("v.npy", VECTORS), table()[["subject"]].to_csv("v.labels.csv"))),
    ("v.ark", lambda: (kaldiio.save_ark("v.ark", NAMED), utt2spk())),
    (
        "v.ark",
        lambda: (kaldiio.save_ark("v.ark", {k: v[None] for k, v in NAMED.items()}), utt2spk()),
    ),
    ("v.txt", lambda: (kaldiio.save_ark("v.txt", NAMED, text=True), utt2spk())),
    ("v.scp", lambda: (kaldiio.save_ark("v.ark", NAMED, scp="v.scp", text=True), utt2spk())),
    ("v.scp", moved_scp),
]


@pytest.mark.parametrize(("name", "save"), FILES)
def test_every_format_gives_the_same_vectors_subjects_and_templates(run_cli, name, save):
    save()
    data = read_labelled(name)
    assert holds_vectors(name)
    assert data.vectors.dtype == np.float32
    np.testing.assert_array_equal(data.vectors, VECTORS)
    assert data.subjects == SUBJECTS
    np.save("clean.npy", VECTORS)
    for source, target in (("clean.npy", "a.npy"), (name, "b.npy")):
        assert run_cli("protect", source, target, "--projection", "p", "--seed", 0).code == 0
    np.testing.assert_array_equal(np.load("a.npy"), np.load("b.npy"))


def test_other_columns_are_labels_and_not_features():
    table(utterance=IDS, accent=list("aabbcc"), gender=[0, 1] * 3).to_csv("v.csv", index=False)
    data = read_labelled("v.csv")
    assert data.ids == IDS
    assert data.labels == {"accent": list("aabbcc"), "gender": list("010101")}


def test_an_unknown_column_of_numbers_is_pointed_out():
    table(height=170).to_csv("v.csv", index=False)
    with pytest.warns(UserWarning, match="height read as features"):
        assert read_labelled("v.csv").vectors.shape == (6, 17)


def test_a_nameless_column_holds_subjects_if_it_repeats_and_otherwise_ids():
    write("a.csv", ["ana,1,2", "ana,3,4", "bo,5,6"])
    write("b.csv", ["u1,1,2", "u2,3,4"])
    assert read_labelled("a.csv").subjects == ["ana", "ana", "bo"]
    assert (read_labelled("b.csv").subjects, read_labelled("b.csv").ids) == (None, ["u1", "u2"])


def test_named_labels_win_and_may_hold_blanks():
    table().to_csv("v.csv", index=False)
    write("people", names := ["Ana Silva", "Ana Silva", "Bo Li"] * 2)
    assert read_labelled("v.csv", "people").subjects == names


def test_whole_numbers_stay_whole_on_request():
    write("t.csv", ["subject,a,b", "x,-1,16777217", "y,1.0,0"])
    np.save("v.npy", VECTORS)
    assert read_labelled("t.csv", keep_integers=True).vectors.tolist() == [[-1, 16777217], [1, 0]]
    assert read_labelled("t.csv", keep_integers=True).vectors.dtype == np.int64
    assert read_labelled("t.csv").vectors.dtype == np.float32
    assert read_labelled("v.npy", keep_integers=True).vectors.dtype == np.float32


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def cut(name, size):
    Path(name).write_bytes(Path(name).read_bytes()[:-size])


@pytest.mark.parametrize(
    ("name", "save", "cause"),
    [
        ("v.scp", lambda: write("v.scp", ["a touch ran |"]), "never run"),
        ("v.scp", lambda: write("v.scp", ["a | touch ran:0"]), "missing"),
        (
            "v.ark",
            lambda: Path("v.ark").write_bytes(b"a PKL" + pickle.dumps(Trap())),
            "not a Kaldi",
        ),
        ("v.npy", lambda: np.save("v.npy", np.array([Trap()])), "pickled"),
        ("v.npz", lambda: np.savez("v.npz", x=VECTORS, y=np.array([Trap()])), "pickled"),
        ("v.pt", lambda: Path("v.pt").write_bytes(pickle.dumps(Trap())), "a pickle"),
        ("v.ark", lambda: (kaldiio.save_ark("v.ark", {"a": VECTORS[0]}), cut("v.ark", 8)), "trunc"),
        ("v.ark", lambda: kaldiio.save_ark("v.ark", {"a": VECTORS}), "not its frames"),
        ("v.ark", lambda: write("v.ark", ["a [ 1 2 ]", "a [ 3 4 ]"]), "a is listed twice"),
        ("v.ark", lambda: write("v.ark", ["a [ 1 2 ]", "b [ 3 nan ]"]), "b, column 2"),
        ("v.ark", lambda: (write("v.ark", ["a [ 1 2 ]"]), utt2spk()), "no subject for a"),
        ("v.ark", lambda: write("v.ark", []), "holds no vectors"),
        ("v.npz", lambda: (np.savez("v.npz", VECTORS), cut("v.npz", 30)), "truncated"),
        ("v.npz", lambda: np.savez("v.npz", a=VECTORS, b=VECTORS), "several matrices"),
        ("v.npz", lambda: np.savez("v.npz", a=VECTORS, subject=IDS[1:]), "one subject for each"),
        ("v.npy", lambda: (np.save("v.npy", VECTORS), write("v.labels.txt", "ab")), "has 2 labels"),
        ("v.npy", lambda: np.save("v.npy", [[1e300, 1]]), "row 1, column 1"),
        ("v.csv", lambda: write("v.csv", ["subject,a,b", "x,1,2", ",3,4"]), "3 has no subject"),
        ("v.csv", lambda: write("v.csv", ["subject,a,b", "x,1,2,3"]), "the header has 3"),
        ("v.csv", lambda: write("v.csv", ["subject,x0,x1", "x,1,2 m"]), "'2 m' is not a number"),
        ("v.csv", lambda: write("v.csv", ["subject,a,b", "x,1,2", "Total,1,2"]), "a summary"),
        (
            "v.ark",
            lambda: (write("v.ark", ["a [ 1 ]", "b [ 2 ]"]), write("utt2spk", ["a x", "a y"])),
            "gives a two subjects",
        ),
        ("v.csv", lambda: write("v.csv", ["a,b,1,2,3"]), "a name of its own"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause_and_runs_nothing(name, save, cause):
    save()
    with pytest.raises(InputError, match=cause):
        read_labelled(name)
    assert not Path("ran").exists()


def test_two_label_files_beside_the_vectors_are_refused():
    np.save("v.npy", VECTORS)
    write("v.labels.txt", SUBJECTS)
    write("v.labels.csv", IDS)
    with pytest.raises(InputError, match="could each label"):
        read_labelled("v.npy")


@pytest.mark.parametrize(("name", "save"), dict(FILES).items())
def test_every_format_has_the_limit(monkeypatch, name, save):
    save()
    monkeypatch.setattr(labelled, "MAX_VALUES", 40)
    with pytest.raises(InputError, match="over the limit of 40"):
        read_labelled(name)


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("m.csv", ["path,speaker,start,end", "a.wav,1,0.5,2.5"]),
        ("m.csv", ["id,speaker,text", "1,2,hello there"]),
        ("m.tsv", ["client_id\tpath\tup_votes\tdown_votes", "c\tclip\t2\t0"]),
        ("m.json", ['{"audio_filepath": "a.wav", "duration": 1, "offset": 2}']),
        ("wav.scp", ["a wav.ark:12"]),
        ("mine.scp", ["a a.wav"]),
        ("empty.csv", []),
    ],
)
def test_speech_is_not_taken_for_vectors(name, lines):
    write(name, lines)
    assert not any(map(holds_vectors, (name, ".", "absent.npy")))


def test_vectors_may_name_the_recordings_that_they_came_from():
    table(path=[f"{name}.wav" for name in IDS]).to_csv("v.csv", index=False)
    assert holds_vectors("v.csv")


def test_real_face_embeddings_are_read(shared_data):
    data = read_labelled(shared_data / "faces/orl-dlib.csv")
    assert data.vectors.shape[1] == 128
    assert len(set(data.subjects)) == 40
