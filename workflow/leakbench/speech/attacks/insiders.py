"""Attackers who hold more than the ciphertext: some plaintext, or the encrypted model."""

from leakbench.errors import InputError
from leakbench.speech.attacks.ignorant import adjust_time_scale
from leakbench.speech.attacks.procrustes import key_from_kernels, key_from_plaintext
from leakbench.speech.attacks.threats import Guess, Intercepted, KnownPlaintext, ServerView
from leakbench.speech.cipher import join_blocks, rotate
from leakbench.speech.keys import Key


def _opened(intercepted: Intercepted, key: Key) -> Guess:
    return Guess(join_blocks(rotate(intercepted.blocks, key.matrices.mT), key.stride), True, key)


def known_plaintext(view: KnownPlaintext) -> Guess:
    try:
        return _opened(view, key_from_plaintext(view.blocks, view.opening, view.stride))
    except InputError:  # the opening is digital silence
        return Guess(adjust_time_scale(view), claimed=False)


def server(view: ServerView) -> Guess:
    return _opened(view, key_from_kernels(view.encrypted_kernels, view.public_kernel, view.stride))
