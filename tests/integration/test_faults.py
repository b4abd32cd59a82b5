"""After any fault, the next run ends with the files of an undisturbed one."""

import shutil

from integration.lab import PATIENCE, contents, wait_for
from integration.sandbox import isolated

RUN = ("leakbench", "run", "--cores=1")


def results(lab):
    return contents(lab.path / "data/demo") | contents(lab.path / "reports")


def test_kills_at_several_points_change_nothing(finished_gaussian, tmp_path):
    lab = finished_gaussian.clone(tmp_path / "lab")
    points = [
        "data/.work/demo-template_data-*/",  # a job has begun
        "data/demo/create_templates/*/job.json",  # it is done, but Snakemake does not know yet
        "data/.work/demo-score_templates-*/",
        "data/.work/demo-report-*/",
    ]
    for point in points:
        # A short job's scratch folder may come and go between two looks.
        patterns = (point, point.replace(".work/demo-", "demo/").replace("-*/", "/*/job.json"))
        with lab.started(*RUN, log=tmp_path / "log") as run:
            wait_for(lambda: any(any(lab.path.glob(p)) for p in patterns), run)  # noqa: B023
        assert run.returncode < 0
        assert not (lab.path / "reports/demo/report.html").exists()
    lab.study()
    assert results(lab) == results(finished_gaussian)
    lab.study("--report", "snakemake.html")


def test_two_runs_at_once_do_each_job_once_and_give_the_same_files(finished_gaussian, tmp_path):
    lab = finished_gaussian.clone(tmp_path / "lab")
    # This is how the activated environment starts plain `snakemake`.
    lab.variables["SNAKEMAKE_PROFILE"] = "workflow/profiles/local"
    plain = ("snakemake", "--cores=1")
    with lab.started(*plain, log=tmp_path / "log") as first:
        wait_for(lambda: any(lab.path.glob("data/demo/*/*/job.json")), first)
        assert "Nothing to be done" in lab(*plain)
        assert first.wait(PATIENCE) == 0
    assert results(lab) == results(finished_gaussian)


def test_a_killed_training_job_resumes_to_the_same_weights(speech, finished_speech, tmp_path):
    [trained] = speech.path.glob("data/demo/train_attacker/*")
    shutil.rmtree(trained)
    target = trained.relative_to(speech.path)
    with speech.started(*RUN, target, log=tmp_path / "log") as run:
        wait_for(lambda: any(speech.path.glob("data/.work/*/checkpoint")), run)
    assert not trained.exists()
    assert "Resuming from step" in speech.study(target)
    assert results(speech) == results(finished_speech)


def test_a_full_disk_is_named_and_leaves_no_partial_result(finished_gaussian, tmp_path):
    lab = finished_gaussian.clone(tmp_path / "lab")
    (lab.path / "data").mkdir()
    with isolated(lab) as small:
        small("mount", "-t", "tmpfs", "-o", "size=680k", "tmpfs", "data")
        printed = small.study(fails=True)
        assert "No space is left" in "\n".join(printed.splitlines()[-3:])
        assert small("find", "data/demo", "-name", "job.json"), "some jobs should have fitted"
        small("mount", "-o", "remount,size=64m", "data")
        small.study()
        small("cp", "-r", "data", tmp_path / "data")
    assert contents(tmp_path / "data/demo") == contents(finished_gaussian.path / "data/demo")
    assert contents(lab.path / "reports") == contents(finished_gaussian.path / "reports")


def test_a_failed_job_has_the_last_word(gaussian):
    with gaussian.editing_config() as config:
        config["templates"] = {"mnist": {}}
    gaussian.variables["LEAKBENCH_DATA"] = "no such folder"
    *_, message, advice = gaussian.study(fails=True).splitlines()
    assert message.startswith("leakbench: LEAKBENCH_DATA names no such folder")
    assert "run the same command" in advice
