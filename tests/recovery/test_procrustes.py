import numpy as np
import pytest

from leakbench.errors import InputError
from leakbench.speech.attacks.procrustes import key_from_kernels, key_from_plaintext, relative_keys
from leakbench.speech.cipher import encrypt, rotate
from leakbench.speech.keys import Key, generate_key


@pytest.mark.parametrize(("n_keys", "stride"), [(1, 5), (9, 5), (64, 5), (3, 10)])
def test_a_known_opening_at_any_level_gives_the_key(speech, n_keys, stride):
    plain, key = speech(), generate_key(n_keys, 10, stride, rng=np.random.default_rng(0))
    opening = 1000 * plain[: 12 * n_keys * stride + 10].astype(float) + 7
    for hint in (None, n_keys):
        found = key_from_plaintext(encrypt(plain, key).blocks, opening, stride, hint)
        np.testing.assert_allclose(found.matrices, key.matrices, atol=1e-4)
        assert found.estimated


@pytest.mark.parametrize(
    ("case", "cause"),
    [("short", "at least"), ("silent", "silent"), ("other", "opening"), ("late", "opening")],
)
def test_plaintext_that_cannot_fix_the_key_is_refused(speech, case, cause):
    plain = speech()
    blocks = encrypt(plain, generate_key(3, rng=np.random.default_rng(0))).blocks
    known = {"short": plain[:30], "silent": 0 * plain, "other": speech(seed=1), "late": plain[1:]}
    with pytest.raises(InputError, match=cause):
        key_from_plaintext(blocks, known[case], 5)


def test_the_server_finds_the_key_or_reduces_it_to_one_matrix(speech):
    rng = np.random.default_rng(0)
    key, kernel = generate_key(9, rng=rng), rng.standard_normal((10, 64))
    stored = (key.matrices.mT @ kernel).astype(np.float32)
    np.testing.assert_allclose(
        key_from_kernels(stored, kernel, 5).matrices, key.matrices, atol=1e-4
    )
    reduced = rotate(encrypt(speech(), key).blocks, relative_keys(stored, 5).matrices.mT)
    single = encrypt(speech(), Key(key.matrices[:1], 5)).blocks
    np.testing.assert_allclose(reduced, single, atol=1e-4)
    with pytest.raises(InputError, match="not rotations"):
        key_from_kernels(stored, rng.standard_normal((10, 64)), 5)
    with pytest.raises(InputError, match="rank"):
        key_from_kernels(stored[..., :6], kernel[:, :6], 5)
