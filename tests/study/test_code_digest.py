import pytest

from leakbench.engine.code_digest import code_digest

SOURCE = "import helper\n\ndef attack(x):\n    return helper.undo(x, 2)\n"


def digest(folder, source=SOURCE, helper="def undo(x, n): return x / n", unused=""):
    folder.mkdir()
    for name, text in (("attack", source), ("helper", helper), ("unused", unused)):
        (folder / f"{name}.py").write_text(text)
    return code_digest(f"{folder}/attack.py:attack")


@pytest.mark.parametrize(
    ("change", "matters"),
    [
        ({"source": SOURCE.replace("2", "3")}, True),
        ({"helper": "def undo(x, n): return x * n"}, True),
        ({"source": '"""About."""\n' + SOURCE.replace("(x, 2)", "(\nx, 2)  # why")}, False),
        ({"unused": "x = 1"}, False),
    ],
)
def test_the_digest_follows_the_code_that_runs_and_nothing_else(tmp_path, change, matters):
    assert (digest(tmp_path / "before") != digest(tmp_path / "after", **change)) == matters
