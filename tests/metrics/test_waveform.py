import numpy as np
import pytest

from leakbench.metrics.waveform import fidelity

RECORDING = np.random.default_rng(0).normal(0, 0.1, 48_000).astype(np.float32)


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.99])
def test_missing_samples_count_as_error(share):
    found = fidelity(RECORDING, RECORDING[: round(share * len(RECORDING))])
    assert found.snr == pytest.approx(-10 * np.log10(1 - share), abs=0.3)
    assert not found.exact


def test_what_block_framing_drops_or_pads_is_no_error():
    for recovered in (RECORDING[:-4], np.pad(RECORDING, (0, 4))):
        found = fidelity(RECORDING, recovered)
        assert found.exact and found.snr == 150
