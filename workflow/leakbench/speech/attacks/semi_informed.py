"""What the semi-informed attacker does to a signal before its fine-tuned model hears it."""

import numpy as np

from leakbench.speech.attacks.alignment import align
from leakbench.speech.attacks.threats import Informed
from leakbench.speech.cipher import join_blocks


def preprocess(view: Informed) -> np.ndarray:
    """The paper's time-scale adjustment, after aligning the classes of blocks if N is given."""
    blocks = view.blocks if view.n_keys is None else align(view.blocks, view.stride, view.n_keys)
    return join_blocks(blocks, view.stride)
