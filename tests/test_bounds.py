import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

DECLARED = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
BOUNDS = {r.name: r.specifier for r in map(Requirement, DECLARED["dependencies"])}
BOUNDS["python"] = SpecifierSet(DECLARED["requires-python"])


def test_every_dependency_has_a_lower_bound():
    assert [name for name, bound in BOUNDS.items() if "0.0.1" in bound] == []


@pytest.mark.parametrize(
    "name, version",
    [
        ("python", "3.11.3"),  # no tar filters
        ("transformers", "5.15.1"),
        ("speechbrain", "1.0.3"),
        ("huggingface-hub", "1.26.0"),
        ("onnxruntime", "1.28.0"),
    ],
)
def test_versions_known_to_fail_cannot_be_installed(name, version):
    assert version not in BOUNDS[name]
