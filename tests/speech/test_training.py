import numpy as np
import pytest
import tiny
import torch

from leakbench.corpora.sources import read_corpus
from leakbench.metrics.verification import eer
from leakbench.papers.orthogonal.scheme import Orthogonal
from leakbench.speech.attacks.ignorant import adjust_time_scale
from leakbench.speech.models.checkpoints import load_model
from leakbench.speech.models.inference import Runner
from leakbench.speech.training.examples import Examples
from leakbench.speech.training.fine_tuning import Recipe, _in_step, _speaker_check, fine_tune
from leakbench.speech.training.loop import Phase, train
from leakbench.speech.training.whitening import fit_whitening
from leakbench.study.speech.sampling import hold_out

CORPUS = read_corpus(tiny.DEMO_CORPUS / "train").utterances


def hear(utterance, recording, rng):
    scheme = Orthogonal(3)
    return adjust_time_scale(scheme.intercept(scheme.protect(recording, rng, scheme.keygen(rng))))


def tune(checkpoint, path, recipe, fail_at=None):
    calls = iter(range(10**6))

    def fragile(*arguments):
        if next(calls) == fail_at:
            raise KeyboardInterrupt
        return hear(*arguments)

    training, validation = hold_out(CORPUS, 1, 2)
    examples = Examples(training, fragile, 1), Examples(validation, hear, 2)
    return fine_tune(
        load_model(checkpoint), Runner(load_model(checkpoint)), *examples, recipe, 4, path
    )


@pytest.mark.parametrize("fail_at", [3, 5, 7], ids=["in matching", "between phases", "in ctc"])
def test_killed_training_resumes_with_the_same_result(checkpoint, tmp_path, fail_at, capsys):
    recipe = Recipe(4, 4, 1, 1, 1e-3, 1e-3, 0)
    weights, history = tune(checkpoint, tmp_path / "whole", recipe)
    with pytest.raises(KeyboardInterrupt):
        tune(checkpoint, tmp_path / "killed", recipe, fail_at)
    resumed, resumed_history = tune(checkpoint, tmp_path / "killed", recipe)
    assert f"Resuming from step {fail_at - 1}" in capsys.readouterr().out
    assert resumed_history == history and not history[0]["kept"]
    assert all(torch.equal(weights[name], resumed[name]) for name in weights)


def test_the_papers_recipe_trains_the_head_faster_than_the_front_end(checkpoint, tmp_path):
    before = load_model(checkpoint).state_dict()
    weights, history = tune(checkpoint, tmp_path / "c", Recipe(0, 8, 2, None, 0, 1e-4, 5e-3))
    moved = {name: (weight - before[name]).abs().max() for name, weight in weights.items()}
    assert (
        moved["head.layers.0.weight"]
        > 20 * moved["trunk.encoder.layers.1.attention.v_proj.weight"]
        > 0
    )
    assert history[-1]["validation_loss"] < history[0]["validation_loss"]


def test_the_best_validated_weights_are_kept(tmp_path):
    x = torch.zeros(1)
    phase = Phase(40, [([x], 0.1)], lambda step: [(x - 3).square().sum()])
    history = train(
        {"x": x}, [phase], lambda: {"validation_loss": abs(x.item() - 1)}, 8, tmp_path / "c"
    )
    [kept] = [check for check in history if check["kept"]]
    assert 0 < kept["step"] < 40 and abs(x.item() - 1) == kept["validation_loss"] < 0.3


def test_an_attacker_on_the_speaker_keeps_its_best_eer_whatever_the_words_do(tmp_path):
    x, rates = torch.zeros(1), iter([(5, 40), (30, 10), (4, 35)])

    def validate():
        wer, eer = next(rates)
        counts = {"validation_words": 300, "validation_targets": 36, "validation_loss": 1}
        return counts | {"validation_wer": wer, "validation_eer": eer}

    phase = Phase(2, [([x], 0.1)], lambda step: [x.sum()])
    history = train({"x": x}, [phase], validate, 2, tmp_path / "c")
    assert [check["kept"] for check in history] == [False, True, False]


def test_validation_on_the_speaker_is_perfect_only_if_the_voice_comes_through():
    generator = torch.Generator().manual_seed(0)
    voices = torch.randn(9, 1, 32, generator=generator).repeat_interleave(5, 0)
    noise = 0.1 * torch.randn(45, 2, 32, generator=generator)
    assert _speaker_check(voices + noise, CORPUS) == {
        "validation_eer": 0,
        "validation_targets": 180,
    }
    hidden = voices * torch.tensor([0, 1])[:, None] + noise
    assert _speaker_check(hidden, CORPUS)["validation_eer"] > 40


def test_validation_speakers_are_held_out():
    training, validation = hold_out(CORPUS, 2, 6)
    assert len({u.speaker for u in validation}) == 2
    assert not {u.speaker for u in validation} & {u.speaker for u in training}


def test_each_use_of_an_utterance_has_a_fresh_key():
    examples = Examples(CORPUS, hear, 0)
    first, again, second = (examples.pair(0, draw)[2] for draw in (0, 0, 1))
    assert np.array_equal(first, again) and not np.allclose(first, second, atol=0.1)


def test_whitening_removes_a_nuisance_shared_by_all_speakers(rng):
    speakers = np.repeat(np.arange(60), 8)
    nuisance = 10 * rng.normal(size=(480, 3)) @ rng.normal(size=(3, 40))
    vectors = torch.tensor(
        rng.normal(size=(60, 40))[speakers] + nuisance + 0.3 * rng.normal(size=(480, 40))
    ).float()
    centre, whitening = fit_whitening(vectors[:320], list(speakers[:320]), 0.01)

    def error(embeddings):
        unit, pairs = torch.nn.functional.normalize(embeddings).numpy(), np.triu_indices(160, 1)
        return eer((unit @ unit.T)[pairs], np.equal.outer(speakers[320:], speakers[320:])[pairs])

    assert error((vectors[320:] - centre) @ whitening) < 0.02 < 0.3 < error(vectors[320:])


def test_frames_that_are_out_of_step_are_matched_by_their_mean_alone():
    target = torch.randn(200, 16, generator=torch.Generator().manual_seed(0))
    assert _in_step(target, target + 0.5) is target
    late = target.roll(8, 0) + 1
    assert torch.allclose(_in_step(target, late), late - 1, atol=1e-5)


def test_spelling_and_decoding_are_inverse(checkpoint):
    head = load_model(checkpoint).head
    tokens = torch.stack([head.spell("IT'S A BOOK"), torch.zeros(11).long()], 1).flatten()
    assert head.decode(torch.nn.functional.one_hot(tokens, 33)) == "IT'S A BOOK"


def test_a_model_near_its_goal_takes_a_third_of_the_steps(checkpoint, tmp_path):
    def steps(started):
        recipe = Recipe(12, 0, 1, 1, 1e-3, 0, 0, started=started)
        return tune(checkpoint, tmp_path / str(started), recipe)[1][-1]["step"]

    assert (steps(False), steps(True)) == (12, 4)
