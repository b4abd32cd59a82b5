import json
import subprocess
import sys

import pytest

CLEAN = "1 0.9\n1 0.4\n0 0.5\n0 -1\n"


@pytest.fixture
def score(tmp_path, run_cli):
    def run(text, *options):
        (tmp_path / "scores.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return run_cli("score", tmp_path / "scores.txt", "--json", *options)

    return run


@pytest.fixture
def wer(tmp_path, run_cli):
    def run(reference, hypothesis, name="ref.txt"):
        (tmp_path / name).write_bytes(reference.encode())
        (tmp_path / "hyp.txt").write_bytes(hypothesis.encode())
        return run_cli("wer", tmp_path / name, tmp_path / "hyp.txt", "--json")

    return run


def test_score_prints_fractions(score):
    result = json.loads(score(CLEAN).out)
    expected = {"eer": 0.5, "rocch_eer": 0.25, "min_dcf": 0.5, "min_cllr": 0.5, "targets": 2}
    assert {name: result[name] for name in expected} == pytest.approx(expected)


def test_costs_change_min_dcf(score):
    rows = CLEAN + "0 -2\n0 -3\n"
    assert json.loads(score(rows).out)["min_dcf"] == 0.5
    for options in (["--p-target", 0.5], ["--c-miss", 99], ["--c-fa", 0.01]):
        assert json.loads(score(rows, *options).out)["min_dcf"] == pytest.approx(0.25)
    assert "between 0 and 1" in score(rows, "--p-target", 1).err


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1\t0.9\r\n1\t0.4\r\n\r\n-1\t0.5\r\n-1\t-1",
        "  TARGET   9e-1\ntarget .4\nnontarget 0.5\n# a remark\nNonTarget -1\n",
        "0.9 target\n0.4 target\n0.5 nontarget\n-1 nontarget\n",
        "a x 0.9 target\nb y 0.4 target\na y 0.5 nontarget\nb x -1 nontarget\n",
        "Run 3, final;\n;\nLabel;Score\n1;0,9\n1;0,4\n;\n0;0,5\n0;-1\n",
        "31 5 0.9 target\n47 6 0.4 target\n31 6 0.5 nontarget\n47 5 -1 nontarget\n",
        "1 a 0.9 target\n1 b 0.4 target\n1 c 0.5 nontarget\n1 d -1 nontarget\n",
        "1 31 5 0.9\n1 47 6 0.4\n0 31 6 0.5\n0 47 5 -1\n",
        "1 0,9\n1 0,4\n0 0,5\n0 -1\n",
        'sep=,\n,"Score","Label",\n0,"0.9",True,\n1,0.4,True,\n2,0.5,False,\n3,-1,False,\n',
        "same speaker,distance from plane\n1,0.9\n1,0.4\n0,0.5\n0,-1\n",
        "label,score\n1,0.9\n1,0.4\nlabel,score\n0,0.5\n0,-1\n",
        "1.000000000000000000e+00 0.9\n1 0.4\n0.000000000000000000e+00 0.5\n0 -1\n",
    ],
)
def test_ordinary_score_files_give_the_clean_result(score, text):
    result = score(text)
    assert (result.out, result.err) == (score(CLEAN).out, "")


def test_unscored_trials_are_counted_aloud(score):
    result = score(CLEAN.replace(" ", ",") + "1,nan\n0,NA\n0,\n")
    assert json.loads(result.out) == json.loads(score(CLEAN).out) | {"left_out": 3}
    assert "left out 3 trials" in result.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row with a label and a score"),
        (CLEAN + "2 0.1\n", "line 5: '2' is not a label"),
        ("maybe 0.1\n" + CLEAN, "line 1: 'maybe' is not a label"),
        ("maybe high\n" * 2 + CLEAN + "maybe high\n", "line 7"),
        (CLEAN + "#DIV/0! 0.1\n", "line 5: '#DIV/0!' is not a label"),
        (CLEAN + "1 high\n", "line 5: 'high' is not a score"),
        (CLEAN + "1\n", "line 5 has 1 cells"),
        (CLEAN + "1 0.1 0.2\n", "line 5 has 3 cells"),
        ("1,0,9\n0,0,4\n", "cannot tell which columns"),
        ("1 a 0.9 1\n1 b 0.4 0\n", "cannot tell which columns"),
        ("1 0.9 2.5\n0 0.4 3.5\n", "cannot tell which columns"),
        ("31 a 0.9\n47 a 0.4\n", "If a key file holds the labels"),
        ("1 0.9\n1 0.4\n", "No non-target"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_score_file_gets_one_message(score, text, cause):
    result = score(text)
    assert (result.code, result.out) == (1, "")
    assert "scores.txt" in result.err and cause in result.err


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("ref.txt", "007 THE CAT SAT\nNA\n"),
        ("ref.txt", "\ufeffNA\t\r\n\r\n007\t“The cat, sat.”\r\n"),
        ("ref.txt", "id text\n007   the cat\tsat\nNA\n"),
        ("ref.csv", 'Part 1\nID;Speaker;Text\n007;x;"The cat; sat"\n;;\nNA;y;\n'),
        ("ref.csv", "007,The cat, sat\nNA,\n"),
        ("ref.tsv", '007\t"The cat sat\nNA\t\n'),
        ("ref.tsv", "007 The cat, sat\nNA\n"),
        ("ref.trn", ";; by ear\nthe cat sat (007)\n(NA)\n"),
        ("ref.txt", "The cat, (sat)\t(007 -3120)\r\n (NA) \r\n"),
        ("ref.txt", "007 the cat (sat)\nNA\n"),
    ],
)
def test_ordinary_transcripts_give_the_clean_result(wer, name, reference):
    result = wer(reference, "NA\tUM\n007\tTHE HAT SAT\n", name)
    assert json.loads(result.out) == {"wer": 2 / 3, "errors": 2, "words": 3}


def test_tabs_let_ids_hold_spaces(wer):
    assert json.loads(wer("take 1\tA B\ntake 2\tC\n", "take 2\ntake 1\tA B\n").out)["errors"] == 1


@pytest.mark.parametrize(
    ("reference", "hypothesis", "cause"),
    [
        ("a X\nb Y\n", "a X\n", "hyp.txt has no row for b"),
        ("a X\n", "a X\nb Y\n", "ref.txt has no row for b"),
        ("a X\na Y\n", "a X\n", "line 2: a is listed twice"),
        ("\n", "a X\n", "ref.txt is empty"),
        ("a\nb ...\n", "a X\nb Y\n", "ref.txt has ids but no words"),
        ("x (a)\ny (b)\nz\n", "a X\n", "line 3 has no id"),
        ("{ x / y } (a)\n", "a X\n", "alternatives"),
        (";; c\nr A ana 0.0 1.0 x\nr A ana 1.0 2.0 y\n", "a X\n", "stm format"),
        ("a X\n", "r A 0.1 0.3 x\nr A 0.5 0.4 y 0.9\n", "ctm format"),
    ],
)
def test_transcripts_that_do_not_pair_are_refused(wer, reference, hypothesis, cause):
    result = wer(reference, hypothesis)
    assert result.code == 1 and cause in result.err


SCORES = "31 a 0.9\n47 b 0.4\n31 b 0.5\n47 a -1\n"
KEY = "47 a nontarget\n31 a target\n31 b nontarget\n47 b target\n"


@pytest.fixture
def keyed(tmp_path, run_cli):
    def run(scores, key):
        (tmp_path / "scores").write_text(scores)
        (tmp_path / "key").write_text(key)
        return run_cli("score", tmp_path / "scores", tmp_path / "key", "--json")

    return run


@pytest.mark.parametrize(
    ("scores", "key"),
    [
        (SCORES, KEY),
        ("0.9 w a\n0.4 x b\n0.5 w b\n-1 x a\n", "1 x b\n0 x a\n1 w a\n0 w b\n"),
        ("-1\n0.9\n0.5\n0.4\n", KEY),
        ("Run 3\nmodel,segment,LLR\n" + SCORES.replace(" ", ","), "model segment target\n" + KEY),
        ("model segment score\n" + SCORES, "Set 1\nmodel segment targettype\n" + KEY),
        (SCORES, KEY.replace(" non", " bonafide non").replace(" tar", " bonafide tar")),
    ],
)
def test_scores_apart_from_their_key_give_the_clean_result(keyed, score, scores, key):
    result = keyed(scores, key)
    assert (result.out, result.err) == (score(CLEAN).out, "")


@pytest.mark.parametrize(
    ("scores", "key", "cause"),
    [
        (SCORES, KEY + "5 c target\n", "no score for 5 c (line 5)"),
        (SCORES + "31 a 0.1\n", KEY, "line 5: 31 a has another score"),
        (SCORES, KEY + "31 a nontarget\n", "line 5: 31 a has another label"),
        (SCORES, "31 a maybe\n" + KEY * 3, "line 1: 'maybe' is not a label"),
        ("1\n2\n3\n4\n5\n", KEY, "5 scores without names"),
        (KEY, SCORES, "name the scores before the key"),
        ("", KEY, "cannot tell"),
    ],
)
def test_scores_that_do_not_fit_their_key_are_refused(keyed, scores, key, cause):
    result = keyed(scores, key)
    assert (result.code, result.out) == (1, "") and cause in result.err


def test_spoofs_and_trials_outside_the_key_are_left_out_aloud(keyed, score):
    rows = "".join(f"s u bonafide {row}\n" for row in CLEAN.splitlines())
    for result, remark in (
        (score(rows + "s u A01 spoof 0.7\n" * 90), "90 spoof trials"),
        (keyed(SCORES + "31 c 0.7\n", KEY + "31 c spoof\n"), "1 spoof trials"),
        (keyed(SCORES + "31 c 0.7\n", KEY), "1 trials that are not in"),
    ):
        assert result.out == score(CLEAN).out and remark in result.err


def test_scoring_imports_no_slow_library(tmp_path):
    (tmp_path / "s").write_text(CLEAN)
    (tmp_path / "t").write_text("a X\n")
    script = (
        "import sys; from leakbench.cli.main import main; main(['score', 's']); "
        "main(['wer', 't', 't']); print({'scipy', 'pandas', 'torch'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert "0.250000" in output and output.endswith("set()\n")
