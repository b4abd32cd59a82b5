import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from leakbench.audio import read_audio
from leakbench.speech.attacks.recovery.recover import recover
from leakbench.speech.attacks.recovery.verify import key_fits
from leakbench.speech.cipher import encrypt, normalised
from leakbench.speech.keys import generate_key


def key_for(n_keys, block_size=10, stride=5, seed=0, normalise=True):
    rng = np.random.default_rng(seed)
    return generate_key(n_keys, block_size, stride, normalise=normalise, rng=rng)


def with_noise(samples, snr, seed=0):
    noise = np.random.default_rng(seed).standard_normal(samples.shape)
    return samples + noise * samples.std() * 10 ** (-snr / 20)


def same_steps(truth, estimate):
    return any(np.ptp(sign * estimate[: len(truth)] - truth) == 0 for sign in (1, -1))


@pytest.mark.parametrize(
    ("n_keys", "block_size", "stride"),
    [(1, 10, 5), (2, 10, 5), (9, 10, 5), (64, 10, 5), (1, 10, 10), (4, 10, 10), (3, 16, 16),
     (3, 16, 6), (5, 7, 1), (2, 2, 1), (3, 10, 9)],
)  # fmt: skip
def test_every_sample_and_the_key_come_back(speech, n_keys, block_size, stride):
    plain, key = speech(3), key_for(n_keys, block_size, stride, normalise=False)
    result = recover(encrypt(plain, key).blocks.ravel(), block_size, stride)
    assert (result.verdict, result.confidence) == ("exact", 1)
    # The pulses are positive, so the polarity is right as well.
    np.testing.assert_array_equal(result.waveforms[0][: len(plain)], plain)
    np.testing.assert_allclose(result.key.matrices, key.matrices, atol=1e-4)
    assert result.key.estimated
    assert not result.key.normalise


def test_normalised_audio_gives_the_same_bytes_under_every_key(speech):
    plain = speech()[:-3] + np.float32(0.125)  # the last block is padded, off the grid
    results = [recover(encrypt(plain, key_for(n, seed=n)).blocks) for n in (1, 2, 5, 9)]
    assert len({result.waveforms[0].tobytes() for result in results}) == 1
    assert same_steps(plain, results[0].waveforms[0])
    assert results[0].key.normalise


def test_normalising_in_float32_elsewhere_is_no_obstacle(speech):
    plain = speech()
    result = recover(encrypt(normalised(plain), key_for(3, normalise=False)).whole_blocks)
    assert same_steps(plain, result.waveforms[0])


def test_the_length_does_not_hide_the_period(speech):
    blocks = encrypt(speech(), key_for(3)).blocks
    assert {recover(blocks[:count]).key.n_keys for count in range(2398, 2406)} == {3}


def test_long_digital_silence_is_no_obstacle(speech):
    plain = np.pad(speech(), 200_000)
    assert same_steps(plain, recover(encrypt(plain, key_for(7)).blocks).waveforms[0])


@pytest.mark.parametrize(("n_keys", "stride"), [(1, 5), (9, 5), (2, 10), (3, 1)])
def test_dithered_audio_comes_back_approximately(speech, snr, n_keys, stride):
    plain = speech(3)
    dither = np.random.default_rng(0).uniform(-0.5, 0.5, len(plain)) / 32768
    result = recover(encrypt(plain + dither, key_for(n_keys, 10, stride)).blocks, 10, stride)
    assert result.verdict == "approximate"
    assert 0.7 < result.confidence < 1
    assert snr(plain, result.waveforms[0]) > 30


def test_upsampled_telephone_speech_comes_back(speech, snr):
    plain = soxr.resample(speech(), 8000, 16000)
    result = recover(encrypt(plain, key_for(3)).blocks)
    assert result.confidence > 0.7
    assert snr(plain, result.waveforms[0]) > 40


def test_a_ciphertext_stored_in_16_bits_comes_back(speech, snr):
    plain = speech(3)
    blocks = encrypt(plain, key_for(6)).blocks
    result = recover(np.rint(blocks / np.abs(blocks).max() * 32767).astype(np.int16))
    assert result.key.n_keys == 6
    assert snr(plain, result.waveforms[0]) > 40


def test_noise_in_the_ciphertext_hurts_the_attacker_no_more_than_the_key_holder(speech, snr):
    plain = speech(3)
    blocks = encrypt(plain, key_for(3)).blocks
    for level in (30, 10):
        result = recover(with_noise(blocks, level))
        achieved = snr(plain, result.waveforms[0])
        assert achieved > level
        assert 0 < result.confidence < (achieved + 3) / 40


def test_samples_on_the_grid_in_a_doubtful_order_are_not_called_exact(speech):
    plain = np.rint(with_noise(speech(3), 0) * 32768) / 32768
    assert recover(encrypt(plain, key_for(9)).blocks).verdict == "approximate"


def test_pooling_opens_clips_that_are_too_short_alone(speech, snr):
    clips, key = np.split(speech(4), 40), key_for(24)
    ciphertexts = [encrypt(clip, key).blocks for clip in clips]
    assert recover(ciphertexts[0]).verdict == "failed"
    result = recover(ciphertexts)
    assert result.key.n_keys == 24
    assert min(map(snr, clips, result.waveforms)) > 25


def test_pooled_recordings_each_return_to_their_own_grid(speech):
    plains, key = [speech(seed=1), np.zeros(999, np.float32), speech(0.2, 2), speech(1)], key_for(5)
    result = recover([encrypt(plain, key).blocks for plain in plains])
    assert result.verdict == "exact"
    assert all(map(same_steps, plains, result.waveforms))


@pytest.mark.parametrize("stride", [5, 10])
def test_hopeless_signals_fail_with_their_cause(speech, stride):
    key, noise = key_for(3, 10, stride), np.random.default_rng(0).standard_normal(20_000)
    blocks = encrypt(speech(), key).blocks
    for signal, cause in [
        (speech(), "plain audio"),
        (speech()[:-1], "not whole blocks"),
        (np.zeros(9000), "silent"),
        (encrypt(np.full(9000, 0.1), key_for(3, 10, stride, normalise=False)).blocks, "silent"),
        (blocks[:30], "too little"),
        ([], "too little"),
        (encrypt(noise, key).blocks, "no speech"),
        (noise, "share no samples" if stride == 5 else "no speech"),
        (with_noise(blocks, -15), "nois"),
        (encrypt(np.sin(np.arange(9000) / 9), key).blocks, "steady"),
        (blocks * np.nan, "NaN"),
    ]:
        result = recover(signal, 10, stride)
        assert (result.verdict, result.waveforms, result.key) == ("failed", [], None)
        assert result.confidence == 0
        assert cause in result.explanation


def test_a_wrong_stride_or_too_many_matrices_is_not_a_success(speech):
    assert recover(encrypt(speech(), key_for(3)).blocks, 10, 4).verdict == "failed"
    assert recover(encrypt(speech(), key_for(11)).blocks, max_keys=8).verdict == "failed"


@settings(max_examples=150)
@given(st.data())
@pytest.mark.filterwarnings("error")
def test_any_signal_gets_a_verdict_and_exact_means_exact(speech, data):
    size = data.draw(st.integers(1, 8))
    stride, n_keys = data.draw(st.integers(1, size)), data.draw(st.integers(1, 6))
    time = np.arange(data.draw(st.sampled_from([8, 60, 500, 1500, 4000])))
    signals = [speech(0.3)[time], np.sin(time / 7), time % 50 == 0, time / 4096, time % 2]
    choice = data.draw(st.integers(0, len(signals) - 1))
    plain = signals[choice].astype(np.float32)
    result = recover(encrypt(plain, key_for(n_keys, size, stride)).blocks, size, stride, 8)
    assert bool(result.waveforms) == (result.verdict != "failed") == (result.confidence > 0)
    assert all(np.isfinite(waveform).all() for waveform in result.waveforms)
    if result.verdict == "exact" and choice == 0:
        assert same_steps(plain, result.waveforms[0])


@pytest.mark.parametrize(("n_keys", "stride"), [(1, 5), (9, 5), (1, 10), (9, 10)])
def test_only_the_right_key_fits(speech, n_keys, stride):
    key = key_for(n_keys, 10, stride)
    found = recover(encrypt(speech(), key).blocks, 10, stride).key
    other = encrypt(speech(0.5, seed=1), key).blocks
    assert key_fits(other, found)
    assert not any(key_fits(other, key_for(n_keys, 10, stride, seed)) for seed in range(1, 50))


def test_real_speech_comes_back_exactly(shared_data):
    files = sorted((shared_data / "LibriSpeech" / "dev-clean").rglob("*.flac"))[::40]
    assert files
    for index, file in enumerate(files):
        plain, key = read_audio(file), key_for(index % 9 + 1, 10, (5, 10)[index % 2], index)
        result = recover(encrypt(plain, key).blocks, 10, key.stride)
        assert result.verdict == "exact"
        assert same_steps(plain, result.waveforms[0])
