"""Recognition and embedding, beside a plain transformers loop and, if installed, OpenVINO."""

import shutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from measure import command, timed, utterances

import leakbench as lb
from leakbench.speech.cipher import join_blocks, normalised
from leakbench.speech.models.backends import Statistics
from leakbench.speech.models.inference import frame
from leakbench.speech.models.sources import DEFAULT_MODEL
from leakbench.speech.models.store import redescribed

Run = Callable[[list[np.ndarray]], list[Any]]
Finish = Callable[[np.ndarray, list[torch.Tensor]], Any]  # from a waveform and the model's outputs
ROUNDS = 3


def plain_loop(model: Any, finish: Finish) -> Run:
    @torch.inference_mode()
    def run(waveforms: list[np.ndarray]) -> list[Any]:
        return [finish(x, model(torch.from_numpy(normalised(x))[None])) for x in waveforms]

    return run


def with_openvino(model: Any, finish: Finish, hint: str) -> Run:
    import openvino

    graph = openvino.convert_model(model, example_input=torch.randn(1, 16_000), input=[[1, -1]])
    settings = {"INFERENCE_PRECISION_HINT": "bf16", "PERFORMANCE_HINT": hint}
    queue = openvino.AsyncInferQueue(openvino.compile_model(graph, "CPU", settings))

    def run(waveforms: list[np.ndarray]) -> list[Any]:
        outputs = {}
        queue.set_callback(
            lambda done, i: outputs.update({i: [torch.tensor(t.data) for t in done.output_tensors]})
        )
        for index, waveform in enumerate(waveforms):
            queue.start_async([normalised(waveform)[None]], index)
        queue.wait_all()
        return [finish(x, outputs[index]) for index, x in enumerate(waveforms)]

    return run


def baselines(model: Any, finish: Finish) -> dict[str, Run]:
    hints = ("LATENCY", "THROUGHPUT") if find_spec("openvino") else ()
    return {"transformers loop, float32": plain_loop(model, finish)} | {
        f"OpenVINO bfloat16, {hint.lower()}": with_openvino(model, finish, hint) for hint in hints
    }


def race(
    contenders: dict[str, Run], waveforms: list[np.ndarray], judge: Callable[[list[Any]], str]
) -> None:
    """They warm up, then take turns, so that a drift of the machine hits all alike."""
    seconds, size = sum(map(len, waveforms)) / 16_000, -(-len(waveforms) // ROUNDS)
    times, results = dict.fromkeys(contenders, 0.0), {name: [] for name in contenders}
    for run in contenders.values():
        run([waveforms[0][:16_000]] * 2)
    for start in range(0, len(waveforms), size):
        for name, run in contenders.items():
            spent, part = timed(run, waveforms[start : start + size], repeats=1)
            times[name] += spent
            results[name] += part
    print(f"{len(waveforms)} utterances, {seconds:.0f} s")
    for name, spent in times.items():
        print(
            f"{name}: {seconds / spent:.1f} x real time, "
            f"{next(iter(times.values())) / spent:.2f} x the loop, {judge(results[name])}"
        )


def transcribing(service: lb.Service) -> Run:
    return lambda waveforms: list(service.transcribe_all(waveforms))


def decoding(head: Any) -> Finish:
    return lambda _, outputs: head.decode(outputs[0][0])


def recognition(corpus: Path, scratch: Path, count: int) -> None:
    sample, service = utterances(corpus, count), lb.Service()
    waveforms, truth = [u.read() for u in sample], [u.text for u in sample]
    model = transformers.AutoModelForCTC.from_pretrained(DEFAULT_MODEL)
    contenders = baselines(model, decoding(service.network.head))
    contenders["leakbench"] = transcribing(service)
    for precision in ("bfloat16", "float32") if service.runner.hardware.precision == "int8" else ():
        contenders[f"leakbench, {precision}"] = transcribing(lb.Service(precision=precision))

    def judge(texts: list[str]) -> str:
        return f"WER {100 * lb.word_errors(truth, texts).wer:.2f}"

    race(contenders, waveforms, judge)

    rng = np.random.default_rng(0)
    attacked = [
        join_blocks(lb.encrypt(x, lb.generate_key(1, rng=rng)).blocks, 5) for x in waveforms
    ]
    for name in ("transformers loop, float32", "leakbench"):
        print(f"Ignorant attacker at N = 1, {name}: {judge(contenders[name](attacked))}")

    (scratch / "audio").mkdir()
    for utterance in sample:
        shutil.copy(utterance.path, scratch / "audio")
    print(f"leakbench transcribe, one file: {command('transcribe', sample[0].path)}")
    print(f"leakbench transcribe, all: {command('transcribe', scratch / 'audio')}")


class Layers(torch.nn.Module):
    """The first four layers of the default model, giving the state before and after each."""

    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(DEFAULT_MODEL, num_hidden_layers=4)

    def forward(self, waveform: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.model(waveform, output_hidden_states=True).hidden_states


def embedding(corpus: Path, scratch: Path, count: int) -> None:
    """The baselines compute the same layers, and the same untrained back end pools them all."""
    sample, network = utterances(corpus, count), lb.load_model()
    waveforms, backend = [u.read() for u in sample], Statistics(network.config, [3, 4])
    weights = {f"backends.statistics.{name}": value for name, value in backend.state_dict().items()}
    service = lb.Service(redescribed(network, weights, backends={"statistics": {"layers": [3, 4]}}))

    def pooled(waveform: np.ndarray, outputs: list[torch.Tensor]) -> np.ndarray:
        states = [state[0] for state in outputs]
        vector = backend(states, service.runner.energy(frame(network, waveform), states)).numpy()
        return vector / np.linalg.norm(vector)

    def judge(vectors: list[np.ndarray]) -> str:
        centred = np.stack(vectors) - np.mean(vectors, 0)
        unit = centred / np.linalg.norm(centred, axis=1, keepdims=True)
        pairs, speakers = np.triu_indices(len(sample), 1), np.array([u.speaker for u in sample])
        same = np.equal.outer(speakers, speakers)
        return f"EER {100 * lb.eer((unit @ unit.T)[pairs], same[pairs]):.2f}"

    ours = {"leakbench": lambda inputs: list(service.embed_all(inputs))}
    race(baselines(Layers().eval(), pooled) | ours, waveforms, judge)


def encrypted_model(corpus: Path, scratch: Path, count: int) -> None:
    """The models take turns on each utterance, so that a drift of the machine hits all alike."""
    network, waveforms = lb.load_model(), [u.read() for u in utterances(corpus, count // 10)]
    keys = {n: lb.generate_key(n) for n in (9, 64)}
    services = {0: lb.Service(network)} | {
        n: lb.Service(lb.encrypt_model(network, key)) for n, key in keys.items()
    }
    totals = dict.fromkeys(services, 0.0)
    for waveform in waveforms:
        for n, service in services.items():
            totals[n] += timed(
                service.transcribe, lb.encrypt(waveform, keys[n]) if n else waveform
            )[0]
    for n in keys:
        print(
            f"Encrypted model, N = {n}: {totals[n] / totals[0] - 1:+.1%} time against the plain one"
        )
