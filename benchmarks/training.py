"""The time that attacker training takes to reach the WER of plain float32 CTC fine-tuning.

Both get the same time-scale adjusted input at N = 1, so that only the training is compared.
"""

import time
from pathlib import Path

import numpy as np
import torch
import transformers
from inference import decoding, plain_loop
from measure import timed, utterances

import leakbench as lb
from leakbench.corpora.corpus import Utterance
from leakbench.papers.orthogonal.scheme import Orthogonal
from leakbench.speech.attacks.ignorant import adjust_time_scale
from leakbench.speech.cipher import normalised
from leakbench.speech.models.inference import Runner
from leakbench.speech.models.sources import DEFAULT_MODEL
from leakbench.speech.training.examples import Examples
from leakbench.speech.training.fine_tuning import Recipe, fine_tune
from leakbench.speech.training.loop import rate_factor
from leakbench.study.speech.sampling import hold_out
from leakbench.study.speech.settings import SemiInformedSettings

BASELINE_STEPS, BASELINE_RATE = 60, 2e-5  # at 1e-4 it collapses to blanks


def hear(utterance: Utterance, recording: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    scheme = Orthogonal(1)
    return adjust_time_scale(scheme.intercept(scheme.protect(recording, rng, scheme.keygen(rng))))


def attacker_training(corpus: Path, scratch: Path, count: int) -> None:
    training, validation = (
        Examples(part, hear, 0) for part in hold_out(utterances(corpus, 500), 8, 24)
    )
    heard = [validation.pair(index)[2] for index in range(len(validation.utterances))]
    truth, teacher = [u.text for u in validation.utterances], Runner(lb.load_model())
    head = teacher.network.head

    model = transformers.AutoModelForCTC.from_pretrained(DEFAULT_MODEL)
    optimiser, start = torch.optim.Adam(model.parameters()), time.perf_counter()
    for step in range(BASELINE_STEPS):
        utterance, _, waveform = training.pair(training.index(step), step)
        optimiser.param_groups[0]["lr"] = BASELINE_RATE * rate_factor(step, BASELINE_STEPS)
        model(
            torch.from_numpy(normalised(waveform))[None], labels=head.spell(utterance.text)[None]
        ).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
    budget = time.perf_counter() - start
    goal = 100 * lb.word_errors(truth, plain_loop(model, decoding(head))(heard)).wer
    print(f"Plain CTC, {BASELINE_STEPS} steps: {budget:.0f} s, WER {goal:.1f}")

    settings, one = SemiInformedSettings(), Examples(validation.utterances[:1], hear, 0)
    for steps in (40, 50, 60, 80):
        student, recipe = lb.load_model(), Recipe(steps, 0, 1, settings.layers, settings.rate, 0, 0)
        spent, _ = timed(
            fine_tune, student, teacher, training, one, recipe, 1, scratch / str(steps), repeats=1
        )
        wer = 100 * lb.word_errors(truth, list(lb.Service(student).transcribe_all(heard))).wer
        print(f"Feature matching, {steps} steps: {spent / budget:.2f} of that time, WER {wer:.1f}")
        if wer <= goal:
            break
