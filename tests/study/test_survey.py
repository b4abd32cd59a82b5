"""The study `survey`, and its example plug-in."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir

import numpy as np
import pytest
import tiny

from leakbench import plugins
from leakbench.corpora.sources import read_corpus
from leakbench.errors import InputError
from leakbench.metrics.wer import word_errors
from leakbench.project import PROJECT
from leakbench.schemes import built_in
from leakbench.study.config import load_config
from leakbench.study.plan import plan_study
from leakbench.study.speech.short_embeddings import LENGTH, shorten

EXAMPLE = PROJECT / "examples/resynthesis.py"
NO_PIPER = "Piper is optional: pip install piper-tts"
RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    pytest.importorskip("piper", reason=NO_PIPER)
    with chdir(tmp_path_factory.mktemp("survey")):
        return [plan_study(load_config(name)).jobs.values() for name in ("survey", "mini")]


@pytest.fixture(scope="module")
def scheme():
    pytest.importorskip("piper", reason=NO_PIPER)
    scheme = plugins.load(f"{EXAMPLE}:Resynthesis")()
    try:
        scheme.protect(np.zeros(1, np.float32), RNG)
    except (InputError, OSError) as error:
        pytest.skip(f"the models are out of reach: {error}")
    return scheme


def test_the_survey_repeats_none_of_minis_work(studies):
    survey, mini = studies
    done = {job.digest for job in mini}
    common = [j for j in survey if j.name.startswith(("plain", "mcadams", "orthogonal"))]
    common = [job for job in common if job.rule in ("recognise", "train_attacker")]
    assert len(common) > 15 and all(job.digest in done for job in common)


def test_resynthesis_meets_every_default_attacker_and_a_positive_control(studies):
    scores = {job.name: job for job in studies[0] if job.rule == "score_speech"}
    labels = [each["label"] for each in scores["resynthesis"].params["conditions"]]
    assert {"simple-inverses", "restorer", "semi-informed"} <= {each["attack"] for each in labels}
    assert not any(each["flag"] for each in labels) and "positive-control" in scores


def test_the_survey_has_every_template_scheme():
    assert set(load_config("survey").templates.active_schemes) == set(built_in("templates"))


@pytest.mark.parametrize(("count", "length"), [(300, LENGTH), (40, 400)])
def test_embeddings_keep_the_axes_on_which_training_speakers_vary(count, length, tmp_path):
    axes = np.linalg.qr(RNG.normal(size=(400, 30))).Q
    train, test = (RNG.normal(size=(n, 30)) @ axes.T + 1 for n in (count, 2))
    np.savez(tmp_path / "embeddings.npz", train=train, test=test, test_speakers=["a", "b"])
    (out := tmp_path / "out").mkdir()
    shorten(out, tmp_path)
    short = np.load(out / "embeddings.npz")
    assert short["test"].shape == (2, length) and list(short["test_speakers"]) == ["a", "b"]
    distances = [np.linalg.norm(pair[0] - pair[1]) for pair in (test, short["test"])]
    assert distances[0] == pytest.approx(distances[1])


def test_without_piper_planning_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "piper", None)
    monkeypatch.delitem(sys.modules, EXAMPLE.stem, raising=False)
    with chdir(tmp_path), pytest.raises(InputError, match="pip install piper-tts"):
        plan_study(load_config("survey"))


def test_resynthesis_keeps_the_words_and_repeats_in_any_thread(scheme):
    utterances = read_corpus(tiny.DEMO_CORPUS / "test").utterances[:3]
    with ThreadPoolExecutor(2) as pool:
        spoken = list(pool.map(lambda u: scheme.protect(u.read(), RNG), utterances * 2))
    assert all(map(np.array_equal, spoken[:3], spoken[3:]))
    service = plugins.load(f"{EXAMPLE}:load_recogniser")(scheme.recogniser)
    heard = list(service.transcribe_all(spoken[:3]))
    assert word_errors([u.text for u in utterances], heard).wer < 0.25


def test_capitals_are_spoken_as_words(scheme):
    assert np.array_equal(scheme.speak("IT TOLD US"), scheme.speak("it told us"))


@pytest.mark.parametrize("samples", [10, 16_000])
def test_a_recording_without_words_becomes_silence(scheme, samples):
    spoken = scheme.protect(np.zeros(samples, np.float32), RNG)
    assert len(spoken) > 400 and not spoken.any()


def test_a_long_transcript_is_spoken_whole(scheme):
    sentence = "the train left the station a little after noon "
    assert 4.5 < len(scheme.speak(6 * sentence)) / len(scheme.speak(sentence)) < 7
