"""Training a network to turn codes into their sources (eq. 9)."""

from collections.abc import Callable

import numpy as np
from torch import Tensor, nn

from leakbench.templates.attacks.interface import Background
from leakbench.templates.training import hold_out, predict, reduced_precision, tensor, train


def fit_decoder(
    network: nn.Module,
    encode: Callable[[np.ndarray], np.ndarray],
    background: Background,
    steps: int,
    batch: int,
    learning_rate: float,
) -> list[float]:
    """Minimise the squared error on pairs encoded on the fly. Returns the validation curve."""
    training, validation = hold_out(background.samples)
    validation_codes = encode(validation)

    def loss() -> Tensor:
        samples = training[background.rng.integers(len(training), size=batch)]
        with reduced_precision():
            estimates = network(tensor(encode(samples)))
        return (estimates.float() - tensor(samples)).square().mean()

    def validate() -> float:
        return float(np.square(predict(network, validation_codes) - validation).mean())

    return train(network, loss, steps, learning_rate, background.rng, validate)
