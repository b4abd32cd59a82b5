import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from leakbench.errors import InputError
from leakbench.speech.cipher import decrypt, encrypt, join_blocks, rotate
from leakbench.speech.ciphertext_file import save_ciphertext
from leakbench.speech.keys import generate_key, haar_matrices


@st.composite
def cases(draw):
    size = draw(st.integers(1, 20))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    key = generate_key(
        draw(st.integers(1, 12)),
        size,
        draw(st.integers(1, size)),
        normalise=draw(st.booleans()),
        rng=rng,
    )
    return key, rng.integers(-32768, 32768, draw(st.integers(size, 600))).astype("f4") / 32768


@given(cases())
def test_a_round_trip_returns_every_16_bit_sample(case):
    key, waveform = case
    restored = decrypt(encrypt(waveform, key), key)
    assert np.array_equal(np.round(restored * 32768), waveform * 32768)


@given(cases())
def test_block_i_is_multiplied_by_matrix_i_mod_n(case):
    key, waveform = case
    ciphertext = encrypt(waveform, key)
    samples = (waveform - ciphertext.offset) / ciphertext.scale
    size, stride = key.block_size, key.stride
    starts = range(0, len(waveform) - size + 1, stride)
    expected = [samples[s : s + size] @ key.matrices[i % key.n_keys] for i, s in enumerate(starts)]
    np.testing.assert_allclose(ciphertext.whole_blocks, expected, atol=1e-5)
    assert len(ciphertext.blocks) - len(expected) == bool((len(waveform) - size) % stride)


def test_long_audio_keeps_its_classes_across_chunks(rng):
    blocks, matrices = rng.normal(size=(70_001, 10)), haar_matrices(7, 10, rng)
    expected = np.einsum("im,imk->ik", blocks, matrices[np.arange(len(blocks)) % 7])
    np.testing.assert_allclose(rotate(blocks, matrices), expected, atol=1e-5)


def test_time_scale_adjustment_follows_the_papers_equation_11():
    assert join_blocks(np.array([[0, 1, 2], [3, 4, 5], [6, 7, 8]]), 2).tolist() == [
        0,
        1,
        2,
        4,
        5,
        7,
        8,
    ]


def test_matrices_are_haar_distributed(rng):
    matrices = haar_matrices(4000, 3, rng)
    np.testing.assert_allclose(
        matrices @ matrices.mT, np.broadcast_to(np.eye(3), matrices.shape), atol=1e-12
    )
    # On the sphere in three dimensions, each coordinate is uniform.
    assert stats.kstest(matrices[:, 0, 0], stats.uniform(-1, 2).cdf).pvalue > 0.01
    assert abs(np.linalg.det(matrices).mean()) < 0.05


def test_keys_without_a_generator_differ():
    assert generate_key(1).fingerprint != generate_key(1).fingerprint


def test_silence_survives():
    key = generate_key(3)
    assert not decrypt(encrypt(np.zeros(100), key), key).any()


@pytest.mark.parametrize("waveform", [np.zeros(9), np.zeros((100, 2)), np.full(100, np.nan)])
def test_unusable_waveforms_are_refused(waveform):
    with pytest.raises(InputError):
        encrypt(waveform, generate_key(1))


@pytest.mark.parametrize(
    "shape", [(0, 10, 5), (10**9, 10, 5), (1, 5, 10), (1, 10, 0), (1, 10**5, 1)]
)
def test_impossible_keys_are_refused(shape):
    with pytest.raises(InputError):
        generate_key(*shape)


def test_a_ciphertext_in_memory_is_neither_opened_nor_saved_with_another_key(rng, tmp_path):
    key, other = generate_key(3, rng=rng), generate_key(3, rng=rng)
    ciphertext = encrypt(rng.normal(size=500), key)
    with pytest.raises(InputError, match="another key"):
        decrypt(ciphertext, other)
    with pytest.raises(InputError, match="another key"):
        save_ciphertext(ciphertext, other, tmp_path / "secret.wav")
    assert not list(tmp_path.iterdir())
