import pytest
from report import invented

from leakbench.report.build import build


@pytest.fixture(scope="session")
def whole_study(tmp_path_factory):
    return invented.whole_study(tmp_path_factory.mktemp("invented"))


@pytest.fixture(scope="session")
def report(tmp_path_factory, whole_study):
    out = tmp_path_factory.mktemp("a report")
    build(out, *whole_study)
    return out
