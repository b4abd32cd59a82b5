"""An attacker who knows how the recording opens."""

from leakbench.errors import InputError
from leakbench.speech.attacks.ciphertext_only import recover_key
from leakbench.speech.attacks.procrustes import key_from_plaintext
from leakbench.speech.attacks.server import open_with
from leakbench.speech.attacks.threats import Guess, KnownPlaintext


def known_plaintext(view: KnownPlaintext) -> Guess:
    try:
        return open_with(view, key_from_plaintext(view.blocks, view.opening, view.stride))
    except InputError:  # the opening is digital silence, but the ciphertext alone may do
        return recover_key(view)
