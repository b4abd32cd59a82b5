"""The speech paper's study, on a random model and the demo voices."""

import shutil

import pandas as pd
import pytest
import tiny
from tiny_speechbrain import save_speechbrain_checkpoint

from leakbench.corpora.sources import read_corpus
from leakbench.speech.service import Service

TEST, TRAIN = (read_corpus(tiny.DEMO_CORPUS / part).utterances for part in ("test", "train"))
TRANSCRIBED = {"ignorant", "ignorant-lowpass", "semi-informed", *tiny.COMPUTING}
RESCORED = {"protected-enrolment", "adapted", "fusion", "pooled"}


@pytest.fixture(scope="module")
def whole(run_study, checkpoint, tmp_path_factory):
    attacks = dict.fromkeys(tiny.GENERIC)
    speech = tiny.speech_settings(checkpoint, attacks=attacks, equivalence_utterances=2, shards=2)
    speech["sweep"] = {
        "utterances": 2,
        "n_keys": [64],
        "seconds": [1],
        "noise_snr_db": [30],
        "plain_noise_snr_db": [],
    }
    speech["verifier"] |= {"compare": True, "xvector": speech["verifier"]["xvector"] | {"steps": 3}}
    speech["semi_informed"] |= {"start_steps": 2, "ctc_steps": 2, "seeds": 2}
    speech["semi_informed"] |= {"never_repeating": True, "unaligned": True}
    return run_study(tmp_path_factory.mktemp("whole"), report=True, speech=speech)


def test_every_condition_has_a_wer_and_an_eer_with_intervals(whole):
    speech = whole.speech.query("scheme == 'orthogonal'")
    words, speakers = (set(speech.condition[speech.metric == m]) for m in ("wer", "eer"))
    further = {f"semi-informed-{name}" for name in ("seed-1", "never-repeating", "unaligned")}
    shared = {f"{name}-shared-key" for name in ("ignorant", "semi-informed", "key-recovery")}
    assert words == TRANSCRIBED | further | {"correct-key", "wrong-key"}
    assert speakers == words | shared | RESCORED
    assert set(whole.speech.query("scheme == 'none'").condition) == {
        "plain",
        "plain-xvector",
        "plain-pooled",
        "plain-xvector-pooled",
    }
    rates = whole.speech.query("metric in ('wer', 'eer')")
    assert (rates.low <= rates.high).all()
    assert not whole.speech.duplicated(["scheme", "condition", "n_keys", "metric"]).any()


def test_the_correct_key_and_the_server_match_plain_speech_and_the_wrong_key_does_not(whole):
    plain = whole.value(attack="plain", model="statistics", metric="cllr")
    assert whole.value(attack="correct-key", metric="cllr") == plain
    assert whole.value(attack="server", metric="cllr") == plain
    assert whole.value(attack="wrong-key", metric="cllr") != plain
    assert whole.value(metric="logit_gap") < 1e-3
    assert whole.value(attack="server", metric="key_error") < 1e-4
    assert whole.value(attack="key-recovery", metric="exact") > 90
    assert whole.verdicts["orthogonal"].verdict == "broken"


def test_the_sweep_reports_success_beside_both_error_rates(whole):
    sweep = pd.read_csv(whole.folder / "sweep.csv").set_index(["axis", "metric"]).value
    assert sweep["n_keys", "success"] == 100 and sweep["noise_snr_db", "exact"] == 0
    assert sweep["n_keys", "exact"] == 100
    assert sweep["noise_snr_db", "authorised_wer"] != sweep["n_keys", "authorised_wer"]


@pytest.mark.parametrize("name", ["plain-statistics", "other-xvector"])
def test_a_trained_verifier_stands_alone(whole, name):
    [folder] = whole.root.glob(f"data/private/study/train_verifier/{name}-*/verifier")
    service = Service(folder)
    assert service.verify(TEST[0].path, TEST[-1].path) < 0.99
    assert service.verify(TEST[0].path, TEST[0].path) > 0.99


def test_the_real_model_reads_aligned_ciphertext_and_learns_to_read_mcadams(run_study, tmp_path):
    speech = {"n_keys": [3], "verifier": None, "sweep": None, "equivalence_utterances": 0}
    speech["attacks"] = dict.fromkeys([*tiny.GENERIC, *tiny.COMPUTING, "ignorant-lowpass"])
    speech["schemes"] = {"mcadams": {"options": {"low": 0.5, "high": 0.5}, "hides": "words"}}
    study = run_study(tmp_path, speech=speech | {"semi_informed": {"steps": 30}})

    def listening_and_tuned(scheme):
        attacks = "ignorant", "semi-informed"
        return [study.value(scheme=scheme, attack=attack, metric="wer") for attack in attacks]

    listening, tuned = listening_and_tuned("orthogonal")
    assert listening > 85 and tuned < 8
    listening, tuned = listening_and_tuned("mcadams")
    assert tuned < listening - 20


def test_whisper_is_a_second_listener(run_study, checkpoint, tmp_path):
    listed = tiny.write_manifest(tmp_path / "list.csv", TEST[:2], ["text"])
    speech = tiny.speech_settings(checkpoint, evaluation=listed, listener="openai/whisper-tiny")
    study = run_study(tmp_path, speech=speech | {"n_keys": [9]})
    assert study.value(attack="plain", metric="wer_listener") < 50
    assert study.value(attack="ignorant", metric="wer_listener") > 80


def test_a_pretrained_xvector_can_be_the_verifier(run_study, checkpoint, tmp_path):
    front_end = tiny.save_checkpoint(tmp_path / "xvector", tiny.random_model("WavLM", "ForXVector"))
    verifier = {"backend": "pretrained", "front_end": str(front_end)}
    study = run_study(tmp_path, speech=tiny.speech_settings(checkpoint, verifier=verifier))
    assert study.attacks("orthogonal", "wer") == {"ignorant", "semi-informed"}
    assert study.attacks("orthogonal") == {"ignorant", "semi-informed", *RESCORED}
    assert set(study.rows(metric="eer").model) == {"pretrained", "fusion"}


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

    tiny.copy_audio(TEST[:12] + TRAIN[:30], root / "VoxCeleb1/wav", name)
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
    study = run_study(tmp_path, extends="paper", speech=speech)
    assert study.attacks("orthogonal", "wer") == TRANSCRIBED <= study.attacks("orthogonal")
    assert study.value(metric="score_gap") < 0.01
    tuned = {
        job.name: job.params.get("recipe")
        for job in study.study.jobs.values()
        if "recipe" in job.params
    }
    words, speakers = (
        tuned[f"{t}-orthogonal-n_keys=3-semi-informed"] for t in ("words", "speakers")
    )
    assert (words["ctc_rate"], words["head_rate"]) == (1e-4, 5e-3)
    assert (speakers["front_end_rate"], speakers["rate"]) == (1e-4, 5e-3)
