import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from leakbench.cli.main import main

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _without_speechbrains_lazy_aliases():
    """Hypothesis inspects every loaded module, which makes these import optional libraries."""
    for name, module in list(sys.modules.items()):
        if type(module).__module__ == "speechbrain.utils.importutils":
            del sys.modules[name]


@pytest.fixture(scope="session")
def shared_data():
    if "LEAKBENCH_DATA" not in os.environ:
        pytest.skip("LEAKBENCH_DATA does not name a folder with LibriSpeech/, mnist/ and vectors/")
    return Path(os.environ["LEAKBENCH_DATA"])


@pytest.fixture
def run_cli(capsys):
    def run(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    from tiny import save_checkpoint  # imports torch, which most tests do not need

    return save_checkpoint(tmp_path_factory.mktemp("checkpoint"))
