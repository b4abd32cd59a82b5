import numpy as np
import pytest

from leakbench.audio import write_audio


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Write files into the working folder: a text as it is, or a number of samples as audio."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, content in (
            files if isinstance(files, dict) else dict.fromkeys(files, 800)
        ).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                (tmp_path / name).write_bytes(content.encode())
            else:
                write_audio(tmp_path / name, np.full(content, 0.1))

    return write
