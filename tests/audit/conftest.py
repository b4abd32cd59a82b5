import sys

import pytest
from audit.inputs import write_inputs
from integration.lab import ROOT, Lab


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """A user's folder, which is also the current one."""
    (path := tmp_path / "my work").mkdir()
    write_inputs(path)
    monkeypatch.chdir(path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield Lab(path, {"PYTHONPATH": str(ROOT / "workflow")})
    sys.modules.pop("mine", None)
