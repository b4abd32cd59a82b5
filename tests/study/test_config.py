import re
import shutil
from contextlib import chdir

import pytest
import soundfile
import tiny

from leakbench.errors import InputError
from leakbench.project import NAMED, PROJECT
from leakbench.study.config import Config, load_config
from leakbench.study.plan import plan_study
from leakbench.study.settings import Settings


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.yaml").write_text(text, encoding)
    return load_config(tmp_path / "mine.yaml")


@pytest.mark.parametrize("name", NAMED)
def test_each_named_study_has_a_graph_without_any_data(name, tmp_path, monkeypatch):
    monkeypatch.delenv("LEAKBENCH_DATA", raising=False)
    with chdir(tmp_path):
        rules = {job.rule for job in plan_study(load_config(name)).jobs.values()}
    assert rules >= {
        "keygen",
        "encrypt",
        "recognise",
        "train_attacker",
        "protect_templates",
        "report",
    }


def test_a_file_overrides_the_study_that_it_extends(tmp_path):
    config = load(
        tmp_path,
        "extends: mini\nspeech: {n_keys: [2], semi_informed: {steps: 7}, evaluation: audio}",
    )
    assert (config.name, config.description) == ("mine", "")
    assert (config.speech.n_keys, config.speech.semi_informed.steps) == ([2], 7)
    assert config.speech.semi_informed.seeds == 3
    assert config.speech.evaluation.path == str(tmp_path / "audio")


def test_a_users_corpus_never_inherits_the_right_to_be_redistributed(tmp_path):
    config = load(tmp_path, "speech: {evaluation: {path: audio}, recogniser: {model: other/name}}")
    assert (
        not config.speech.evaluation.redistributable and config.speech.recogniser.revision is None
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_the_same(tmp_path, encoding):
    config = load(tmp_path, "seed: 3\r\nspeech:\r\n  semi_informed: {rate: 1e-4}\r\n", encoding)
    assert (config.seed, config.speech.semi_informed.rate) == (3, 1e-4)


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        (
            "speech: {n_key: [1], shards: 0}",
            ["speech.n_key: unknown key", "`n_keys`", "speech.shards"],
        ),
        ("seed: 1\nseed: 2", ["set twice", "line 2"]),
        ("speech:\n\tshards: 2", ["not valid YAML"]),
        ("- 1", ["key: value"]),
        ("extends: mine.yaml", ["extends itself"]),
        ("extends: maxi", ["no such configuration"]),
        ("speech: null\ntemplates: null", ["switched off"]),
        ("speech: {shared_key: [typo]}", ["typo"]),
    ],
)
def test_faults_are_named(tmp_path, text, causes):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, text)
    assert all(cause in str(refusal.value) for cause in causes)


def test_check_lists_every_fault_before_any_job(tmp_path, run_cli):
    shutil.copytree(tiny.DEMO_CORPUS / "test", tmp_path / "corpus")
    missing, empty, short = sorted((tmp_path / "corpus").rglob("*.flac"))[:3]
    missing.unlink()
    empty.write_bytes(b"")
    soundfile.write(short, [0.1] * 399, 16_000)
    (tmp_path / "attack.py").write_text("def other(x): ...")
    speech = {"evaluation": "corpus", "training": "nowhere", "attacks": {"mine": "attack.py:undo"}}
    result = run_cli(
        "check", tiny.write_config(tmp_path / "c.yaml", speech=speech), "--directory", tmp_path
    )
    assert result.code == 1 and not (tmp_path / "data").exists()
    assert all(
        name in result.err for name in (missing.name, empty.name, short.name, "nowhere", "'undo'")
    )


def test_training_on_the_evaluation_speakers_is_refused(tmp_path, run_cli):
    config = tiny.write_config(
        tmp_path / "c.yaml", speech={"training": str(tiny.DEMO_CORPUS / "test")}
    )
    assert "speakers must differ" in run_cli("check", config, "--directory", tmp_path).err


def test_the_reference_explains_every_speech_key():
    words, models = set(re.findall(r"\w+", (PROJECT / "config/README.md").read_text())), [Settings]
    for model in models:
        models += model.__subclasses__()
    keys = {
        key for m in models if m is Config or ".speech." in m.__module__ for key in m.model_fields
    }
    assert len(keys) > 50 and keys <= words
