import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from leakbench.errors import InputError
from leakbench.templates import stored
from leakbench.templates.estimators import STCA, Reconstructor
from leakbench.templates.vector_files import read_vectors


@pytest.fixture
def vectors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((420, 4)) @ rng.standard_normal((4, 64))
    np.save("x.npy", rows[:20])
    np.save("others.npy", rows[20:])
    return rows[:20]


@pytest.fixture
def protect(run_cli, vectors):
    def run(source="x.npy", target="t.npy", *options):
        return run_cli("protect", source, target, "--projection", "p", *options)

    return run


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def assert_refused(run, message):
    before = files()
    result = run()
    assert result.code == 1
    assert message in result.err
    assert result.err.count("\n") == 1
    assert files() == before


def test_a_row_gets_the_same_template_in_any_file_and_order(protect, vectors):
    assert protect().code == 0
    np.savetxt("again.csv", vectors[::-2].astype(np.float32), delimiter=",")
    projection = Path("p").read_bytes()
    assert protect("again.csv", "t.csv").code == 0
    assert (np.loadtxt("t.csv", delimiter=",") == np.load("t.npy")[::-2]).all()
    assert Path("p").read_bytes() == projection
    assert Path("p.secret").stat().st_mode & 0o777 == 0o600


def test_fresh_noise_differs_each_time(protect):
    assert protect("x.npy", "a.npy", "--fresh-noise").code == 0
    assert protect("x.npy", "b.npy", "--fresh-noise").code == 0
    assert (np.load("a.npy") != np.load("b.npy")).any()
    assert not Path("p.secret").exists()
    assert_refused(protect, "has no secret")


def test_the_seed_does_not_give_the_secret_away(vectors):
    first, second = (STCA(random_state=0).fit(vectors) for _ in range(2))
    assert (first.scheme_.projection == second.scheme_.projection).all()
    assert (first.transform(vectors) != second.transform(vectors)).any()


def test_reconstruction_needs_no_secret_and_gains_from_a_background(protect, run_cli, vectors):
    protect("x.npy", "t.csv", "--seed", 0)
    Path("p.secret").unlink()
    command = "reconstruct", "t.csv", "r.npy", "--projection", "p", "--truth", "x.npy", "--force"
    blind = run_cli(*command)
    informed = run_cli(*command, "--background", "others.npy")
    error = float(informed.out.split("NMSE ")[1].split(",")[0])
    assert "Without --background" in blind.err
    assert error < 0.3 < float(blind.out.split("NMSE ")[1].split(",")[0])
    assert np.square(np.load("r.npy") - vectors).mean() < 0.3 * vectors.var()


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_csv("v.csv"),
        lambda frame: frame.to_csv("v.csv", index=False),
        lambda frame: frame.add_prefix("f").to_csv("v.csv", sep=";", decimal=",", index=False),
        lambda frame: frame.add_prefix("f").to_csv("v.csv", sep="\t", encoding="utf-8-sig"),
        lambda frame: np.savetxt("v.csv", frame, header="features, one a row"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*read as a header")
def test_usual_ways_of_saving_give_the_same_vectors(vectors, save):
    save(pd.DataFrame(vectors))
    assert read_vectors("v.csv") == pytest.approx(vectors)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n4,nan,6\n", "line 2, column 2: the value is NaN"),
        ("1,2,3\n4,5\n", "line 2 has 2 values, but line 1 has 3"),
        ("1,2,3\n4,,6\n", "line 2, column 2: the cell is empty"),
        ("1,x,3\n4,5,6\n", "line 1, column 2: 'x' is not a number"),
        ("NA,NA,NA\n4,5,6\n", "line 1, column 1: 'NA' is not a number"),
        ("", "holds no vectors"),
    ],
)
def test_bad_rows_get_one_message_and_leave_nothing(protect, text, message):
    Path("bad.csv").write_text(text)
    assert_refused(lambda: protect("bad.csv"), message)


def test_bad_arrays_and_settings_get_one_message(protect):
    np.save("ragged.npy", np.array([[1], [1, 2]], dtype=object))
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-9])
    assert_refused(lambda: protect("ragged.npy"), "rows of one length")
    assert_refused(lambda: protect("cut.npy"), "truncated")
    assert_refused(lambda: protect("x.npy", "x.npy"), "is an input")
    options = "--sparsity", 40, "--ambiguization", 25
    assert_refused(lambda: protect("x.npy", "t.npy", *options), "S_x + S_ns <= m")


def test_an_existing_projection_refuses_what_does_not_belong_to_it(protect, run_cli, vectors):
    protect("x.npy", "first.npy")
    np.save("short.npy", vectors[:, :9])
    run_cli("protect", "x.npy", "u.npy", "--projection", "q")
    assert_refused(lambda: protect("short.npy"), "has 9 values a row, but p is for 64")
    assert_refused(lambda: protect("x.npy", "t.npy", "--sparsity", 3), "never overwritten")
    assert_refused(lambda: protect("x.npy", "t.npy", "--secret", "q.secret"), "not the secret")
    assert_refused(lambda: protect("x.npy", "t.npy", "--secret", "typo"), "no such secret")
    for source, message in (("u.npy", "another projection"), ("x.npy", "Row 1 is no template")):
        assert_refused(
            lambda s=source: run_cli("reconstruct", s, "r.npy", "--projection", "p"), message
        )
    with pytest.raises(InputError, match="never overwritten"):
        STCA().fit(vectors).save("p")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--attack", "missing.py:Mine"], "Cannot set up the attack"),
        (["--attack", "ridge", "--option", "steps=1"], "no option 'steps'"),
        (["--truth", "others.npy"], "one real vector for each"),
        (["--image-shape", 3, 3], "do not have 64 pixels"),
    ],
)
def test_bad_options_of_reconstruct_get_one_message(protect, run_cli, options, message):
    protect()
    command = "reconstruct", "t.npy", "r.npy", "--projection", "p", *options
    assert_refused(lambda: run_cli(*command), message)


def test_newer_and_damaged_files_are_refused(protect, run_cli, vectors, monkeypatch):
    protect()
    Path("t.npy").write_bytes(Path("t.npy").read_bytes().replace(b"templates 1", b"templates 2"))
    assert_refused(lambda: run_cli("reconstruct", "t.npy", "r.npy", "--projection", "p"), "Upgrade")
    Path("t.npy").unlink()
    secret = json.loads(Path("p.secret").read_text())
    for change, message in (({"version": 2}, "Upgrade"), ({"secret": "00"}, "damaged")):
        Path("p.secret").write_text(json.dumps(secret | change))
        assert_refused(protect, message)
    with monkeypatch.context() as patch:
        patch.setattr(stored, "VERSION", 0)
        assert_refused(protect, "projection format 1. Upgrade")
    Path("p").write_bytes(Path("p").read_bytes()[:-4] + b"\0\0\0\0")
    assert_refused(protect, "p is damaged")


@pytest.mark.filterwarnings("ignore")
def test_the_encoder_follows_scikit_learns_conventions(vectors):
    check_estimator(STCA(secret=b"k" * 32, random_state=0))
    encoder = STCA(8, 16, length=100).fit(vectors)
    encoder.save("p")
    templates = STCA.load("p").transform(vectors)
    assert (templates == encoder.transform(vectors)).all()
    attacker = Reconstructor(encoder.scheme_, "ridge").fit(np.load("others.npy"))
    assert attacker.transform(templates).shape == vectors.shape
