"""The paper's first scenario: listen to the ciphertext, at its original speed."""

import numpy as np

from leakbench.speech.attacks.threats import Intercepted
from leakbench.speech.cipher import join_blocks


def adjust_time_scale(intercepted: Intercepted) -> np.ndarray:
    return join_blocks(intercepted.blocks, intercepted.stride)
