import pandas as pd
import pytest
from report.invented import N_KEYS, PLAIN, orthogonal, rates, write

from leakbench.papers.orthogonal.report import sections
from leakbench.papers.orthogonal.report.claims import Rate
from leakbench.papers.orthogonal.report.published import published_curve
from leakbench.report.results import Results

UNALIGNED = "semi-informed-unaligned"
CONCEALED, RISES = "stays concealed", "hinder the semi-informed"


@pytest.fixture
def parts(tmp_path):
    def of(rows, plain=PLAIN, **training):
        study = {"config": {"speech": {"semi_informed": training}}}
        found = sections(Results([write(tmp_path, results=plain + rows)], study))
        return {part.name: part for section in found for part in section.parts}

    return of


def outcomes(parts, claim):
    table = parts["speech-claims"].frame
    return list(table.Outcome[table.Claim.str.contains(claim)])


def as_published(attack, spread=0.5, **given):
    wer, eer = (published_curve(attack, metric) for metric in ("wer", "eer"))
    return [r for n in wer for r in orthogonal(attack, n, spread, wer=wer[n], eer=eer[n], **given)]


def flat(attack, wer, eer, **given):
    return [row for n in N_KEYS for row in orthogonal(attack, n, 0.5, wer=wer, eer=eer, **given)]


def test_the_papers_own_numbers_bear_out_all_it_tests_but_the_filters_gain(parts):
    attacks = ("wrong-key", "ignorant", "ignorant-lowpass", UNALIGNED)
    rows = flat("correct-key", 3, 4) + [row for attack in attacks for row in as_published(attack)]
    assert outcomes(parts(rows), "") == [
        *["reproduced"] * 3,
        "partly",  # its EER rises at three values of N
        *["reproduced"] * 4,
        "not tested by the paper",
    ]


def test_a_claim_without_its_rows_is_not_run(parts):
    assert outcomes(parts(orthogonal("ignorant", 9, wer=99)), "")[:-1] == ["not run"] * 8


def test_stronger_attackers_overturn_what_the_papers_reproduces(parts):
    ours = flat("semi-informed", 5, 5) + flat("key-recovery", 3, 4, exact=99)
    found = parts(as_published(UNALIGNED) + ours)
    overturned = ["overturned by our semi-informed attacker", "overturned by key recovery"]
    assert outcomes(found, CONCEALED) == outcomes(found, RISES) == ["reproduced", *overturned]
    assert outcomes(found, "speech back")[1:] == overturned[1:]


def test_a_failed_key_recovery_shows_nothing(parts):
    found = parts(orthogonal("key-recovery", 9, None, exact=0))
    assert outcomes(found, "speech back")[1:] == ["inconclusive for key recovery"]


@pytest.mark.parametrize(
    ("training", "expected", "column"),
    [
        ({}, ["not run", "holds against our semi-informed attacker"], "ours"),
        ({"recipe": "paper"}, ["reproduced"], "paper's attacker"),
        ({"align": False}, ["reproduced"], "paper's attacker"),
    ],
)
def test_our_attacker_is_the_papers_only_if_it_does_not_align(parts, training, expected, column):
    found = parts(as_published("semi-informed"), **training)
    assert outcomes(found, RISES) == expected
    assert list(found["speech-table-3"].frame.filter(like="WER")) == [
        "WER (%): published",
        f"WER (%): {column}",
    ]


@pytest.mark.parametrize(
    ("eer", "given", "expected"),
    [
        (30, {}, "reproduced"),
        (21, {}, "inconclusive"),
        (10, {}, "not reproduced"),
        (30, {"flag": "small-budget"}, "inconclusive"),
        (10, {"flag": "small-budget"}, "not reproduced"),
        (50, {"flag": "collapsed"}, "inconclusive"),
        (30, {"subjects": 3}, "inconclusive"),
    ],
)
def test_concealment_needs_a_sound_attacker_and_a_clear_interval(parts, eer, given, expected):
    assert outcomes(parts(orthogonal(UNALIGNED, 9, eer=eer, **given)), CONCEALED) == [expected]


def test_a_rise_within_the_noise_is_inconclusive(parts):
    assert outcomes(parts(as_published(UNALIGNED, spread=15)), RISES) == ["inconclusive"]


def test_other_seeds_and_shared_keys_decide_no_claim(parts):
    others = flat(UNALIGNED, 5, 5, seed=1) + flat(UNALIGNED, 5, 5, key_scope="system")
    assert outcomes(parts(as_published(UNALIGNED) + others), CONCEALED) == ["reproduced"]


def test_the_encrypted_model_is_compared_under_its_own_verifier(parts):
    rows = rates("none", "plain", model="xvector", eer=1) + flat("correct-key", 3, 4)
    assert outcomes(parts(rows), "correct key") == ["reproduced"]
    assert outcomes(parts(flat("correct-key", 3, 6)), "correct key") == ["partly"]


def test_the_margins_of_a_difference_add_in_quadrature():
    assert Rate(20, 17, 25) - Rate(15, 3, 19) == Rate(5, 0, 18)


def test_table_3_has_both_attackers_beside_the_published_values(parts):
    rows = as_published(UNALIGNED) + flat("semi-informed", 5, 6)
    rows += orthogonal("semi-informed", 16, wer=7) + orthogonal(UNALIGNED, 2, eer=15)
    table = parts(rows)["speech-table-3"].frame.set_index("N")
    assert list(table.index) == ["1", "2", "3", "5", "7", "9", "16"]
    assert " ".join(text.split()[0] for text in table.loc["1"]) == "3.66 3.7 5.0 11.4 11.4 6.0"


def test_words_and_speakers_may_come_from_two_corpora(parts):
    rows = as_published(UNALIGNED) + PLAIN
    found = parts([row | {"dataset": row["metric"]} for row in rows], plain=[])
    assert outcomes(found, RISES) == ["reproduced"]
    assert len(found["speech-headline"].figure.axes) == 2


def test_enrolment_and_the_shared_key_change_one_at_a_time(parts):
    rows = orthogonal("ignorant", 1, None, key_scope="sample", eer=40)
    rows += orthogonal("protected-enrolment", 1, None, key_scope="sample", eer=30)
    rows += orthogonal("ignorant", 1, None, key_scope="system", eer=20)
    expected = {
        "Attack": "Ignorant",
        "N": "1",
        "EER (%), plain enrolment: a key per utterance": "40.0",
        "EER (%), protected enrolment: a key per utterance": "30.0",
        "EER (%), protected enrolment: one shared key": "20.0",
    }
    pd.testing.assert_frame_equal(parts(rows)["speech-shared-key"].frame, pd.DataFrame([expected]))
