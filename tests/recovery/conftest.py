import numpy as np
import pytest
from scipy.signal import lfilter


@pytest.fixture(scope="session")
def speech():
    """Make 16-bit audio like speech: pulses through moving resonances, with pauses."""

    def make(seconds=1.5, seed=0):
        rng = np.random.default_rng(seed)
        parts = []
        for index in range(int(seconds * 10)):
            poles = 0.95 * np.exp(1j * rng.uniform([0.1, 0.4, 0.9], [0.3, 0.8, 1.6]))
            source = 0.05 * rng.standard_normal(1600)
            pulses = np.cumsum(rng.integers(70, 160) + rng.integers(-4, 5, 30))
            source[pulses[pulses < 1600]] += 1
            part = lfilter([1], np.poly([*poles, *poles.conj(), 0.5]).real, source)
            parts.append(part / part.std() * (15 if index % 5 == 2 else rng.uniform(500, 3000)))
        samples = np.concatenate(parts)
        return (np.rint(samples + rng.normal(0, 3, len(samples))) / 32768).astype(np.float32)

    return make


@pytest.fixture(scope="session")
def snr():
    """The SNR in dB of an estimate, at the best gain, polarity and offset."""

    def measure(truth, estimate):
        terms = np.stack([estimate[: len(truth)], np.ones(len(truth))], 1)
        error = truth - terms @ np.linalg.lstsq(terms, truth.astype(float))[0]
        return 10 * np.log10(truth.var() / (error.var() + 1e-40))

    return measure
