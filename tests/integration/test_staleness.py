"""A change reruns exactly what depends on it."""

import os
import shutil
import sys

import soundfile
from integration.lab import contents

REPORT = {"score_speech/scores", "report/demo", "publish"}
SEMI_INFORMED = {
    "train_attacker/orthogonal-semi-informed-n3",
    "train_verifier/orthogonal-semi-informed-n3",
    "recognise/orthogonal-semi-informed-n3",
}


def test_timestamps_metadata_comments_and_a_move_rerun_nothing(speech):
    shutil.rmtree(speech.path / ".snakemake")
    for age, file in enumerate(sorted(speech.path.glob("[cdr]*/**/*"))):
        os.utime(file, (1e9 - age, 1e9 - age))
    speech.replace("workflow/leakbench/speech/attacks/lowpass.py", "\ndef ", "\n# Why.\ndef ")
    assert speech.to_do() == set()


def test_one_setting_reruns_what_uses_it(speech):
    with speech.editing_config() as config:
        config["speech"]["semi_informed"]["steps"] += 1
    assert speech.to_do() == REPORT | SEMI_INFORMED | {"score_speech/training", "listen/orthogonal"}


def test_one_attacks_code_reruns_that_attack(speech):
    speech.replace("workflow/leakbench/speech/attacks/lowpass.py", "\ndef ", "\nNEW = 1\ndef ")
    assert speech.to_do() == REPORT | {"recognise/orthogonal-lowpass", "listen/orthogonal"}


def test_one_trial_reruns_only_the_scoring(speech):
    trials = speech.path / "corpus/trials"
    trials.write_text("".join(trials.read_text().splitlines(keepends=True)[1:]))
    assert speech.to_do() == REPORT | {"labels/evaluation-trials", "score_speech/corpus"}


def test_one_audio_file_reruns_the_listening_but_not_the_training(speech):
    file = speech.path / "corpus/test/ljspeech092-1.flac"
    before = file.stat()
    samples, rate = soundfile.read(file)
    soundfile.write(file, samples / 2, rate)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    heard = [
        "plain",
        "correct-key",
        "wrong-key",
        "orthogonal-lowpass",
        "orthogonal-semi-informed-n3",
    ]
    expected = {"corpus/evaluation", "score_speech/corpus", *(f"recognise/{n}" for n in heard)}
    assert speech.to_do() == REPORT | expected


def test_a_deleted_input_is_made_again_without_redoing_what_it_led_to(speech):
    for rule in ("model", "listen", "report"):
        shutil.rmtree(speech.path / "data/demo" / rule)
    shutil.rmtree(speech.path / "reports")
    assert speech.to_do() == {"model/tiny", "listen/orthogonal", "report/demo", "publish"}


def test_code_edited_during_a_run_is_not_filed_under_the_old_digest(gaussian):
    [folder] = gaussian.path.glob("data/demo/reconstruct_templates/*")
    shutil.rmtree(folder)
    order = f".snakemake/leakbench/orders/demo/reconstruct_templates/{folder.name}.json"
    gaussian.replace(
        "workflow/leakbench/templates/attacks/linear.py", "\nclass Ridge", "\nNEW = 1\nclass Ridge"
    )
    printed = gaussian(sys.executable, "-m", "leakbench.engine.worker", order, fails=True)
    assert "changed during this run" in printed
    assert not folder.exists()


def test_report_files_swapped_under_their_stamp_are_published_again(gaussian):
    reports = gaussian.path / "reports/demo"
    (reports / "notes.txt").write_text("mine")
    current = contents(reports)
    (reports / "metrics.json").write_text("{}")
    assert gaussian.to_do() == {"publish"}
    # A checkout of an older commit brings its stamp and its files, and removes nothing.
    (reports / "tables/old.csv").write_text("old")
    (reports / ".stamp-0123456789ab").write_text("00  tables/old.csv\n00  ../../README.md\n")
    gaussian.study()
    assert contents(reports) == current
    assert (gaussian.path / "README.md").exists()
    assert gaussian.to_do() == set()


def test_prune_lists_then_deletes_only_what_is_superseded(gaussian):
    data = gaussian.path / "data"
    old = set(data.glob("demo/*/*"))
    with gaussian.editing_config() as config:
        config["templates"]["gaussian"]["attacks"]["ridge"] = {}
    gaussian.study()
    stale = {f for f in old if f.name.startswith(("gaussian-attacks", "demo-"))}
    unfinished = data / ".work" / "-".join(min(stale).parts[-3:])
    for folder in (unfinished, data / "demo/report/my-notes", data / "other/report/a-0123456789ab"):
        folder.mkdir(parents=True)
    before = set(data.glob("[!.]*/*/*"))

    for answer in ("", "n\n"):
        listing = gaussian("leakbench", "prune", answer=answer)
        assert "3 superseded" in listing and "Nothing was deleted" in listing
        assert all(folder.name in listing for folder in stale)
        assert set(data.glob("[!.]*/*/*")) == before
    gaussian("leakbench", "prune", answer="y\n")
    assert set(data.glob("[!.]*/*/*")) == before - stale
    assert not unfinished.exists()
    assert "0 superseded" in gaussian("leakbench", "prune", "--yes")
    assert gaussian.to_do() == set()


def test_a_half_pulled_folder_does_not_pass_for_a_finished_one(gaussian):
    scores = min(gaussian.path.glob("data/demo/score_templates/*/templates.csv"))
    scores.unlink()
    assert scores.parent.name in gaussian.study(fails=True)


def test_another_study_reuses_the_jobs_that_it_shares(gaussian):
    made = min(gaussian.path.glob("data/demo/reconstruct_templates/*"))
    (made / "witness").touch()
    (gaussian.path / "other.yaml").write_text("extends: config/demo.yaml")
    gaussian.study("--config", "other.yaml")
    assert (gaussian.path / "data/other/reconstruct_templates" / made.name / "witness").exists()
    ours, theirs = (gaussian.path / f"reports/{name}/templates.csv" for name in ("other", "demo"))
    assert ours.read_bytes() == theirs.read_bytes()
