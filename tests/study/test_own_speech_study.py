"""A user's schemes, verifiers, metrics and corpora in the one study."""

import json

import numpy as np
import pandas as pd
import pytest
import tiny
from tiny_onnx import save_onnx
from tiny_speechbrain import save_speaker_checkpoint

from leakbench.corpora.sources import read_corpus
from leakbench.errors import InputError
from leakbench.study.config import load_config
from leakbench.study.plan import plan_study
from leakbench.study.speech.listing import read_listing
from leakbench.study.speech.outputs import load_rows

TEST, TRAIN = (read_corpus(tiny.DEMO_CORPUS / part).utterances for part in ("test", "train"))
KEYED_SCHEME = '''
class Hum:
    """Adds a secret hum."""

    def __init__(self, level=1.0):
        self.level = level

    def keygen(self, rng):
        return rng.normal(size=64)

    def protect(self, waveform, rng, key):
        return waveform + self.level * key[[i % 64 for i in range(len(waveform))]]

    def restore(self, protected, key):
        return protected - self.level * key[[i % 64 for i in range(len(protected))]]
'''
VERIFIER = """
import numpy as np

class Bands:
    def embed(self, waveform):
        power = np.abs(np.fft.rfft(waveform[: len(waveform) // 64 * 64].reshape(-1, 64))) ** 2
        return np.log(power.mean(0) + 1e-9)
"""
METRIC = """
from leakbench import Metric

def gap(evidence):
    if (trials := evidence.trials) is not None:
        return trials.score[trials.target].mean() - trials.score[~trials.target].mean()

GAP = Metric("gap", "Mean score gap", 0, False, gap)
"""
PLUG_INS = """
class Reversed:
    def __init__(self, gain):
        self.gain = gain

    def protect(self, waveform, rng):
        return self.gain * waveform[::-1]

class Broken:
    def protect(self, waveform, rng):
        return waveform * float("nan")

class Flipper:
    def recover(self, signal):
        return signal[::-1]

def turn_back(intercepted):
    assert set(vars(intercepted)) == {"signal", "block_size", "stride"}
    return intercepted.signal[::-1]
"""


def own(checkpoint, **changes):
    return tiny.speech_settings(checkpoint, **{"n_keys": None, "semi_informed": None} | changes)


@pytest.fixture(scope="module")
def hum(run_study, checkpoint, tmp_path_factory):
    """Each of the three plug-ins is one file."""
    folder = tmp_path_factory.mktemp("hum")
    for name, code in (("hum", KEYED_SCHEME), ("bands", VERIFIER), ("gap", METRIC)):
        (folder / f"own_{name}.py").write_text(code)
    scheme = {"scheme": "own_hum.py:Hum", "sweep": {"level": [0.5, 2]}}
    scheme["key_scope"] = ["sample", "subject", "system"]
    speech = own(checkpoint, schemes={"hum": scheme}, verifiers={"bands": "own_bands.py:Bands"})
    del speech["attacks"]["restore-own-key"]
    speech["verifier"]["enrolment_count"] = 2
    speech |= {"evaluation": tiny.write_manifest(folder / "all.csv", TEST + TRAIN)}
    return run_study(folder, report=True, speech=speech, metrics="own_gap.py:GAP")


def test_a_keyed_scheme_is_swept_and_restored_with_its_key_only(hum):
    assert set(hum.results.scheme) == {"none", "hum"}
    assert [own.setting for own in hum.verdicts["hum"].settings] == ["level=0.5", "level=2"]
    assert set(hum.rows(attack="authorised", metric="exact").value) == {100}
    assert set(hum.rows(attack="restore-own-key", metric="exact").value) == {0}
    assert "Adds a secret hum." in hum.page


def test_a_key_for_each_subject_links_its_samples_and_other_scopes_do_not(hum):
    rows = hum.rows(attack="protected-enrolment", model="bands", metric="eer", level=2)
    rates = rows.set_index("key_scope").value
    assert rates["subject"] < 1 and rates["sample"] > 30


def test_a_users_verifier_gets_an_adapted_back_end_and_joins_the_fusion(hum):
    assert hum.value(attack="plain", model="bands", metric="eer") < 40
    assert set(hum.rows(attack="adapted").model) == {"statistics", "bands"}
    assert {"fusion", "pooled"} <= hum.attacks("hum")


def test_a_users_metric_is_measured_and_labelled(hum):
    assert hum.value(attack="plain", model="bands", metric="gap") > 0.1
    assert "Mean score gap" in hum.page


def test_the_file_of_scores_gives_the_reported_rate_and_no_name(hum):
    from leakbench import eer

    [file] = hum.jobs("score_speech")["plain"].glob("scores-*")
    scores = pd.read_csv(file)
    assert list(scores) == ["target", "plain statistics", "plain bands"]
    reported = hum.value(attack="plain", model="bands", metric="eer")
    assert 100 * eer(scores["plain bands"], scores.target) == pytest.approx(reported, abs=0.01)


def test_voiceprivacys_rate_is_the_mean_of_the_two_genders(hum):
    female, male, mean = (
        hum.value(attack="plain", model="bands", metric=f"eer_{name}")
        for name in ("female", "male", "gender_mean")
    )
    assert mean == pytest.approx((female + male) / 2, abs=1e-3)


def test_cross_fitted_attackers_never_meet_a_speaker_that_they_trained_on(
    run_study, checkpoint, tmp_path
):
    folder = tiny.copy_audio(TEST, tmp_path / "entry", change=lambda x: x[::2])
    speech = tiny.speech_settings(
        checkpoint, n_keys=None, schemes={"e": {"evaluation_folder": folder}}
    )
    study = run_study(tmp_path, speech=speech | {"evaluation": str(tiny.DEMO_CORPUS / "test")})
    speakers, met = {u.id: u.speaker for u in TEST}, []
    for half in (0, 1):
        learnt = {u.speaker for u in read_listing(study.jobs("corpus")[f"evaluation-half-{half}"])}
        rows = load_rows(study.jobs("recognise")[f"e-semi-informed-half{half}"])
        assert len(learnt) == 3 and not learnt & {speakers[row["id"]] for row in rows}
        met += [row["id"] for row in rows]
    assert sorted(met) == sorted(speakers)
    trials = json.loads((study.jobs("labels")["evaluation-trials"] / "trials.json").read_text())
    pairs = zip(trials["table"]["model"], trials["table"]["utterance"], strict=True)
    assert all((model in learnt) == (speakers[name] in learnt) for model, name in pairs)


def test_a_users_own_study_has_the_default_attackers_and_nothing_of_the_demo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    listed = tiny.write_manifest(tmp_path / "all.csv", TEST)
    (tmp_path / "own.yaml").write_text(
        f"speech: {{evaluation: {listed}, schemes: {{pitch: {{}}}}}}"
    )
    config = load_config("own.yaml")
    study = plan_study(config)
    assert not config.speech.training and not config.templates
    assert list(study.report.params["study"]["schemes"]) == ["pitch"]
    trained = [job for job in study.jobs.values() if job.rule == "train_attacker" and not job.when]
    attacks = ("simple-inverses", "restorer", "semi-informed")
    assert {job.name for job in trained} == {f"pitch-{a}-half{h}" for a in attacks for h in (0, 1)}
    assert {
        job.params["recipe"]["matching_steps"] for job in trained if "recipe" in job.params
    } == {120}


@pytest.mark.parametrize("named", ["demo", "mini"])
def test_a_scheme_added_to_a_named_study_meets_the_generic_attacks(named, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tiny.write_config("own.yaml", extends=named, speech={"schemes": {"pitch": {}}})
    names = {job.name for job in plan_study(load_config(path)).jobs.values()}
    assert {"pitch-restorer", "pitch-simple-inverses"} <= names
    assert not any("orthogonal" in name and "restorer" in name for name in names)


def test_a_scheme_that_was_spared_an_attacker_is_flagged(hum):
    assert all("spared" in flag for flag in hum.rows(role="attack").flag)
    assert not any("spared" in flag for flag in hum.rows(role="authorised").flag)


def test_any_label_can_be_hidden_or_kept(run_study, checkpoint, tmp_path):
    def tone(samples):
        return 0.5 * samples + 0.3 * np.sin(np.arange(len(samples)))

    moods = ["calm", "shrill"] * (len(TEST) // 2)
    tiny.copy_audio(TEST[::2], tmp_path / "audio")
    tiny.copy_audio(TEST[1::2], tmp_path / "audio", change=tone)
    paths = [tmp_path / f"audio/{u.path.stem}.wav" for u in TEST]
    listed = tiny.write_manifest(tmp_path / "all.csv", TEST, mood=moods)
    pd.read_csv(listed).assign(path=paths).to_csv(listed, index=False)
    without = tiny.copy_audio(TEST, tmp_path / "toneless")
    schemes = {"copy": {"scheme": "speed", "options": {"low": 1, "high": 1}, "hides": "mood"}}
    schemes["toneless"] = {"evaluation_folder": without, "hides": "speaker", "keeps": "mood"}
    (tmp_path / "mood_bands.py").write_text(VERIFIER)
    speech = own(checkpoint, evaluation=listed, schemes=schemes)
    study = run_study(tmp_path, speech=speech | {"verifiers": {"bands": "mood_bands.py:Bands"}})
    accuracy = {"metric": "mood_accuracy", "secret": "mood", "chance": 50}
    assert study.value(scheme="copy", attack="adapted", model="bands", **accuracy) > 90
    assert study.rows(scheme="toneless", role="authorised", **accuracy).value.max() < 70

    speech["schemes"] = {"speed": {"hides": "accent"}}
    with pytest.raises(InputError, match=r"'accent'.*Choose from gender, mood, speaker, words"):
        run_study(tmp_path, speech=speech)


def test_pretrained_verifiers_are_stored_with_the_study_and_adapted(
    run_study, checkpoint, tmp_path
):
    save_onnx(tmp_path / "we.onnx")
    (tmp_path / "ecapa").mkdir()
    save_speaker_checkpoint(tmp_path / "ecapa")
    verifiers = {"we": "we.onnx", "ecapa": {"model": "ecapa", "trusted": True}}
    speech = own(checkpoint, n_keys=[], schemes={"time-reversal": {}}, verifiers=verifiers)
    study = run_study(tmp_path, speech=speech | {"evaluation": str(tiny.DEMO_CORPUS / "test")})
    for attack in ("plain", "adapted"):
        costs = study.rows(attack=attack, metric="cllr").set_index("model").value
        assert set(costs.index) == {"statistics", "we", "ecapa"} and costs.nunique() == 3


def test_several_evaluation_sets_share_their_attackers(run_study, checkpoint, tmp_path):
    sets = [
        {"name": name, "path": tiny.write_manifest(tmp_path / f"{name}.csv", part)}
        for name, part in (("dev", TEST[:12]), ("test", TEST[12:]))
    ]
    speech = tiny.speech_settings(checkpoint, n_keys=None, schemes={"speed": {}}, evaluation=sets)
    speech["training"] = str(tiny.DEMO_CORPUS / "train")
    study = run_study(tmp_path, speech=speech, positive_control=False)
    assert sorted(study.rows(attack="semi-informed", metric="wer").dataset) == ["dev", "test"]
    assert (
        len({job.digest for job in study.study.jobs.values() if job.rule == "train_attacker"}) == 1
    )


def test_a_users_scheme_attack_and_folders_go_through_the_same_study(
    run_study, checkpoint, tmp_path
):
    (tmp_path / "my_plug_ins.py").write_text(PLUG_INS)
    folders = {
        f"{role}_folder": tiny.copy_audio(part, tmp_path / role, change=lambda x: x[::2])
        for role, part in (("evaluation", TEST), ("training", TRAIN))
    }
    schemes = {
        "reversed": {"scheme": "my_plug_ins.py:Reversed", "options": {"gain": 2}},
        "entry": folders,
        "untrained": {"evaluation_folder": folders["evaluation_folder"]},
    }
    speech = tiny.speech_settings(checkpoint, n_keys=[], schemes=schemes)
    speech["attacks"]["turn-back"] = {"function": "my_plug_ins.py:turn_back", "schemes": "reversed"}
    speech["attacks"]["flip"] = {"function": "my_plug_ins.py:Flipper", "schemes": "reversed"}
    study = run_study(tmp_path, speech=speech)
    assert study.attacks("untrained") == {"ignorant", "protected-enrolment"}
    assert study.attacks("entry") == study.attacks("untrained") | {
        "adapted",
        "semi-informed",
        "fusion",
        "pooled",
    }
    assert study.attacks("reversed") == study.attacks("entry") | {"turn-back", "flip"}
    assert study.value(attack="turn-back", metric="eer") == study.value(
        attack="plain", metric="eer"
    )
    assert study.verdicts["reversed"].verdict == "broken"


def test_a_broken_scheme_stops_the_study(run_study, checkpoint, tmp_path):
    (tmp_path / "broken_plug_ins.py").write_text(PLUG_INS)
    speech = own(checkpoint, schemes={"x": "broken_plug_ins.py:Broken"}, verifier=None, n_keys=[])
    with pytest.raises(InputError, match="no usable waveform"):
        run_study(tmp_path, speech=speech)


@pytest.mark.parametrize("shown", [None, True])
def test_a_bare_folder_gets_the_measures_that_make_sense_and_stays_private(
    run_study, checkpoint, tmp_path, shown
):
    folder = tiny.copy_audio(TEST[:3], tmp_path / "audio")
    speech = own(checkpoint, evaluation=folder, n_keys=[3], show_recordings=shown)
    del speech["attacks"]["key-recovery"]
    study = run_study(tmp_path, report=True, speech=speech)
    assert set(study.results.metric) == {"wer", "exact", "claimed", "snr", "key_error"}
    assert all("no-transcripts" in flag for flag in study.rows(metric="wer").flag)
    assert ("<audio" in study.page) == bool(shown)
    assert not list(tmp_path.glob("data/study/*/evaluation*"))
