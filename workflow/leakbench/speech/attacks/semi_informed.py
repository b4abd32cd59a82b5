"""What an attacker who knows the scheme can do to a signal without any training."""

import numpy as np

from leakbench.speech.attacks.threats import Authorised, Informed
from leakbench.speech.cipher import join_blocks


def preprocess(view: Informed) -> np.ndarray:
    """Time-scale adjustment, or aligned blocks if the scheme says how."""
    align = view.protector and getattr(view.protector.scheme, "aligned_speech", None)
    return align(view.blocks) if align else join_blocks(view.blocks, view.stride)


def restore_with_own_key(view: Informed) -> np.ndarray:
    """A `restore` that hardly needs its key serves the attacker too."""
    assert view.protector
    return view.protector.restore(view.signal, view.protector.keygen(np.random.default_rng(0)))


def restore(view: Authorised) -> np.ndarray:
    assert view.protector
    return view.protector.restore(view.signal, view.key)
