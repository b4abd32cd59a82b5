"""A scheme marked SLOW gives the same results from stored audio, with fewer calls."""

import json
import sys
from collections import Counter
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
import tiny

from leakbench import plugins
from leakbench.corpora.sources import read_corpus
from leakbench.engine import worker
from leakbench.study.config import load_config
from leakbench.study.plan import plan_study
from leakbench.study.speech.protection import Protection

TEST = read_corpus(tiny.DEMO_CORPUS / "test").utterances
SCHEMES = """
import numpy as np

CALLS, STOP_AT = [], []

class Echo:
    SLOW = True

    def protect(self, waveform, rng):
        if len(CALLS) in STOP_AT:
            raise RuntimeError("interrupted")
        CALLS.append(waveform.tobytes())
        return waveform + np.roll(waveform, 80)

class Hiss:
    SLOW = True

    def protect(self, waveform, rng):
        return waveform + rng.normal(0, 0.01, len(waveform))

class SpawnedHiss(Hiss):
    def protect(self, waveform, rng):
        return super().protect(waveform, rng.spawn(1)[0])

class QuickHum:
    def keygen(self, rng):
        return rng.normal(size=64)

    def protect(self, waveform, rng, key):
        CALLS.append(waveform.tobytes())
        return waveform + np.resize(key, len(waveform))

    def restore(self, protected, key):
        return protected - np.resize(key, len(protected))

class Hum(QuickHum):
    SLOW = True
"""


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    (file := tmp_path_factory.mktemp("slow") / "slow_examples.py").write_text(SCHEMES)
    return file


@pytest.fixture
def calls(file):
    plugins.load(f"{file}:CALLS").clear()
    return sys.modules[file.stem].CALLS


def settings(checkpoint, scheme, **changes):
    schemes = {"mine": scheme}
    return tiny.speech_settings(checkpoint, n_keys=None, schemes=schemes, **changes)


def storing_jobs(study):
    return [job for job in study.jobs.values() if job.name.startswith("mine-protect")]


@pytest.mark.parametrize("changes", [{"shards": 2}, {"training": []}], ids=["own", "cross-fitted"])
def test_all_attackers_share_one_call_for_each_recording(
    run_study, checkpoint, file, calls, tmp_path, changes
):
    done = run_study(tmp_path, speech=settings(checkpoint, f"{file}:Echo", **changes))
    assert done.attacks("mine") >= {"ignorant", "adapted", "semi-informed"}
    assert len(calls) >= len(TEST) and set(Counter(calls).values()) == {1}


def test_stored_audio_changes_no_result_under_any_key_scope(
    run_study, checkpoint, file, calls, tmp_path
):
    results, counts = [], []
    for name in ("QuickHum", "Hum"):
        scheme = {"scheme": f"{file}:{name}", "key_scope": ["sample", "subject", "system"]}
        results.append(run_study(tmp_path, speech=settings(checkpoint, scheme)).results)
        counts.append(Counter(calls)[TEST[0].read().tobytes()])
        calls.clear()
    pd.testing.assert_frame_equal(*results)
    assert counts[0] > 6 and counts[1] in (3, 4)  # one for each scope, and perhaps the report's


@pytest.mark.parametrize("name", ["Hiss", "SpawnedHiss", "Hum"])
def test_another_draw_never_gets_the_stored_copy(name, file, tmp_path):
    protect = Protection(tmp_path, f"{file}:{name}", keep_in=tmp_path)
    first, again, other = (
        protect(TEST[0], TEST[0].read(), np.random.default_rng(seed)).intercepted.signal
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_an_interrupted_job_goes_on_where_it_stopped(
    checkpoint, file, calls, tmp_path, monkeypatch
):
    config = tiny.write_config(tmp_path / "s.yaml", speech=settings(checkpoint, f"{file}:Echo"))
    with chdir(tmp_path):
        study = plan_study(load_config(config))
        job = storing_jobs(study)[0]
        *earlier, last = (json.loads(study.specify(j).read_bytes()) for j in (*job.parents, job))
        for each in earlier:
            worker.run(each)
        with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="interrupted"):
            patch.setattr(sys.modules[file.stem], "STOP_AT", [10])
            worker.run(last)
        worker.run(last)
    assert len(calls) == len(TEST)


def test_training_speech_beyond_the_budget_is_not_stored(run_study, checkpoint, file, tmp_path):
    speech = settings(checkpoint, f"{file}:Echo", semi_informed=None)
    speech["verifier"]["utterances"] = 12
    folder = run_study(tmp_path, speech=speech).jobs("recognise")["mine-protect-training"]
    assert len(list(folder.rglob("*.npy"))) == 12


@pytest.mark.parametrize("is_public", [True, False])
def test_stored_audio_is_as_private_as_its_originals(is_public, file, tmp_path):
    corpus = {"path": str(tiny.DEMO_CORPUS / "test"), "redistributable": is_public}
    speech = {"evaluation": corpus, "schemes": {"mine": f"{file}:Echo"}}
    with chdir(tmp_path):
        study = plan_study(load_config(tiny.write_config("s.yaml", speech=speech)))
    assert {job.private for job in storing_jobs(study)} == {not is_public}
