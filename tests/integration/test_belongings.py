"""`run`, `check` and `prune` change no file that they did not make."""

import random

import yaml
from integration.lab import GAUSSIAN, contents

AREAS = ["", "data", "data/private", "data/.work", "logs", "logs/private", "reports"]
FOLDERS = ["", "{0}", "{0}/publish", "{0}/tables", "{0}/report/visit-202401151030", "private/{0}"]
NAMES = ["a.wav", "job.json", "publish.log", "notes.csv", ".stamp-done", ".gitignore"]


def plant(lab, study, rng):
    """Files of the user's, in every place where a command writes."""
    folders = [lab.path / area / each.format(study) for area in AREAS for each in FOLDERS]
    folders += rng.sample(sorted(lab.path.glob(f"data/**/{study}/*/*-????????????")), 2)
    planted = {}
    for file in (folder / name for folder in folders for name in rng.sample(NAMES, 4)):
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            planted[file] = rng.choice([b"", b"{}", b'{"files": 9}', b"mine"])
            file.write_bytes(planted[file])
    return planted


def test_no_command_changes_a_users_file(gaussian):
    planted = plant(gaussian, "demo", random.Random(0))
    (gaussian.path / "data/private/demo/report/visit-202401151030/b.wav").touch()
    with gaussian.editing_config() as config:
        config["seed"] = 1
    for command in (["check"], ["run"], ["prune", "--yes"]):
        printed = gaussian("leakbench", *command)
        assert {file: file.read_bytes() for file in planted} == planted, command
    assert "Deleted" in printed and "Deleted 0" not in printed


def test_a_users_file_under_a_name_that_the_report_needs_is_kept(gaussian):
    (gaussian.path / "mine.yaml").write_text("extends: config/demo.yaml")
    (gaussian.path / "reports/mine").mkdir()
    (gaussian.path / "reports/mine/summary.md").write_text("mine")
    assert "reports/mine/summary.md" in gaussian.study("--config", "mine.yaml", fails=True)
    assert contents(gaussian.path / "reports/mine") == {"summary.md": b"mine"}


def test_a_second_study_of_the_same_name_neither_replaces_nor_prunes_the_first(gaussian):
    for site, seed in (("a", 0), ("b", 1)):
        (gaussian.path / site).mkdir()
        for name in ("study", "demo"):
            text = yaml.safe_dump(GAUSSIAN | {"seed": seed})
            (gaussian.path / site / f"{name}.yaml").write_text(text)
    gaussian.study("--config", "a/study.yaml")
    before = [contents(gaussian.path / area) for area in ("data/study", "data/demo", "reports")]
    for file in ("b/study.yaml", "b/demo.yaml"):
        for command in (["run"], ["prune", "--yes"]):
            assert "`name:`" in gaussian("leakbench", *command, "--config", file, fails=True)
    assert before == [contents(gaussian.path / a) for a in ("data/study", "data/demo", "reports")]
