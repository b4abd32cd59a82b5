import pytest
import torch

from leakbench.speech.training.loop import Phase, added_nothing, is_improving, train
from leakbench.speech.training.muon import orthogonalised


def descend(path, goal, most_steps, fail_at=None):
    x = torch.zeros(1)

    def losses(step):
        if step == fail_at:
            raise KeyboardInterrupt
        return [(x - goal).abs().sum()]

    def validate():
        return {"validation_loss": 1 + abs(x.item() - goal)}

    return train({"x": x}, [Phase(20, [([x], 0.1)], losses)], validate, 2, path, most_steps)


@pytest.mark.parametrize("shape", [(20, 60), (60, 20)])
def test_muons_update_is_near_the_polar_factor(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalised(matrix) - left @ right, 2) < 0.35


def test_by_default_training_stops_and_says_that_it_was_improving(tmp_path):
    history = descend(tmp_path / "c", 4, 0)
    assert [check["step"] for check in history] == [0, 10, 20] and history[-1]["improving"]


def test_training_goes_on_until_it_converges(tmp_path):
    last = descend(tmp_path / "c", 2.5, 1000)[-1]
    assert 30 < last["step"] < 100 and not last["improving"] and last["validation_loss"] < 1.05


def test_training_is_flagged_if_it_still_improves_at_the_cap(tmp_path):
    history = descend(tmp_path / "c", 4, 37)
    assert [check["step"] for check in history] == [0, 10, 20, 30, 37] and history[-1]["improving"]


@pytest.mark.parametrize("fail_at", [15, 20, 25, 30, 41])
def test_extended_training_resumes_with_the_same_result(tmp_path, fail_at):
    with pytest.raises(KeyboardInterrupt):
        descend(tmp_path / "killed", 2.5, 1000, fail_at)
    assert descend(tmp_path / "killed", 2.5, 1000) == descend(tmp_path / "whole", 2.5, 1000)


@pytest.mark.parametrize(
    ("errors", "losses", "expected"),
    [
        ((10, 8), (1, 0.99), False),
        ((10, 6), (1, 1), True),
        ((10, 11), (1, 0.9), True),
        ((10, 20), (1, 0.9), False),
        ((10, 30, 10), (1, 2, 0.99), False),
        ((10, 10), (1, float("nan")), False),
    ],
)
def test_a_word_or_two_decides_nothing(errors, losses, expected):
    history = [
        {"validation_wer": count / 2, "validation_words": 200, "validation_loss": loss}
        for count, loss in zip(errors, losses, strict=True)
    ]
    assert is_improving(history) is expected


@pytest.mark.parametrize(
    ("measure", "errors", "losses", "expected"),
    [
        ("wer", (4, 4.4), (1, 0.95), True),
        ("wer", (4, 9), (1, 0.5), True),  # the start is kept
        ("wer", (12, 8), (1, 0.99), False),
        ("wer", (4, 4), (1, 0.8), False),
        ("wer", (90, 90), (1, 1), False),  # a failure must keep its row
        ("eer", (45, 45), (1, 1), False),
    ],
)
def test_training_is_needless_only_where_the_attack_worked_already(
    measure, errors, losses, expected
):
    history = [
        {"validation_wer": 3, "validation_words": 250, "validation_loss": loss}
        | {f"validation_{measure}": error}
        for error, loss in zip(errors, losses, strict=True)
    ]
    assert added_nothing(history) == expected
