import re
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
import soundfile
import tiny

from leakbench.errors import InputError
from leakbench.project import NAMED, PROJECT
from leakbench.study.config import Config, load_config
from leakbench.study.plan import plan_study
from leakbench.study.settings import Settings

MULTIPLYING = "a0: &a0 [1]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)
)
SCALED = "class Scaled:\n    def __init__(self, gain=1): ...\n    def protect(self, x, rng): ...\n"


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.yaml").write_text(text, encoding)
    return load_config(tmp_path / "mine.yaml")


@pytest.mark.parametrize("name", [name for name in NAMED if name != "survey"])  # test_survey.py
def test_each_named_study_has_a_graph_without_any_data(name, tmp_path, monkeypatch):
    monkeypatch.delenv("LEAKBENCH_DATA", raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    pinned = {"model": "maker/model", "revision": "0" * 40}  # only the hub knows what `main` is
    speech = {"recogniser": pinned, "verifier": {"front_end": pinned}} if name == "paper" else {}
    with chdir(tmp_path):
        study = plan_study(load_config(name, {"speech": speech}))
    rules = {job.rule for job in study.jobs.values()}
    assert rules >= {
        "keygen",
        "encrypt",
        "recognise",
        "train_attacker",
        "create_templates",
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
    assert config.speech.evaluation[0].path == str(tmp_path / "audio")


def test_a_users_corpus_never_inherits_the_right_to_be_redistributed(tmp_path):
    config = load(tmp_path, "speech: {evaluation: {path: audio}, recogniser: {model: other/name}}")
    assert (
        not config.speech.evaluation[0].redistributable
        and config.speech.recogniser.revision is None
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
        ("speech: null\ntemplates: null", ["neither `speech` nor"]),
        ("name: ''", ["cannot be called"]),
        ("speech: {evaluation: {librispeech: test-claen}}", ["'test-claen'", "test-clean"]),
        ("speech: {evaluation: 5}", ["write text, or a mapping"]),
        ("speech: {semi_informed: {seeds: 100000000}}", ["seeds", "20"]),
        ("templates: {gaussian: {dimension: 1000000}}", ["dimension"]),
        ("templates: {gaussian: {scheme: x}}", ["Here go: samples"]),
        ("speech: &a {verifier: *a}", ["refers to itself"]),
        pytest.param("a: " + "[" * 5000 + "]" * 5000, ["levels deep"], id="deep"),
        pytest.param(MULTIPLYING, ["aliases"], id="multiplying"),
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


def test_options_are_read_as_people_mean_them(tmp_path):
    options = "{day: 2024-01-15, rate: 1e-4, key: '1e4', hex: 12e3456}"
    text = f"description: 2024-13-45\nspeech: {{schemes: {{mcadams: {{options: {options}}}}}}}"
    config = load(tmp_path, text)
    assert config.description == "2024-13-45"
    assert [*config.speech.schemes["mcadams"].options.values()] == [
        "2024-01-15",
        1e-4,
        "1e4",
        "12e3456",
    ]


@pytest.fixture
def check(tmp_path, run_cli, checkpoint, monkeypatch):
    """What `check` says of these settings, on the random model."""
    monkeypatch.chdir(tmp_path)

    def said(speech, **more):
        speech = speech and tiny.speech_settings(checkpoint, **speech)
        return run_cli("check", tiny.write_config("clinic.yaml", speech=speech, **more))

    return said


@pytest.mark.parametrize(
    ("speech", "more", "cause"),
    [
        ({"evaluation": "~nobody/x.csv"}, {}, "x.csv"),
        ({"evaluation": "~no-such-user/x.csv"}, {}, "x.csv"),
        ({"verifier": {"layers": [99]}}, {}, "layer 99"),
        ({"schemes": {"mcadams": {"options": {"alhpa": 1}}}}, {}, "no setting `alhpa`"),
        ({"n_keys": []}, {}, "no scheme to judge"),
        (None, {"extends": None, "templates": {"speakers": {}}}, "needs the embeddings"),
    ],
)
def test_check_refuses_what_a_job_would_fail_on_or_no_job_would_judge(check, speech, more, cause):
    result = check(speech, **more)
    assert result.code == 1 and cause in result.err


def test_check_gives_a_warning_once(check):
    assert check({"shards": 1}, paper_scale=True).err.count("GPU-hours") == 1


def test_a_misspelt_option_of_a_plug_in_is_named(check, tmp_path):
    (tmp_path / "misspelt_scheme.py").write_text(SCALED)
    scheme = {"scheme": "misspelt_scheme.py:Scaled", "options": {"gian": 2}}
    assert "Did you mean `gain`?" in check({"schemes": {"mine": scheme}}).err


@pytest.mark.parametrize(
    ("name", "refused"),
    [
        ("{speaker}-1-{n:04}", True),
        ("{speaker}_1_{n:06}_000001", True),
        ("{speaker}-1-202{n}", False),
    ],
)
def test_a_local_copy_of_minis_training_speakers_is_refused(check, name, refused):
    speaker = (PROJECT / "config/lists/mini-dev-clean.txt").read_text().split("-")[0]
    for n, file in enumerate(sorted(tiny.DEMO_CORPUS.glob("test/*.flac"))[:4]):
        Path(f"copy/{n // 2}").mkdir(parents=True, exist_ok=True)
        shutil.copy(file, f"copy/{n // 2}/{name.format(speaker=speaker, n=n)}.flac")
    result = check({"evaluation": "copy"}, extends="mini")
    assert ("speakers must differ" in result.err, result.code) == (refused, refused)


@pytest.mark.parametrize("place", ["data/clinic", "data"])
def test_a_study_never_writes_into_a_corpus(check, place):
    for n, file in enumerate(sorted(tiny.DEMO_CORPUS.glob("test/*.flac"))[:4]):
        Path(place, f"patient{n // 2}").mkdir(parents=True, exist_ok=True)
        shutil.copy(file, Path(place, f"patient{n // 2}"))
    result = check({"evaluation": place})
    if place == "data":
        assert "--directory" in result.err
    else:
        Path("other").mkdir()
        Path("other/clinic.yaml").write_text("extends: demo")
        for file in ("clinic.yaml", "other/clinic.yaml"):
            assert all(f.startswith("data/private/") for f in plan_study(load_config(file)).jobs)


@pytest.mark.parametrize("named", ["data/table.csv", "data", ["./data/"]])
def test_a_file_that_an_option_names_is_part_of_the_digest(tmp_path, monkeypatch, named):
    monkeypatch.chdir(tmp_path)
    module = f"reading_{tmp_path.name[-1]}.py"
    Path(module).write_text(SCALED)
    schemes = {"mine": {"scheme": f"{module}:Scaled", "options": {"gain": named}}}
    tiny.write_config("study.yaml", speech={"schemes": schemes})

    def jobs_after(file, text):
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        Path(file).write_text(text)
        return set(plan_study(load_config("study.yaml")).jobs)

    first = jobs_after("data/table.csv", "1")
    assert jobs_after("data/private/study/result", "1") == first
    stale = first - jobs_after("data/table.csv", "2")
    assert any("recognise/mine" in job for job in stale)
    assert not any("recognise/orthogonal" in job for job in stale)


def test_the_reference_explains_every_speech_key():
    words, models = set(re.findall(r"\w+", (PROJECT / "config/README.md").read_text())), [Settings]
    for model in models:
        models += model.__subclasses__()
    keys = {
        key for m in models if m is Config or ".speech." in m.__module__ for key in m.model_fields
    }
    assert len(keys) > 50 and keys <= words
