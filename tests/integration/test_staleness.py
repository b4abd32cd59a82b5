"""A change reruns exactly what depends on it."""

import os
import re
import shutil
import sys

import pytest
import soundfile
from integration.lab import MARKER, contents

FIRST_LOOK = "score_speech/orthogonal-n_keys-3-first-look"
ATTACKED = {"score_speech/orthogonal-n_keys-3", FIRST_LOOK}
SCORES = ATTACKED | {"score_speech/plain"}
REPORT = ATTACKED | {"record_examples/orthogonal-n_keys-3", "report/demo", "publish"}
TUNED = "orthogonal-n_keys-3-semi-informed"
LOW_PASS = "recognise/orthogonal-n_keys-3-ignorant-lowpass"


@pytest.fixture(scope="module")
def mini(checkout, tmp_path_factory):
    lab = checkout.clone(tmp_path_factory.mktemp("mini") / "lab")
    return lab, lab.jobs("mini")


@pytest.fixture
def redone(mini):
    """The jobs of `mini` that an edit would run."""
    lab, jobs = mini
    assert len(jobs) > 100

    def after(*edit):
        lab.replace(*edit)
        return lab.jobs("mini") - jobs

    yield after
    lab("git", "checkout", ".")


@pytest.mark.parametrize("words", ["not UTF-8 text", "is a folder, not a file"])
def test_a_reworded_message_makes_no_job_stale(redone, words):
    assert not redone("workflow/leakbench/tabular.py", words, f"{words}, alas")


def test_one_more_key_count_runs_its_own_jobs_and_the_report(redone):
    jobs = redone("config/mini.yaml", "n_keys: [1, 3, 5, 7, 9]", "n_keys: [1, 3, 5, 7, 9, 11]")
    assert {job.split("/")[0] for job in jobs} >= {"keygen", "train_attacker", "score_speech"}
    others = [job for job in jobs if not re.search("(n|n_keys-)11-", job)]
    assert [job.split("/")[0] for job in others] == ["report"]


def test_one_more_level_of_ambiguization_trains_nothing(redone):
    levels = "ambiguization: [0, 25, 77, 100, 300, all]"
    jobs = redone("config/mini.yaml", "  mnist:\n", f"  mnist:\n    {levels}\n")
    own = {job for job in jobs if re.search("/mnist-(.*-)?77-", job)}
    assert {job.split("/")[0] for job in own} == {"create_templates", "reconstruct_templates"}
    assert {job.rpartition("-")[0] for job in jobs - own} == {
        "score_templates/mnist-attacks",
        "score_templates/mnist-authorised",
        "report/mini",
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
    assert speech.to_do() == REPORT - {FIRST_LOOK} | {
        f"train_attacker/{TUNED}",
        f"recognise/{TUNED}",
        f"recognise/{TUNED}-background",
    }


def test_one_attacks_code_reruns_that_attack(speech):
    speech.replace("workflow/leakbench/speech/attacks/lowpass.py", "\ndef ", "\nNEW = 1\ndef ")
    assert speech.to_do() == REPORT | {LOW_PASS}


def test_one_trial_reruns_only_the_scoring(speech):
    trials = speech.path / "corpus/trials"
    trials.write_text("".join(trials.read_text().splitlines(keepends=True)[1:]))
    assert speech.to_do() == SCORES | {
        "labels/evaluation-trials",
        "labels/counts",
        "report/demo",
        "publish",
    }


def test_one_audio_file_reruns_the_listening_but_not_the_training(speech):
    file = speech.path / "corpus" / MARKER / f"{MARKER}-ljspeech092-1.flac"
    before = file.stat()
    samples, rate = soundfile.read(file)
    soundfile.write(file, samples / 2, rate)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    jobs = speech.to_do()
    assert jobs >= {"corpus/evaluation", "recognise/plain", LOW_PASS, f"recognise/{TUNED}", *SCORES}
    assert not [job for job in jobs if re.search("train|background", job)]


def test_a_deleted_input_is_made_again_without_redoing_what_it_led_to(speech):
    for rule in ("download_model", "record_examples", "report"):
        shutil.rmtree(speech.path / "data/demo" / rule)
    shutil.rmtree(speech.path / "reports")
    assert speech.to_do() == REPORT - SCORES | {"download_model/tiny"}


def test_code_edited_during_a_run_is_not_filed_under_the_old_digest(gaussian):
    [folder] = gaussian.path.glob("data/demo/reconstruct_templates/*")
    shutil.rmtree(folder)
    specification = f".snakemake/leakbench/jobs/demo/reconstruct_templates/{folder.name}.json"
    gaussian.replace(
        "workflow/leakbench/templates/attacks/linear.py", "\nclass Ridge", "\nNEW = 1\nclass Ridge"
    )
    printed = gaussian(sys.executable, "-m", "leakbench.engine.worker", specification, fails=True)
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
    scores = min(gaussian.path.glob("data/demo/score_templates/*/results.csv"))
    scores.unlink()
    assert scores.parent.name in gaussian.study(fails=True)


def test_another_study_shares_the_models_files_and_the_pass_over_plain_speech(speech):
    (speech.path / "other.yaml").write_text("extends: config/demo.yaml\nseed: 1")
    [plain] = [job for job in speech.jobs("other.yaml") if re.match("recognise/plain-.{12}$", job)]
    speech.study("--config", "other.yaml", f"data/other/{plain}")
    ours = [f for f in speech.path.glob("data/other/*/*/[!.]*") if f.name != "job.json"]
    assert {file.parts[-3] for file in ours} == {"corpus", "download_model", "recognise"}
    for file in filter(os.path.isfile, ours):
        assert file.samefile(speech.path.joinpath("data/demo", *file.parts[-3:]))
