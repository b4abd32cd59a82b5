import pandas as pd
import pytest
from report.invented import PLAIN, rates, sweep, training, write

from leakbench.report.results import Results
from leakbench.report.speech.measurements import measurements
from leakbench.report.speech.sweep import sweep_section
from leakbench.report.speech.tables import headline_table
from leakbench.report.speech.training import training_runs
from leakbench.report.speech.verdicts import verdict

IGNORANT = rates("orthogonal", "ignorant", 1, wer=99, eer=48)
HOLDS = PLAIN + IGNORANT + rates("orthogonal", "semi-informed", 1, wer=95, eer=47)


@pytest.fixture
def judge(tmp_path):
    def run(speech, scheme="orthogonal", hides=("words", "speaker"), **files):
        study = {"schemes": {scheme: {"hides": hides}}}
        results = Results([write(tmp_path, speech=speech, **files)], study)
        runs = training_runs(results)
        return verdict(results, measurements(results, runs), runs, scheme)

    return run


def test_a_scheme_resists_only_sound_attackers(judge):
    found = judge(HOLDS, training=training([100, 96, 95]), corpus={"speakers": 40})
    assert (found.level, found.flags) == ("resists", [])
    assert "not proof" in found.headline


@pytest.mark.parametrize(
    ("files", "subject"),
    [
        ({"training": training([120, 100, 100], blank=0.9)}, "collapsed"),
        ({"training": training([95, 97, 99])}, "collapsed"),
        ({"training": training([120, 110, 95])}, "still improving"),
        ({"corpus": {"speakers": 6}}, "Too few"),
    ],
)
def test_a_flag_withholds_a_favourable_verdict(judge, files, subject):
    found = judge(HOLDS, **files)
    assert found.level == "undecided"
    assert [subject in flag.subject for flag in found.flags] == [True]


def test_the_loss_decides_where_validation_has_no_wer(judge):
    checks = [check | {"validation_wer": None} for check in training([120, 110, 95])]
    assert "14%" in judge(HOLDS, training=checks).flags[0].cause


def test_an_attacker_with_nothing_to_learn_has_not_collapsed(judge):
    assert not judge(HOLDS, training=training([5, 6, 6])).flags


def test_a_collapsed_attacker_is_shown_as_a_failed_attack(judge, tmp_path):
    found = judge(HOLDS, training=training([120, 100, 100], blank=1))
    assert "Semi-informed attacker: Training the recogniser failed at N = 1." in found.findings[2]
    results = Results([tmp_path])
    table = headline_table(measurements(results, training_runs(results)))
    assert table.frame["WER (%): semi-informed"][1] == "95.0 †"
    assert "not privacy" in table.note


@pytest.mark.parametrize(("wer", "flagged"), [(86.5, False), (88, True)])
def test_losing_to_a_weaker_attacker_is_flagged_only_beyond_the_intervals(judge, wer, flagged):
    speech = rates("orthogonal", "ignorant", 1, wer=85)
    speech += rates("orthogonal", "semi-informed", 1, wer=wer)
    assert any("weaker" in flag.subject for flag in judge(PLAIN + speech).flags) == flagged


def test_a_model_that_fails_on_plain_speech_shows_nothing(judge):
    found = judge(rates("none", "plain", wer=3, eer=46) + HOLDS[len(PLAIN) :])
    assert found.level == "undecided"
    assert "weak on plain speech" in found.flags[0].subject


def test_scores_worse_than_chance_are_not_privacy(judge):
    found = judge(PLAIN + rates("mine", "semi-informed", eer=70), "mine", ["speaker"])
    assert found.level == "undecided"
    assert "worse than chance" in found.flags[0].subject


@pytest.mark.parametrize(
    "attack", [[], rates("orthogonal", "semi-informed", 1, 9, wer=85, eer=44), HOLDS[-1:]]
)
def test_missing_or_uncertain_evidence_gives_no_verdict(judge, attack):
    assert judge(PLAIN + IGNORANT + attack).level == "undecided"


def test_a_flag_does_not_excuse_a_leak(judge):
    recovery = rates("orthogonal", "key-recovery", 1, wer=3.1, eer=4.2)
    found = judge(HOLDS + recovery, corpus={"speakers": 6})
    assert found.level == "broken"
    assert "only the ciphertext" in found.headline


def test_the_verdict_says_at_which_n_each_thing_leaks(judge):
    speech = rates("orthogonal", "semi-informed", 1, wer=5, eer=45)
    speech += rates("orthogonal", "semi-informed", 3, wer=50, eer=45)
    broken, partial = judge(PLAIN + speech).headline.split(". ")
    assert broken.startswith("It gives away the words to") and broken.endswith("N = 1")
    assert partial.startswith("It partly reveals the words to") and partial.endswith("N = 3.")


@pytest.mark.parametrize(
    ("extra", "level"),
    [
        (rates("orthogonal", "semi-informed-shared-key", 1, eer=20), "leaks"),
        (rates("orthogonal", "ignorant", 1, wer_listener=40), "leaks"),
        (rates("orthogonal", "correct-key", 1, wer=3, eer=4), "resists"),
        (rates("orthogonal", "semi-informed-never-repeating", eer=20), "resists"),
    ],
)
def test_the_worst_case_counts_every_attack_and_no_control(judge, extra, level):
    assert judge(HOLDS + extra).level == level


def test_a_scheme_with_no_trained_attacker_gets_only_figures(judge):
    found = judge(PLAIN + rates("mine", "ignorant", wer=6, eer=49), "mine", ["speaker"])
    assert found.level == "undecided"
    assert "Ignorant attacker: EER 49.0%." in found.findings
    assert "protected training audio" in found.flags[0].remedy


def test_an_anonymiser_is_judged_on_identity_and_pays_in_words(judge):
    speech = rates("mine", "ignorant", wer=6, eer=49) + rates("mine", "semi-informed", eer=46)
    found = judge(PLAIN + speech, "mine", ["speaker"])
    assert found.level == "resists"
    assert "WER goes from 3.0% to 6.0%" in found.findings[-1]


@pytest.mark.parametrize(
    ("attacker", "authorised", "helps"), [(95, 4, True), (95, 30, False), (10, 4, False)]
)
def test_a_setting_helps_if_it_hides_the_words_and_keeps_the_service(attacker, authorised, helps):
    rows = sweep(
        "noise_snr_db",
        success={float("inf"): 100, 20: 2},
        attacker_wer={float("inf"): 3, 20: attacker},
        authorised_wer={float("inf"): 3, 20: authorised},
    )
    intro = sweep_section(pd.DataFrame(rows)).intro
    assert intro.startswith("No setting") != helps
    assert "first falls below half at 20 dB" in intro
