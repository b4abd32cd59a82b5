"""Every speech job, on a random model and the demo voices."""

import shutil

import pandas as pd
import pytest
import soundfile
import tiny
from tiny_speechbrain import save_speechbrain_checkpoint

from leakbench.corpora.sources import read_corpus
from leakbench.errors import InputError
from leakbench.speech.service import Service

TEST, TRAIN = (read_corpus(tiny.DEMO_CORPUS / part).utterances for part in ("test", "train"))
LISTENING = {"correct-key", "wrong-key", "ignorant", "ignorant-lowpass", "semi-informed"}
COMPUTING = {"key-recovery", "known-plaintext", "server"}


@pytest.fixture(scope="module")
def whole(run_study, checkpoint, tmp_path_factory):
    speech = tiny.speech_settings(checkpoint, attacks={}, equivalence_utterances=2, shards=2)
    speech["sweep"] = {
        "utterances": 2,
        "n_keys": [64],
        "seconds": [1],
        "noise_snr_db": [30],
        "plain_noise_snr_db": [],
    }
    speech["verifier"] |= {"compare": True, "xvector": speech["verifier"]["xvector"] | {"steps": 3}}
    speech["semi_informed"] |= {
        "start_steps": 2,
        "ctc_steps": 2,
        "seeds": 2,
        "never_repeating": True,
    }
    return run_study(tmp_path_factory.mktemp("whole"), speech=speech)


def test_every_condition_has_a_wer_and_an_eer_with_intervals(whole):
    further = {"semi-informed-seed-1", "semi-informed-never-repeating"}
    shared = {f"{name}-shared-key" for name in ("ignorant", "semi-informed", "key-recovery")}
    assert whole.conditions("wer") == LISTENING | COMPUTING | further
    assert whole.conditions("eer") == whole.conditions("wer") | shared
    assert whole.conditions("eer", "none") == {"plain", "plain-xvector"}
    rates = whole.speech.query("metric in ('wer', 'eer')")
    assert (rates.low <= rates.high).all()
    assert not whole.speech.duplicated(["scheme", "condition", "n_keys", "metric"]).any()


def test_the_correct_key_and_the_server_match_plain_speech_and_the_wrong_key_does_not(whole):
    for condition in ("correct-key", "server"):
        assert whole.values(condition, "cllr") == whole.values("plain", "cllr")
    assert whole.values("wrong-key", "cllr") != whole.values("plain", "cllr")
    assert whole.values("correct-key", "logit_gap")[0] < 1e-3
    assert whole.values("server", "key_error")[0] < 1e-4
    assert whole.values("key-recovery", "exact")[0] > 90


def test_the_sweep_reports_success_beside_both_error_rates(whole):
    sweep = pd.read_csv(whole.folder / "sweep.csv").set_index(["axis", "metric"]).value
    assert sweep["n_keys", "success"] == 100
    assert sweep["n_keys", "attacker_wer"] > 0 and sweep["noise_snr_db", "exact"] == 0


@pytest.mark.parametrize("name", ["plain-statistics", "other-xvector"])
def test_a_trained_verifier_stands_alone(whole, name):
    [folder] = whole.root.glob(f"data/private/study/train_verifier/{name}-*/verifier")
    service = Service(folder)
    assert (
        service.verify(TEST[0].path, TEST[-1].path)
        < 0.99
        < service.verify(TEST[0].path, TEST[0].path)
    )


def copy_audio(utterances, folder, name, change=lambda samples: samples):
    for utterance in utterances:
        file = folder / name(utterance)
        file.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(file, change(utterance.read()), 16_000)
    return str(folder)


PLUG_INS = """
class Reversed:
    def __init__(self, gain):
        self.gain = gain

    def protect(self, waveform, rng):
        return self.gain * waveform[::-1]

class Broken:
    def protect(self, waveform, rng):
        return waveform * float("nan")

def turn_back(intercepted):
    assert set(vars(intercepted)) == {"signal", "block_size", "stride"}
    return intercepted.signal[::-1]
"""


def test_a_users_scheme_attack_and_folders_go_through_the_same_study(
    run_study, checkpoint, tmp_path
):
    (tmp_path / "my_plug_ins.py").write_text(PLUG_INS)
    folders = {
        f"{role}_folder": copy_audio(
            part, tmp_path / role, lambda u: f"{u.path.stem}.wav", lambda x: x[::2]
        )
        for role, part in (("evaluation", TEST), ("training", TRAIN))
    }
    schemes = {
        "reversed": {"scheme": "my_plug_ins.py:Reversed", "options": {"gain": 2}},
        "entry": folders,
        "untrained": {"evaluation_folder": folders["evaluation_folder"]},
    }
    speech = tiny.speech_settings(checkpoint, n_keys=[], schemes=schemes)
    speech["attacks"]["turn-back"] = {
        "function": "my_plug_ins.py:turn_back",
        "schemes": ["reversed"],
    }
    report = run_study(tmp_path, speech=speech)
    assert report.conditions("eer", "reversed") == {"ignorant", "semi-informed", "turn-back"}
    assert report.conditions("eer", "entry") == {"ignorant", "semi-informed"}
    assert report.conditions("eer", "untrained") == {"ignorant"}
    assert report.values("turn-back", "eer") == report.values("plain", "eer")
    assert report.page.count("No privacy verdict: no attacker was trained") == 1


def test_a_broken_scheme_stops_the_study(run_study, checkpoint, tmp_path):
    (tmp_path / "broken_plug_ins.py").write_text(PLUG_INS)
    speech = tiny.speech_settings(
        checkpoint, n_keys=[], schemes={"x": "broken_plug_ins.py:Broken"}, verifier=None
    )
    with pytest.raises(InputError, match="no usable waveform"):
        run_study(tmp_path, speech=speech)


@pytest.mark.parametrize("shown", [None, True])
def test_a_bare_folder_gets_the_measures_that_make_sense_and_stays_private(
    run_study, checkpoint, tmp_path, shown
):
    folder = copy_audio(TEST[:3], tmp_path / "audio", lambda u: f"{u.path.stem}.wav")
    speech = tiny.speech_settings(
        checkpoint, evaluation=folder, attacks={}, semi_informed=None, show_recordings=shown
    )
    report = run_study(tmp_path, speech=speech)
    assert set(report.speech.metric) == {"exact", "claimed", "snr", "key_error"}
    assert ("<audio" in report.page) == bool(shown)
    assert not list(tmp_path.glob("data/study/*/evaluation*"))


def test_whisper_is_a_second_listener(run_study, checkpoint, tmp_path):
    rows = [{"path": u.path, "text": u.text} for u in TEST[:2]]
    pd.DataFrame(rows).to_csv(tmp_path / "list.csv", index=False)
    speech = tiny.speech_settings(
        checkpoint, evaluation="list.csv", listener="openai/whisper-tiny", semi_informed=None
    )
    report = run_study(tmp_path, speech=speech | {"n_keys": [9]})
    assert (
        report.values("plain", "wer_listener")[0]
        < 50
        < 80
        < report.values("ignorant", "wer_listener")[0]
    )


def test_a_pretrained_xvector_can_be_the_verifier(run_study, checkpoint, tmp_path):
    front_end = tiny.save_checkpoint(tmp_path / "xvector", tiny.random_model("WavLM", "ForXVector"))
    verifier = {"backend": "pretrained", "front_end": str(front_end)}
    report = run_study(
        tmp_path, speech=tiny.speech_settings(checkpoint, verifier=verifier, shared_key=[])
    )
    assert report.conditions("eer") == report.conditions("wer") == LISTENING - {"ignorant-lowpass"}


def miniature_trees(root):
    speakers = sorted({u.speaker for u in TEST + TRAIN})
    number = {u.id: (speakers.index(u.speaker) + 1, index) for index, u in enumerate(TEST + TRAIN)}
    for subset, part in (
        ("test-clean", TEST[:4]),
        ("train-clean-100", TRAIN[:10]),
        ("train-clean-360", TRAIN[10:15]),
    ):
        for u in part:
            speaker, index = number[u.id]
            chapter = root / f"LibriSpeech/{subset}/{speaker}/7"
            chapter.mkdir(parents=True, exist_ok=True)
            shutil.copy(u.path, chapter / f"{speaker}-7-{index:04}.flac")
            with (chapter / f"{speaker}-7.trans.txt").open("a") as file:
                print(f"{speaker}-7-{index:04} {u.text.upper()}", file=file)

    def name(u):
        return "id1{:04}/video/{:05}.wav".format(*number[u.id])

    copy_audio(TEST[:12] + TRAIN[:30], root / "VoxCeleb1/wav", name)
    pairs = [
        f"{int(a.speaker == b.speaker)} {name(a)} {name(b)}\n"
        for a in TEST[:12]
        for b in TEST[:12]
        if a.id < b.id
    ]
    (root / "VoxCeleb1/veri_test2.txt").write_text("".join(pairs))


def test_the_paper_configuration_runs_on_miniature_models_and_corpora(
    run_study, tmp_path, monkeypatch
):
    miniature_trees(tmp_path / "corpora")
    monkeypatch.setenv("LEAKBENCH_DATA", str(tmp_path / "corpora"))
    (tmp_path / "asr").mkdir()
    xvector = {"layer": 2, "channels": [8] * 5, "size": 8, "steps": 2, "batch": 4}
    speech = {
        "recogniser": {
            "model": str(save_speechbrain_checkpoint(tmp_path / "asr")),
            "trusted": True,
        },
        "verifier": {
            "front_end": str(
                tiny.save_checkpoint(tmp_path / "base", tiny.random_model(task="Model"))
            ),
            "xvector": xvector,
        },
        "semi_informed": {"steps": 2, "batch": 2, "seeds": 1, "never_repeating": False},
        "validation": {"checks": 1},
        "n_keys": [3],
        "shards": 2,
        "sweep": None,
    }
    report = run_study(tmp_path, extends="paper", speech=speech)
    assert report.conditions("wer") == LISTENING | COMPUTING <= report.conditions("eer")
    assert report.values("correct-key", "score_gap")[0] < 0.01
    tuned = {
        job.name: job.params.get("recipe")
        for job in report.study.jobs.values()
        if "semi" in job.name and job.rule != "recognise"
    }
    words, speakers = (
        tuned["words-orthogonal-semi-informed-n3"],
        tuned["speakers-orthogonal-semi-informed-n3"],
    )
    assert (
        (words["ctc_rate"], words["head_rate"])
        == (speakers["front_end_rate"], speakers["rate"])
        == (1e-4, 5e-3)
    )
