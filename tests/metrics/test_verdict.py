import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from report.invented import PLAIN, rates

from leakbench.metrics.bootstrap import eer_interval
from leakbench.metrics.verdict import ORDER, at_stake, judge
from leakbench.metrics.verification import eer

KEEPS_WORDS = rates("mine", "authorised", wer=6)
IGNORANT = rates("mine", "ignorant", wer=99, eer=49)
TRAINED = rates("mine", "semi-informed", wer=97, eer=48)
CONTROL = rates("weak", "semi-informed", role="positive-control", wer=5, eer=5)
HOLDS = PLAIN + KEEPS_WORDS + IGNORANT + TRAINED + CONTROL
ACCEPTED = [
    row | {"secret": "speaker"}
    for row in rates("none", "plain", accepted=96) + rates("mine", "ridge", accepted=15)
]


def verdict(rows, hides=("speaker",), keeps=("words",)):
    (found,) = judge(pd.DataFrame(rows), {"mine": {"hides": hides, "keeps": keeps}})
    return found


def changed(rows, **columns):
    return [row | columns for row in rows]


def subjects(found):
    return " ".join(flag.subject for flag in found.flags)


@pytest.mark.parametrize(
    ("error", "leak", "level"),
    [(4, 100, "broken"), (8.5, 90.2, "broken"), (9, 89.1, "leaks"), (40, 21.7, "leaks")],
)
def test_the_leak_is_the_share_of_the_unprotected_advantage(error, leak, level):
    record = verdict(HOLDS + rates("mine", "restorer", eer=error)).record()
    assert (record["verdict"], record["leak"], record["utility"]) == (level, leak, 96.9)


def test_resists_is_earned_with_everything_in_place():
    found = verdict(HOLDS)
    assert (found.verdict, found.flags) == ("resists", [])
    assert "not proof" in found.headline


@pytest.mark.parametrize(
    ("rows", "said", "option"),
    [
        (PLAIN + IGNORANT + TRAINED + CONTROL, "usefulness was not measured", "--keeps"),
        (PLAIN + KEEPS_WORDS + IGNORANT + CONTROL, "no attacker trained", "--training"),
        (PLAIN + KEEPS_WORDS + IGNORANT + TRAINED, "not proved", "--training"),
        (HOLDS[:-2] + changed(CONTROL, value=30, low=29, high=31), "not proved", ".steps"),
        (HOLDS[:-2] + changed(CONTROL, trained=False), "not proved", "--training"),
        (changed(HOLDS, subjects=19), "too few subjects", "speech.evaluation"),
        (rates("none", "plain", wer=3, eer=9) + HOLDS[2:], "weak even on", "--verifier"),
        (rates("none", "plain", spread=6, wer=3, eer=46) + HOLDS[2:], "not be measured", "DATA"),
        (rates("none", "plain", wer=3, eer=97) + HOLDS[2:], "not be measured", "labels"),
        (rates("none", "plain", wer=130, eer=4) + HOLDS[2:], "usefulness", "DATA"),
        (HOLDS + rates("mine", "restorer", spread=5, eer=44), "too uncertain", "more speakers"),
        (HOLDS + rates("mine", "restorer", eer=70), "worse than chance", "labels"),
        (HOLDS + rates("mine", "restorer", exact=3), "came back exactly", "scheme"),
        (HOLDS + changed(IGNORANT, flag="spared"), "were left out", "speech.attacks"),
        (HOLDS + ACCEPTED, "reconstructions were accepted", "--set"),
        (HOLDS + changed(TRAINED, flag="improving"), "still improving", "semi_informed.steps"),
        (HOLDS + changed(TRAINED, flag="untrained;synthetic"), "synthetic", "--training"),
        (
            HOLDS + changed(TRAINED, flag="small-budget", remedy="x.steps"),
            "budget",
            "Raise x.steps.",
        ),
        (HOLDS + changed(TRAINED, flag="synthetic", remedy="x.steps"), "synthetic", "--training"),
    ],
)
def test_undecided_says_what_is_missing_and_what_supplies_it(rows, said, option):
    found = verdict(rows)
    assert found.verdict == "undecided"
    assert said in found.headline and option in found.headline


def test_silence_is_unusable_and_a_leak_is_worse_than_that():
    silent = PLAIN + rates("mine", "authorised", wer=100) + IGNORANT
    assert verdict(silent).verdict == "unusable"
    assert verdict(silent + rates("mine", "ignorant", eer=20)).verdict == "leaks"
    assert ORDER == ("broken", "leaks", "unusable", "undecided", "resists")


def test_a_leak_stands_whoever_shows_it_and_whatever_is_flagged():
    found = verdict(PLAIN + rates("mine", "ignorant", flag="synthetic", subjects=8, eer=4))
    assert found.verdict == "broken"
    assert found.headline.startswith("An attacker who only runs stock models can make out who is")


@pytest.mark.parametrize("back", [{"exact": 50}, {"snr": 20}])
def test_a_recording_that_comes_back_needs_no_interval_and_no_control(back):
    found = verdict(rates("mine", "simple-inverses", spread=None, subjects=1, **back))
    assert (found.verdict, found.leak) == ("broken", 100)
    assert "the recording itself, and with it who is speaking" in found.headline


def test_a_recording_that_comes_back_exactly_is_worse_news_than_a_close_one():
    exact = changed(rates("mine", "key-recovery", exact=100), threat="ciphertext-only")
    found = verdict(rates("mine", "semi-informed", snr=25) + exact)
    assert found.attacks[0].row["attack"] == "key-recovery"


@pytest.mark.parametrize(("spread", "count"), [(0, 2), (0, 3), (None, 40)])
def test_a_degenerate_interval_decides_nothing(spread, count):
    few = {"spread": spread, "subjects": count, "eer": 0}
    rows = rates("none", "plain", **few) + rates("mine", "semi-informed", **few)
    assert verdict(rows).verdict == "undecided"


def test_many_subjects_who_all_agree_are_evidence():
    perfect = {"spread": 0, "eer": 0}
    rows = rates("none", "plain", **perfect) + rates("mine", "ignorant", **perfect)
    assert verdict(rows).verdict == "broken"


@pytest.mark.parametrize(
    ("extra", "level"),
    [
        (rates("mine", "ignorant", key_scope="system", eer=20), "leaks"),
        (rates("mine", "pooled", held=3, eer=5), "broken"),
        (rates("mine", "restorer", model="other", eer=20), "leaks"),
        (changed(PLAIN + rates("mine", "ignorant", eer=20), dataset="dev"), "leaks"),
        (rates("mine", "wrong-key", eer=4), "resists"),
        (rates("mine", "authorised", eer=4), "resists"),
        (rates("mine", "semi-informed", role="bound", setting="x=0", eer=4), "resists"),
        (rates("mine", "ignorant", wer=3, gender_accuracy=99), "resists"),
    ],
)
def test_the_worst_case_counts_every_attack_on_a_secret_and_nothing_else(extra, level):
    assert verdict(HOLDS + extra).verdict == level


def test_a_second_listener_falls_back_on_the_first_ones_control():
    assert verdict(HOLDS + rates("mine", "ignorant", wer_listener=40), ["words"]).verdict == "leaks"


@pytest.mark.parametrize(("plain", "level"), [(95, "broken"), (52, "undecided")])
def test_a_probe_at_chance_on_plain_data_gives_no_row(plain, level):
    rows = rates("none", "plain", spread=4, accent_accuracy=plain)
    rows += rates("mine", "adapted", spread=4, accent_accuracy=93)
    assert verdict(HOLDS + rows, ["accent"]).verdict == level


@pytest.mark.parametrize(("on_control", "level"), [(5, "resists"), (99, "undecided")])
def test_a_stream_cipher_resists_if_the_attackers_that_learnt_nothing_work_elsewhere(
    on_control, level
):
    rows = PLAIN + rates("mine", "authorised", wer=3) + rates("mine", "ignorant", wer=98)
    rows += rates("mine", "restorer", flag="untrained", wer=104)
    rows += rates("mine", "semi-informed", flag="collapsed", spread=0, wer=100)
    assert verdict(rows, ["words"], []).verdict == "undecided"
    assert at_stake(pd.DataFrame(rows), {"mine": {"hides": ["words"], "keeps": []}})
    rows += CONTROL + rates("weak", "restorer", role="positive-control", wer=on_control)
    assert verdict(rows, ["words"], []).verdict == level


def test_a_scheme_that_hides_the_words_without_restore_has_shown_no_utility():
    rows = PLAIN + IGNORANT + TRAINED
    assert not at_stake(pd.DataFrame(rows), {"mine": {"hides": ["words"], "keeps": []}})
    assert "restore" in verdict(rows + CONTROL, ["words"], []).headline


@pytest.mark.parametrize(("trained", "flagged"), [(31, False), (45, True)])
def test_losing_to_a_weaker_attacker_is_flagged_only_beyond_the_intervals(trained, flagged):
    rows = rates("mine", "ignorant", eer=30) + rates("mine", "semi-informed", eer=trained)
    assert ("weaker" in subjects(verdict(PLAIN + rows))) == flagged


def test_every_setting_has_a_verdict_and_a_place_in_the_headline():
    rows = PLAIN + CONTROL
    for size, error in {1: 4, 2: 5, 3: 20, 4: 30, 5: 49}.items():
        rows += changed(KEEPS_WORDS + rates("mine", "restorer", eer=error), setting=f"size={size}")
    found = verdict(rows)
    assert [own.verdict for own in found.settings] == ["broken"] * 2 + ["leaks"] * 2 + ["resists"]
    assert found.verdict == "broken"
    for said in ("protect at size=1 and 2.", "Leaks at size=3 and 4.", "43% to 65%", "at size=5."):
        assert said in found.headline


@pytest.mark.parametrize(("error", "limit"), [(9, "90%"), (40, "20%"), (25, None)])
def test_the_headline_says_when_an_interval_straddles_a_limit(error, limit):
    headline = verdict(HOLDS + rates("mine", "restorer", eer=error)).headline
    assert f"either side of {limit}" in headline if limit else "either side" not in headline


def test_templates_are_judged_by_the_same_rule_and_pay_with_the_key_shared():
    def templates(scheme, attack, **columns):
        return rates(scheme, attack, kind="templates", secret="verification", **columns)

    rows = templates("none", "plain", eer=2, accepted=96)
    rows += templates("mine", "authorised", key_scope="subject", eer=0)
    rows += templates("mine", "authorised", key_scope="system", eer=14)
    rows += rates("mine", "ridge", kind="templates", threat="stolen-key", accepted=58)
    found = verdict(rows, ["subject"], ["verification"])
    assert (found.verdict, found.leak, found.utility) == ("leaks", 60, 75)
    assert "stolen the key" in found.headline


def no_leak(count, rng, looks=14, per_subject=2):
    """Correlated attacks whose scores say nothing of who is who, scored as a study scores them."""
    model, probe = np.divmod(np.arange(count * count * per_subject), count * per_subject)
    target = model == probe // per_subject
    common = rng.normal(size=(count * (1 + per_subject), 8))
    for look in range(looks):
        vectors = common + 1.5 * rng.normal(size=common.shape)
        scores = np.sum(vectors[model] * vectors[count + probe], axis=1)
        low, high = eer_interval(scores, target, model, probe // per_subject, rng, 100)
        (row,) = rates("mine", f"attack-{look}", subjects=count, eer=100 * eer(scores, target))
        yield row | {"low": 100 * low, "high": 100 * high}


@pytest.mark.parametrize("count", [20, 40])
def test_the_strongest_of_many_attacks_on_nothing_raises_no_false_alarm(count):
    tables = [PLAIN + list(no_leak(count, np.random.default_rng(seed))) for seed in range(20)]
    assert sum(verdict(rows).verdict in ("broken", "leaks") for rows in tables) <= 1


def test_intervals_are_widened_for_the_number_of_looks():
    lucky = rates("mine", "restorer", spread=9, eer=38)
    others = [row for n in range(20) for row in rates("mine", f"attack-{n}", spread=9, eer=50)]
    assert verdict(PLAIN + lucky).verdict == "leaks"
    assert verdict(PLAIN + lucky + others).verdict == "undecided"


def test_the_order_of_verdicts_is_light_to_import():
    code = "import sys, leakbench.metrics.verdict; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
