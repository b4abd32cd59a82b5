import ast

import pytest

from leakbench.engine.code_digest import _condensed, code_digest, is_sentence
from leakbench.project import PACKAGE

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


@pytest.mark.parametrize(
    ("code", "matters"),
    [
        ("raise ValueError('It was 1 and is wrong.')", False),
        ("raise ValueError(f'{x} is 1')", False),
        ("raise StopIteration(x + 1)", True),
        ("prompt = 'Please say 1 to me.'", True),
    ],
)
def test_of_a_users_code_only_the_wording_of_errors_is_ignored(tmp_path, code, matters):
    before, after = (digest(tmp_path / n, source=code.replace("1", n)) for n in "12")
    assert (before != after) == matters


@pytest.mark.parametrize(
    "code",
    [
        "\"role == 'attack' and metric in @wanted\"",
        "'Kids are talking by the door'",
        "'ab, bc, cd -> ad'",
        "f'{block_size} {stride} {normalise:d} {rate}'",
        "f'# leakbench-templates {VERSION} projection {fingerprint}'",
    ],
)
def test_queries_formats_and_transcripts_are_not_taken_for_messages(code):
    assert not is_sentence(ast.parse(code, mode="eval").body)


@pytest.mark.parametrize(
    ("use", "matters"),
    [("raise ValueError(f'{a}')", False), ("return a", True), ("return x.query('@a')", True)],
)
def test_a_variables_text_is_ignored_only_if_nothing_but_messages_uses_it(use, matters):
    source = "def f(x):\n    a = 'WORD' if x else 'other'\n    " + use
    before, after = (_condensed(None, source.replace("WORD", n), prose=True) for n in "12")
    assert (before != after) == matters


def test_the_package_never_computes_with_a_sentence():
    """It would be missing from the digest. Only the report's digest has its sentences."""
    methods = {"split", "query", "eval", "compile", "search", "match", "fullmatch", "sub", "encode"}
    methods |= {"replace", "startswith", "endswith", "partition", "get", "lower", "upper"}
    used = []
    for file in (file for file in PACKAGE.rglob("*.py") if file.parent.name != "report"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            operands = []
            if isinstance(node, ast.Compare):
                operands = [
                    part for side in (node.left, *node.comparators) for part in ast.walk(side)
                ]
            elif isinstance(node, ast.Subscript | ast.Dict):
                operands = node.keys if isinstance(node, ast.Dict) else [node.slice]
            elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in methods:
                operands = [node.func.value, *node.args[:1]]
            texts = (each for each in operands if isinstance(each, ast.Constant | ast.JoinedStr))
            used += [f"{file}:{text.lineno}" for text in texts if is_sentence(text)]
    assert not used
