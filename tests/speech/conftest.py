import numpy as np
import pytest
import soundfile
import tiny
import tiny_hub


@pytest.fixture(scope="session")
def recordings():
    return sorted((tiny.DEMO_CORPUS / "test").rglob("*.flac"))


@pytest.fixture
def speech(recordings):
    return soundfile.read(recordings[0], dtype="float32")[0]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with tiny_hub.serving(tmp_path / "hub-cache", monkeypatch) as served:
        yield served
