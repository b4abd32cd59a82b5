"""From the arguments to a saved and planned study. No job runs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tiny
import yaml
from audit.inputs import faces, quick_speech

from leakbench.auditing import conduct
from leakbench.cli.study import only_steers
from leakbench.study.running import Outcome

NOISE = ("faces.csv", "--scheme", "mine.py:Noise")


@pytest.fixture
def audit(lab, run_cli, monkeypatch):
    def execute(study, file, launch, display):
        found = {"verdict": "unusable", "headline": "[red]\x1b[2J"}
        return Outcome(dict.fromkeys(study.report.params["study"]["schemes"], found), file)

    def run(*arguments):
        result = run_cli("audit", *arguments)
        if result.code == 0 and "--json" not in arguments:
            result.file = Path(result.out.rpartition("The report is ")[2].strip())
            result.saved = yaml.safe_load(result.file.read_text())
            result.schemes = (result.saved["speech"] or result.saved["templates"])["schemes"]
        return result

    monkeypatch.setattr(conduct, "execute", execute)
    return run


def test_a_setting_goes_to_the_schemes_that_have_it(audit):
    more = ("--scheme", "polyprotect", "--set", "overlap=0,2", "--set", "level=1e-3")
    schemes = audit(*NOISE, *more, "--set", "note='7',7,true,2020-01-02,1e3x").schemes
    assert schemes["polyprotect"] == {"sweep": {"overlap": [0, 2]}}
    assert schemes["Noise"]["options"] == {"level": 0.001}
    assert schemes["Noise"]["sweep"] == {"note": ["7", 7, True, "2020-01-02", "1e3x"]}


def test_schemes_of_one_name_are_told_apart(audit):
    shutil.copy("mine.py", "other.py")
    shutil.copy("templates.npy", "Noise.npy")
    schemes = audit("faces.csv", "Noise.npy", *NOISE[1:], "--scheme", "other.py:Noise").schemes
    assert sorted(schemes) == ["Noise", "Noise-2", "Noise-3"]


def test_speech_takes_its_protected_copy_training_and_claims(audit, checkpoint):
    Path("speech.yaml").write_text(yaml.safe_dump({"speech": quick_speech(checkpoint)}))
    test, train = tiny.DEMO_CORPUS / "test", tiny.DEMO_CORPUS / "train"
    shutil.copytree(test, "our $(entry)")
    shutil.copytree(train, "learnt")
    options = (
        "--training",
        train,
        "learnt",
        "--hides",
        "speaker,gender",
        "--config",
        "speech.yaml",
    )
    done = audit(test, "our $(entry)/", *options)
    assert done.saved["templates"] is None
    assert done.schemes == {
        "our -entry": {
            "evaluation_folder": [str(Path("our $(entry)").resolve())],
            "training_folder": [str(Path("learnt").resolve())],
            "hides": ["speaker", "gender"],
        }
    }
    with pytest.warns(UserWarning, match="orthogonal"):
        assert list(audit(test, "--config", "speech.yaml").schemes) == ["orthogonal"]


def test_repeating_or_extending_keeps_the_name_and_nothing_else_does(audit):
    faces(1).to_csv("others.csv", index=False)
    audits = [
        (1, *NOISE, "--set", "level=1"),
        (1, "./faces.csv", *NOISE[1:], "--set", "level=1", "--show-options"),
        (1, *NOISE, "--set", "level=1,2", "--scheme", "biohash"),
        (2, *NOISE, "--set", "level=1"),
        (3, "others.csv", *NOISE[1:], "--set", "level=1"),
        (4, *NOISE, "--set", "level=1", "--seed", "1"),
        (5, "faces.csv", "templates.npy"),
        (1, *NOISE, "--set", "level=2,1", "--scheme", "biohash"),
    ]
    for number, *arguments in audits:
        assert audit(*arguments).saved["name"] == f"audit-{number}", arguments


def test_a_name_that_other_data_have_needs_force(audit):
    faces(1).to_csv("others.csv", index=False)
    before = (file := audit(*NOISE, "--name", "ours").file).read_text()
    other = ("others.csv", "--scheme", "biohash", "--name", "ours")
    assert "--force" in audit(*other).err and file.read_text() == before
    assert audit(*other, "--force", "--hides", "age").code == 1 and file.read_text() == before
    assert list(audit(*other, "--force").schemes) == ["biohash"]


def test_a_users_files_are_never_replaced(audit):
    Path("reports/audit-1").mkdir(parents=True)
    file = audit(*NOISE).file
    assert file.name == "audit-2.yaml"
    file.write_text(edited := file.read_text() + "seed: 3\n")
    assert audit(*NOISE).file.name == "audit-3.yaml"
    assert "edited" in audit(*NOISE, "--name", "audit-2", "--force").err
    assert file.read_text() == edited


def test_the_saved_configuration_stays_out_of_git_and_dvc(audit, lab):
    lab("git", "init", "--quiet")
    Path(".dvc").mkdir()
    files = [audit(*NOISE).file for _ in range(2)]
    assert files[0].stat().st_mode & 0o077 == 0
    assert "reports" not in lab("git", "status", "--short")
    assert Path(".dvcignore").read_text().split() == ["/reports/private"]


@pytest.mark.parametrize(("least", "code"), [("leaks", 0), ("unusable", 0), ("undecided", 3)])
def test_require_is_a_gate_and_json_is_alone_on_stdout(audit, least, code):
    done = audit(*NOISE, "--json", "--require", least)
    assert (done.code, list(json.loads(done.out))) == (code, ["Noise"])


def test_a_headline_cannot_steer_the_terminal(audit):
    assert "[red] [2J" in audit(*NOISE).out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("absent/", "templates.npy"), "absent/: no such file"),
        (("faces.csv",), "biohash"),
        (("faces.csv", "short.npy"), "short.npy"),
        (("faces.csv", "--scheme", "mcadams"), "no scheme 'mcadams'"),
        (("faces.csv", "--scheme", "mine.py"), "mine.py:Class"),
        (("faces.csv", "--scheme", "mine.py:Absent"), "defines no 'Absent'"),
        (("faces.csv", "--scheme", "mine.py:Needy"), "--set level="),
        (("faces.csv", "templates.npy", "--set", "level=1"), "has a setting `level`"),
        (("faces.csv", "templates.npy", "--key-scope", "system"), "needs a --scheme"),
        ((*NOISE, "--set", "levle=1"), "`level`"),
        ((*NOISE, "--set", "level=1,1"), "twice"),
        ((*NOISE, "--verifier", "model.onnx"), "--verifier is not for vectors"),
        ((*NOISE, "--training", "faces.csv", "templates.npy"), "only if PROTECTED"),
        ((*NOISE, "--training", tiny.DEMO_CORPUS / "train"), "must hold vectors"),
        ((*NOISE, "--key-scope", "everyone"), "'subject'"),
        ((*NOISE, "--config", "absent.yaml"), "absent.yaml: no such file"),
        ((*NOISE, "--config", "extending.yaml"), "extends no other"),
        ((*NOISE, "--name", "demo"), "own studies"),
        ((*NOISE, "--dry-run", "--require", "resists"), "no verdict"),
    ],
)
def test_bad_input_gets_one_message_and_saves_nothing(audit, arguments, said):
    np.save("short.npy", np.ones((3, 4)))
    Path("extending.yaml").write_text("extends: demo")
    done = audit(*arguments)
    assert (done.code, done.out, done.err.count("leakbench: ")) == (1, "", 1)
    assert said in done.err
    assert not list(Path().glob("reports/private/*.yaml"))


@pytest.mark.parametrize("wrong", [("--set", "level"), ("--requir", "resists"), ("--cores", "0")])
def test_a_mistyped_option_is_refused(audit, wrong):
    assert audit(*NOISE, *wrong).code == 2


def test_only_options_that_steer_a_whole_run_hide_snakemakes_output():
    assert only_steers(["-j4", "-k", "--slurm-qos", "long", "--resources", "gpu=0", "mem_mb=9"])
    for options in (["-n"], ["--list-rules"], ["speech"], ["-j", "2", "speech"], ["--report=x"]):
        assert not only_steers(options)
