import numpy as np
import pytest
from scipy.signal import lfilter, welch

from leakbench.metrics.waveform import fidelity
from leakbench.papers.orthogonal.scheme import Orthogonal
from leakbench.speech.attacks.alignment import align, overlap_add
from leakbench.speech.attacks.lowpass import low_pass
from leakbench.speech.attacks.threats import Intercepted
from leakbench.speech.cipher import encrypt
from leakbench.speech.keys import generate_key
from leakbench.speech.mcadams import McAdams


@pytest.mark.parametrize("hertz", [1000, 4000, 5000, 7000])
def test_the_low_pass_filter_is_butterworths_of_second_order_at_4_khz(hertz):
    gain = (1 + np.tan(np.pi * hertz / 16_000) ** 4) ** -0.5
    tone = np.sin(2 * np.pi * hertz * np.arange(8000) / 16_000 + 0.3)
    assert low_pass(Intercepted(tone))[200:-200].std() / tone.std() == pytest.approx(gain, abs=0.01)


def test_alignment_gives_the_same_blocks_under_every_key_up_to_polarity(speech, rng):
    first, second = (
        align(encrypt(speech, generate_key(5, rng=rng)).whole_blocks, 5, 5) for _ in range(2)
    )
    np.testing.assert_allclose(first, second * np.sign(np.vdot(first, second)), atol=1e-2)


@pytest.mark.parametrize(("n_keys", "stride"), [(1, 5), (2, 5), (9, 5), (9, 3), (9, 10)])
def test_alignment_brings_back_a_first_order_process_roughly_and_never_exactly(n_keys, stride, rng):
    signal = lfilter([1], [1, -0.8], rng.normal(size=200_000))
    blocks = encrypt(signal, generate_key(n_keys, 10, stride, rng=rng)).whole_blocks
    match = fidelity(signal, overlap_add(align(blocks, stride, n_keys), stride))
    assert match.snr > 12 and not match.exact


@pytest.mark.parametrize("count", [1, 7, 30, 3000])
def test_alignment_bears_silence_and_few_blocks(count, rng):
    for blocks in (np.zeros((count, 10), np.float32), rng.standard_normal((count, 10), np.float32)):
        aligned = align(blocks, 5, 3)
        np.testing.assert_allclose(
            np.linalg.norm(aligned, axis=1), np.linalg.norm(blocks, axis=1), rtol=1e-4
        )


@pytest.mark.parametrize(("size", "stride"), [(10, 5), (10, 3), (4, 4), (1, 1)])
def test_overlap_add_joins_plain_blocks_into_their_signal(size, stride, rng):
    signal = rng.normal(size=size + 20 * stride)
    blocks = np.lib.stride_tricks.sliding_window_view(signal, size)[::stride]
    np.testing.assert_allclose(overlap_add(blocks, stride), signal, atol=1e-5)


def test_a_key_that_never_repeats_leaves_only_each_blocks_energy(speech, rng):
    scheme = Orthogonal(repeats=False)
    blocks = scheme.intercept(scheme.protect(speech, rng, scheme.keygen(rng))).blocks
    lengths = np.linalg.norm(encrypt(speech, generate_key(1)).whole_blocks, axis=1)
    np.testing.assert_allclose(
        np.linalg.norm(align(blocks, 5, 0), axis=1), lengths, rtol=1e-4, atol=1e-7
    )
    directions = blocks / lengths[:, None]
    np.testing.assert_allclose(directions.T @ directions / len(blocks), np.eye(10) / 10, atol=0.01)


def test_mcadams_with_coefficient_1_changes_nothing(speech, rng):
    assert fidelity(speech, McAdams(1, 1).protect(speech, rng)).snr > 60


def test_mcadams_raises_a_resonances_angle_to_its_power(rng):
    resonant = lfilter([1], [1, -2 * 0.98 * np.cos(0.4), 0.98**2], rng.normal(size=48_000))
    angles, power = welch(McAdams(0.6, 0.6, order=2).protect(resonant, rng), 2 * np.pi)
    assert angles[power.argmax()] == pytest.approx(0.4**0.6, abs=0.03)


def test_fidelity_ignores_polarity_level_and_offset(speech, rng):
    assert fidelity(speech, 2 - 7 * speech.astype(float)).exact
    noisy = fidelity(speech, speech + rng.normal(0, speech.std() / 100, len(speech)))
    assert noisy.snr == pytest.approx(40, abs=0.2) and not noisy.exact
