import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from scipy.signal import lfilter

from leakbench.audio import write_audio
from leakbench.corpora.sources import read_corpus
from leakbench.metrics.waveform import fidelity
from leakbench.speech.attacks import restorer
from leakbench.speech.attacks.disguise import Disguise, measure
from leakbench.speech.attacks.inverses import SimpleInverses
from leakbench.speech.attacks.restorer import Restorer
from leakbench.speech.attacks.resynthesis import resynthesise
from leakbench.speech.attacks.spectra import log_magnitude, log_spectra, transform
from leakbench.speech.attacks.timing import find_timing
from leakbench.speech.effects import change_speed, change_tempo, mirror, shift_frequencies
from leakbench.speech.mcadams import McAdams
from leakbench.speech.models.checkpoints import load_model
from leakbench.speech.models.inference import Runner
from leakbench.speech.models.store import redescribed
from leakbench.speech.schemes.disguises import Pitch, Speed
from leakbench.speech.training.examples import Examples

CORPUS = [replace(u, text=None) for u in read_corpus(tiny.DEMO_CORPUS / "train").utterances]
SMALL = {"steps": 40, "most_steps": 40, "checks": 2, "minutes": 1, "width": 32, "blocks": 1}


@pytest.fixture(scope="module")
def model(checkpoint):
    """Without a head, since a random one's transcripts would choose among the checks by chance."""
    return Runner(redescribed(load_model(checkpoint), head=None))


@pytest.fixture
def fit(model, tmp_path):
    def run(attack, protect, name="attack", corpus=CORPUS):
        def channel(utterance, recording, rng):
            return protect(recording, rng).astype(np.float32)

        folder = tmp_path / name
        attack.fit(
            Examples(corpus[2:], channel, 1), Examples(corpus[:2], channel, 2), model, folder
        )
        loaded = type(attack)()
        loaded.load(folder, model)
        return loaded, json.loads((folder / "attack.json").read_text())

    return run


def muffle(signal, rng=None):
    return lfilter([0.1], [1, -0.9], signal).astype(np.float32)


def distance(first, second):
    return float((log_spectra(first) - log_spectra(second)).abs().mean())


@pytest.mark.parametrize(("rate", "delay"), [(1, 0), (1, 2345), (1.2, 0), (0.85, 4000)])
def test_rate_and_delay_are_found_through_a_filter(speech, rate, delay):
    timing = find_timing(speech, np.pad(muffle(change_speed(speech, rate)), (delay, 0)))
    assert timing.rate == pytest.approx(rate, rel=0.005)
    assert timing.delay == pytest.approx(delay, abs=160)


@pytest.mark.parametrize(
    ("protect", "expected"),
    [
        (lambda x, rng: x[::-1], Disguise(reversed=True)),
        (lambda x, rng: mirror(change_speed(x, 1.3)), Disguise(False, True, 1.3, 0, 1.3)),
        (lambda x, rng: change_speed(mirror(x), 0.9), Disguise(False, True, 0.9, 800, 0.9)),
        (lambda x, rng: shift_frequencies(x, 300), Disguise(shift=300)),
        (lambda x, rng: change_tempo(x, 1.4), Disguise(rate=1.4)),
        (Pitch(-5, -5).protect, Disguise(scale=2 ** (-5 / 12))),
        (McAdams().protect, Disguise()),
    ],
)
def test_a_disguise_is_read_off_a_pair_and_undone(speech, rng, protect, expected):
    protected = protect(speech, rng)
    found = measure(speech, protected)
    assert found.resembles(expected) and found.rate == pytest.approx(expected.rate, rel=0.01)
    assert measure(speech, found.undo(protected)) == Disguise()


def test_an_uneven_tempo_and_a_cut_are_followed(speech):
    parts = change_tempo(speech[:12_000], 0.75), speech[12_000:22_000], speech[27_000:]
    timing = find_timing(speech, muffle(np.concatenate(parts)))
    samples = np.arange(0, 38_000, 160)
    expected = np.interp(
        samples, [0, 16_000, 26_000, 26_001, 38_000], [0, 12_000, 22_000, 27_000, 39_000]
    )
    assert np.mean(np.abs(timing.plain_samples(samples) - expected) < 320) > 0.75


def test_the_phase_is_turned_back_as_a_causal_filter_turned_it(speech):
    plain, heard = (transform(torch.from_numpy(x / speech.std())) for x in (speech, muffle(speech)))
    kept, filtered = (
        fidelity(speech, resynthesise(log_magnitude(plain), heard, len(speech), phase).numpy()).snr
        for phase in ("heard", "filtered")
    )
    assert filtered > max(kept + 10, 15)


def test_iteration_finds_a_phase_that_suits_the_magnitudes(speech, rng):
    plain, noise = (transform(torch.from_numpy(x)) for x in (speech, rng.permutation(speech)))
    kept, iterated = (
        distance(
            speech, resynthesise(log_magnitude(plain, 1e-6), noise, len(speech), phase).numpy()
        )
        for phase in ("heard", "iterated")
    )
    assert iterated < kept / 2


def test_unrelated_recordings_do_not_align():
    plain = [utterance.read() for utterance in CORPUS[:8]]
    assert not any(map(measure, plain, plain[1:]))


@pytest.mark.parametrize("attack", [SimpleInverses, Restorer])
def test_reversed_and_inverted_speech_comes_back_exactly_without_training(
    fit, speech, attack, tmp_path
):
    loaded, chosen = fit(attack(), lambda x, rng: mirror(x[::-1]))
    assert not chosen["idle"] and "time reversal, spectral inversion" in chosen["method"]
    assert np.array_equal(np.abs(loaded.recover(mirror(speech[::-1]))), np.abs(speech))
    assert not list(tmp_path.rglob("history.json"))


def test_a_secret_speed_is_guessed_for_each_utterance(fit, speech):
    # The demo's speakers are one voice at three speeds, so together they leave a speed ambiguous.
    voice = [utterance for utterance in CORPUS if "100" in utterance.speaker]
    attack = SimpleInverses(pairs=40, steps=100, most_steps=100)
    loaded, _ = fit(attack, Speed(0.7, 1.4).protect, corpus=voice)
    lengths = [len(loaded.recover(change_speed(speech, factor))) for factor in (0.9, 1.1, 1.3)]
    assert max(lengths) / min(lengths) < 1.1


@pytest.mark.parametrize(
    "protect",
    [
        lambda x, rng: x / 3,
        lambda x, rng: np.zeros(16_000),
        lambda x, rng: x[:1],
        lambda x, rng: rng.normal(size=len(x) // 2),
    ],
    ids=["copy", "silence", "one sample", "noise"],
)
def test_the_restorer_is_idle_where_it_cannot_help(fit, speech, protect, tmp_path):
    loaded, chosen = fit(Restorer(), protect)
    assert chosen["idle"] and not list(tmp_path.rglob("history.json"))
    assert np.array_equal(loaded.recover(speech), speech)


def test_the_restorer_undoes_a_filter_behind_a_secret_delay(fit, speech, tmp_path):
    loaded, chosen = fit(
        Restorer(**SMALL), lambda x, rng: np.pad(muffle(x), (rng.integers(4000), 0))
    )
    history = json.loads((tmp_path / "attack/history.json").read_text())
    assert not chosen["idle"] and not history[0]["kept"] and "improving" in history[-1]
    assert distance(speech, loaded.recover(muffle(speech))) < distance(speech, muffle(speech)) / 2


def test_a_killed_restorer_resumes_with_the_same_result(fit, speech, monkeypatch, capsys):
    whole, _ = fit(Restorer(**SMALL), muffle, "whole")
    calls, excerpts = iter(range(100)), restorer.excerpts

    def fragile(*arguments):
        if next(calls) == 30:
            raise KeyboardInterrupt
        return excerpts(*arguments)

    monkeypatch.setattr(restorer, "excerpts", fragile)
    with pytest.raises(KeyboardInterrupt):
        fit(Restorer(**SMALL), muffle)
    resumed, _ = fit(Restorer(**SMALL), muffle)
    assert "Resuming from step 20" in capsys.readouterr().out
    assert np.array_equal(resumed.recover(speech), whole.recover(speech))


def test_long_recordings_train_and_any_signal_is_recovered_from_threads(fit, speech, tmp_path):
    corpus = []
    for index in range(3):
        write_audio(tmp_path / f"{index}.wav", np.concatenate([u.read() for u in CORPUS[index:]]))
        corpus.append(replace(CORPUS[index], path=tmp_path / f"{index}.wav"))
    loaded, _ = fit(Restorer(**SMALL), lambda x, rng: muffle(x)[::-1], corpus=corpus)
    plain = np.tile(speech, 1 + 70 * 16_000 // len(speech))
    signals = [muffle(plain)[::-1], np.zeros(500, np.float32), speech[:1], speech[:0]]
    with ThreadPoolExecutor(2) as pool:
        recovered = list(pool.map(loaded.recover, signals))
    for signal, result in zip(signals, recovered, strict=True):
        assert result.shape == signal.shape and result.dtype == np.float32
        assert np.isfinite(result).all() and np.array_equal(result, loaded.recover(signal))
    assert distance(plain, recovered[0]) < distance(plain, muffle(plain)) / 2
