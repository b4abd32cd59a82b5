"""The server, which holds the encrypted model and can download the public checkpoint."""

from leakbench.speech.attacks.procrustes import key_from_kernels
from leakbench.speech.attacks.threats import Guess, Intercepted, ServerView
from leakbench.speech.cipher import join_blocks, rotate
from leakbench.speech.keys import Key


def open_with(intercepted: Intercepted, key: Key) -> Guess:
    return Guess(join_blocks(rotate(intercepted.blocks, key.matrices.mT), key.stride), True, key)


def server(view: ServerView) -> Guess:
    key = key_from_kernels(view.encrypted_kernels, view.public_kernel, view.stride)
    return open_with(view, key)
