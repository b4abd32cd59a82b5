"""The ignorant attacker with the paper's 4 kHz low-pass filter."""

import numpy as np
from scipy.signal import firwin, oaconvolve

from leakbench.speech.attacks.ignorant import adjust_time_scale
from leakbench.speech.attacks.threats import Intercepted

_TAPS = firwin(101, 4000, fs=16_000)


def low_pass(intercepted: Intercepted) -> np.ndarray:
    return oaconvolve(adjust_time_scale(intercepted), _TAPS, "same").astype(np.float32)
