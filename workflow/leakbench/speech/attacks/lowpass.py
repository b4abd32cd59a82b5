"""The ignorant attacker with the paper's 4 kHz low-pass filter."""

import numpy as np
from scipy.signal import butter, sosfilt

from leakbench.speech.attacks.ignorant import adjust_time_scale
from leakbench.speech.attacks.threats import Intercepted

# The paper gives only the cut-off. A steep filter hinders this attacker: docs/threat-models.md.
_BIQUAD = butter(2, 4000, fs=16_000, output="sos")


def low_pass(intercepted: Intercepted) -> np.ndarray:
    return sosfilt(_BIQUAD, adjust_time_scale(intercepted)).astype(np.float32)
