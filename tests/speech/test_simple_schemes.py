import numpy as np
import pytest
from scipy.linalg import solve_toeplitz
from scipy.signal import get_window, lfilter

from leakbench.errors import InputError
from leakbench.schemes import build
from leakbench.speech.effects import change_tempo, shift_frequencies
from leakbench.speech.mcadams import McAdams
from leakbench.speech.schemes.disguises import Pitch, SpectralInversion, Speed, TimeReversal

TONE = np.sin(2 * np.pi * 1000 * np.arange(16_000) / 16_000).astype(np.float32)
SCHEMES = [McAdams(), Pitch(), SpectralInversion(), Speed(), TimeReversal()]


def hertz(signal):
    return np.abs(np.fft.rfft(signal, 16_000 * 4)).argmax() / 4


@pytest.mark.parametrize(
    ("scheme", "frequency", "length"),
    [
        (SpectralInversion(), 7000, 16_000),
        (Speed(1.25, 1.25), 1250, 12_800),
        (Pitch(12, 12), 2000, 16_000),
        (Pitch(-12, -12), 500, 16_000),
    ],
)
def test_a_tone_gets_its_frequency_and_length(scheme, frequency, length, rng):
    protected = scheme.protect(TONE, rng)
    assert hertz(protected) == pytest.approx(frequency, abs=1) and len(protected) == length


def test_reversal_plays_backwards(rng):
    assert TimeReversal().protect(np.arange(3, dtype=np.float32), rng).tolist() == [2, 1, 0]


def test_each_utterance_gets_its_own_speed_within_the_range(rng):
    factors = [len(TONE) / len(Speed(0.8, 1.25).protect(TONE, rng)) for _ in range(50)]
    assert 0.8 <= min(factors) < 0.85 and 1.2 < max(factors) <= 1.25


@pytest.mark.parametrize(("scheme", "low", "high"), [(Speed, 0, 1), (Speed, 2, 1), (Pitch, 0, 99)])
def test_an_impossible_range_is_refused(scheme, low, high):
    with pytest.raises(InputError, match="low ≤ high"):
        scheme(low, high)


@pytest.mark.parametrize("scheme", SCHEMES, ids=repr)
@pytest.mark.parametrize("signal", [np.zeros(400), np.ones(401), TONE], ids=["0", "1", "tone"])
def test_odd_signals_give_finite_float32_and_are_left_as_they_were(scheme, signal, rng):
    given = signal.astype(np.float32)
    protected = scheme.protect(given, rng)
    assert protected.dtype == np.float32 and np.isfinite(protected).all()
    assert np.array_equal(given, signal)


@pytest.mark.parametrize("factor", [0.3, 0.8, 1.3, 4])
def test_tempo_keeps_pitch_and_level(factor):
    changed = change_tempo(TONE, factor)
    assert len(changed) == round(16_000 / factor) and hertz(changed) == pytest.approx(1000, abs=1)
    assert changed[500:-1500].std() == pytest.approx(TONE.std(), rel=0.01)


def test_a_shift_moves_a_tone_without_seams_and_drops_what_leaves_the_band():
    shifted = shift_frequencies(np.tile(TONE, 70), 330)
    expected = np.sin(2 * np.pi * 1330 * np.arange(len(shifted)) / 16_000)
    assert np.abs(shifted - expected)[500:-500].max() < 0.01
    assert shift_frequencies(TONE, -1500)[500:-500].std() < 0.01


@pytest.mark.parametrize(("coefficient", "order"), [(0.5, 20), (0.9, 11), (1.2, 8)])
def test_mcadams_agrees_with_numpys_roots_and_scipys_filter(speech, rng, coefficient, order):
    speech = np.concatenate([speech[:16_000], np.zeros(1000, np.float32), speech[16_000:24_000]])
    padded, window = np.pad(speech, (160, 320)), np.sqrt(get_window("hann", 320))
    expected = np.zeros(len(padded))
    for start in range(0, len(padded) - 319, 160):
        frame = padded[start : start + 320] * window
        lags = np.correlate(frame, frame, "full")[319 : 320 + order]
        lags[0] = lags[0] * (1 + 1e-9) + 1e-20
        inverse = np.append(1, solve_toeplitz(lags[:-1], -lags[1:]))
        poles = np.roots(inverse)
        angles = np.sign(poles.imag) * np.minimum(np.abs(np.angle(poles)) ** coefficient, np.pi)
        moved = np.poly(np.where(poles.imag == 0, poles, np.abs(poles) * np.exp(1j * angles)))
        expected[start : start + 320] += window * lfilter(inverse, moved.real, frame)
    expected = expected[160:-320] * np.abs(speech).max() / np.abs(expected[160:-320]).max()
    actual = McAdams(coefficient, coefficient, order).protect(speech, rng)
    assert np.abs(actual - expected).max() < 1e-5


def test_spectral_inversion_gives_its_user_the_speech_back(speech, rng):
    protector = build(f"{SpectralInversion.__module__}:SpectralInversion", {})
    restored = protector.restore(protector.protect(speech, rng, None), None)
    np.testing.assert_allclose(restored, speech, atol=1e-6)
