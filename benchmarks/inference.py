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
from leakbench.speech.models.inference import frame
from leakbench.speech.models.sources import DEFAULT_MODEL

Recogniser = Callable[[list[np.ndarray]], list[str]]


def plain_loop(model: Any, decode: Callable[[torch.Tensor], str]) -> Recogniser:
    @torch.inference_mode()
    def run(waveforms: list[np.ndarray]) -> list[str]:
        inputs = (torch.from_numpy(normalised(x))[None].to(model.dtype) for x in waveforms)
        return [decode(model(x).logits[0]) for x in inputs]

    return run


def with_openvino(model: Any, decode: Callable[[torch.Tensor], str], hint: str) -> Recogniser:
    import openvino

    graph = openvino.convert_model(model, example_input=torch.randn(1, 16_000), input=[[1, -1]])
    settings = {"INFERENCE_PRECISION_HINT": "bf16", "PERFORMANCE_HINT": hint}
    queue = openvino.AsyncInferQueue(openvino.compile_model(graph, "CPU", settings))

    def run(waveforms: list[np.ndarray]) -> list[str]:
        logits = {}
        queue.set_callback(
            lambda done, i: logits.update({i: done.get_output_tensor(0).data.copy()})
        )
        for index, waveform in enumerate(waveforms):
            queue.start_async([normalised(waveform)[None]], index)
        queue.wait_all()
        return [decode(torch.from_numpy(logits[i][0])) for i in range(len(waveforms))]

    return run


def with_service(service: lb.Service) -> Recogniser:
    return lambda waveforms: list(service.transcribe_all(waveforms))


def recognition(corpus: Path, scratch: Path, count: int) -> None:
    sample = utterances(corpus, count)
    waveforms, truth = [u.read() for u in sample], [u.text for u in sample]
    seconds = sum(map(len, waveforms)) / 16_000
    service, model = lb.Service(), transformers.AutoModelForCTC.from_pretrained(DEFAULT_MODEL)
    decode = service.network.head.decode
    loop = plain_loop(model, decode)
    contenders: dict[str, Recogniser] = {"transformers loop, float32": loop}
    if find_spec("openvino"):
        for hint in ("LATENCY", "THROUGHPUT"):
            contenders[f"OpenVINO bfloat16, {hint.lower()}"] = with_openvino(model, decode, hint)
    contenders["leakbench"] = with_service(service)
    for precision in ("bfloat16", "float32") if service.runner.hardware.precision == "int8" else ():
        contenders[f"leakbench, {precision}"] = with_service(lb.Service(precision=precision))
    print(f"{len(sample)} utterances, {seconds:.0f} s")
    times = []
    for name, run in contenders.items():
        run([waveforms[0][:16_000]] * 2)
        spent, texts = timed(run, waveforms, repeats=1)
        times.append(spent)
        wer = 100 * lb.word_errors(truth, texts).wer
        print(
            f"{name}: {seconds / spent:.1f} x real time, "
            f"{times[0] / spent:.2f} x the loop, WER {wer:.2f}"
        )

    rng = np.random.default_rng(0)
    attacked = [
        join_blocks(lb.encrypt(x, lb.generate_key(1, rng=rng)).blocks, 5) for x in waveforms
    ]
    wers = [
        100 * lb.word_errors(truth, run(attacked)).wer for run in (loop, contenders["leakbench"])
    ]
    print("Ignorant attacker at N = 1: WER {:.2f} in the loop, {:.2f} in leakbench".format(*wers))

    (scratch / "audio").mkdir()
    for utterance in sample:
        shutil.copy(utterance.path, scratch / "audio")
    print(f"leakbench transcribe, one file: {command('transcribe', sample[0].path)}")
    print(f"leakbench transcribe, all: {command('transcribe', scratch / 'audio')}")


def embedding(corpus: Path, scratch: Path, count: int) -> None:
    """The loop computes the same layers, and the same untrained back end pools both."""
    from leakbench.speech.models.backends import Statistics
    from leakbench.speech.models.store import redescribed

    sample, network = utterances(corpus, count), lb.load_model()
    waveforms, backend = [u.read() for u in sample], Statistics(network.config, [3, 4])
    weights = {f"backends.statistics.{name}": value for name, value in backend.state_dict().items()}
    service = lb.Service(redescribed(network, weights, backends={"statistics": {"layers": [3, 4]}}))
    model = transformers.AutoModel.from_pretrained(DEFAULT_MODEL, num_hidden_layers=4)

    @torch.inference_mode()
    def one(waveform: np.ndarray) -> np.ndarray:
        output = model(torch.from_numpy(normalised(waveform))[None], output_hidden_states=True)
        states = [state[0] for state in output.hidden_states]
        vector = backend(states, service.runner.energy(frame(network, waveform), states)).numpy()
        return vector / np.linalg.norm(vector)

    def error(vectors: list[np.ndarray]) -> float:
        centred = np.stack(vectors) - np.mean(vectors, 0)
        unit, pairs = (
            centred / np.linalg.norm(centred, axis=1, keepdims=True),
            np.triu_indices(len(sample), 1),
        )
        speakers = np.array([u.speaker for u in sample])
        return 100 * lb.eer((unit @ unit.T)[pairs], np.equal.outer(speakers, speakers)[pairs])

    theirs, expected = timed(lambda: [one(x) for x in waveforms], repeats=1)
    ours, vectors = timed(lambda: list(service.embed_all(waveforms)), repeats=1)
    print(f"{theirs / ours:.2f} x the loop; EER {error(vectors):.2f} against {error(expected):.2f}")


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
