import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leakbench.errors import InputError
from leakbench.metrics.wer import WordErrors, error_counts, normalise, word_errors


def test_errors_match_sclite_on_every_utterance(shared_data):
    with (shared_data / "vectors/sclite/pairs.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    texts = [[row[side] for row in rows] for side in ("ref", "hyp")]
    expected = [sum(int(row[kind]) for kind in ("sub", "del", "ins")) for row in rows]
    assert list(error_counts(*texts)[0]) == expected
    assert word_errors(*texts) == WordErrors(169 / 1406, 169, 1406)


def test_empty_strings_match_jiwer(shared_data):
    for case in json.loads((shared_data / "vectors/small/jiwer_empty.json").read_text()):
        assert word_errors([case["ref"]], [case["hyp"]]).wer == case["wer"]


def test_an_empty_references_insertions_count():
    assert word_errors(["a b c d", ""], ["a x c", "y z"]) == WordErrors(1.0, 4, 4)


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("Don’t go, Mr. Smith!", "DON'T GO MR SMITH"),
        ("“Well”—she said…(twice)", "WELL SHE SAID TWICE"),
        ("He said ‘yes’ and 'it's cats'.", "HE SAID YES AND IT'S CATS"),
        ("the boys’ well-known\u00a0hats", "THE BOYS' WELL KNOWN HATS"),
        ("one,two.three", "ONE TWO THREE"),
        ("The U.S.A. has 3.5", "THE USA HAS 3.5"),
        ("cafe\u0301 Straße", "CAFÉ STRASSE"),
        ("नमस्ते।", "नमस्ते"),
    ],
)
def test_case_and_punctuation_make_no_difference(typed, clean):
    assert normalise(typed) == normalise(clean) == clean


@given(st.lists(st.sampled_from("abc")), st.lists(st.sampled_from("abc")))
def test_errors_are_the_edit_distance(reference, hypothesis):
    row = list(range(len(hypothesis) + 1))
    for said in reference:
        above, row = row, [row[0] + 1]
        for place, heard in enumerate(hypothesis):
            row.append(min(above[place] + (said != heard), above[place + 1] + 1, row[-1] + 1))
    assert word_errors(" ".join(reference), " ".join(hypothesis)).errors == row[-1]


def test_unequal_lists_are_refused():
    with pytest.raises(InputError, match="2 references but 1"):
        word_errors(["a", "b"], ["a"])
