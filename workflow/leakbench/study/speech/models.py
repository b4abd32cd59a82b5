"""The recogniser and the verifiers of a job, which compute nothing twice."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from leakbench.errors import InputError
from leakbench.metrics.waveform import fidelity
from leakbench.speech.models.sources import geometry

if TYPE_CHECKING:
    from leakbench.speech.models.inference import Runner
    from leakbench.speech.models.network import Network

# Closer than 16-bit rounding brings speech, two inputs are the same signal.
SAME_SIGNAL_DB = 80.0
Output = dict[str, Any]  # `text`, and `embeddings` by verifier, not yet whitened
Known = list[tuple[np.ndarray, Output]]
Shapes = Mapping[str, Mapping[str, Any]]  # the arguments of each kind of back end


def with_backends(network: "Network", shapes: Shapes, **changes: Any) -> "Network":
    """The network with these back ends only. Those that it lacks are new."""
    from leakbench.speech.models.backends import KINDS
    from leakbench.speech.models.store import redescribed

    weights: dict[str, Any] = {}
    for kind in sorted(set(shapes) - set(network.backends)):
        backend = KINDS[kind](network.config, **shapes[kind])
        if backend.depth > network.depth:
            raise InputError(f"The verifier asks for layer {backend.depth} of {network.depth}.")
        weights |= {f"backends.{kind}.{name}": w for name, w in backend.state_dict().items()}
    return redescribed(
        network, weights, backends={k: dict(s) for k, s in shapes.items()}, **changes
    )


class Models:
    """The network is loaded when it is first needed: an exact attack never needs it."""

    def __init__(
        self, model: Sequence[Path], precision: str, backends: Shapes | None = None
    ) -> None:
        self.model, self.precision, self.backends = model, precision, backends or {}
        self.geometry, self._lock = geometry(model[0]), threading.Lock()
        self._runner: Runner | None = None

    @property
    def runner(self) -> "Runner":
        with self._lock:
            if self._runner is None:
                from leakbench.speech.models.inference import Runner
                from leakbench.speech.models.store import load_network

                network = with_backends(load_network(*self.model), self.backends)
                self._runner = Runner(network, self.precision, pooled=True)
        return self._runner

    def is_same(self, first: np.ndarray, second: np.ndarray) -> bool:
        """Whether the network cannot tell them apart. Without normalisation, level would count."""
        if not self.geometry.normalise or abs(len(first) - len(second)) >= self.geometry.stride:
            return False
        match = fidelity(first, second)
        return match.same_polarity and match.snr > SAME_SIGNAL_DB

    def run(self, waveform: np.ndarray, words: bool = True, known: Known | None = None) -> Output:
        """Reuse a result in `known` if it came from the same signal, and add a new one to it."""
        for earlier, output in known or ():
            if (output["text"] is not None or not words) and self.is_same(earlier, waveform):
                return self.part_of(output, words)
        from leakbench.speech.models.inference import frame

        network = self.runner.network
        padded = np.pad(waveform, (0, max(network.span - len(waveform), 0)))
        result = self.runner.hear(frame(network, padded), words)
        output = {"text": result.text, "embeddings": result.embeddings}
        if known is not None:
            known.append((waveform, output))
        return output

    def part_of(self, output: Output, words: bool) -> Output:
        """What these models would have given, of another job's output."""
        embeddings = {kind: output["embeddings"][kind] for kind in self.backends}
        return {"text": output["text"] if words else None, "embeddings": embeddings}
