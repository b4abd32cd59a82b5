"""A small network that learns what the linear inverse of a scheme leaves over."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from leakbench.templates.attacks.interface import Background, Observation
from leakbench.templates.attacks.learnt_linear import LinearInverse, draw_white
from leakbench.templates.priors.gaussian import Gaussian
from leakbench.templates.training import (
    DEVICE,
    hold_out,
    perceptron,
    predict,
    reduced_precision,
    seed_torch,
    tensor,
    train,
)

BATCH, WIDTH, LEARNING_RATE = 256, 256, 3e-3
LINEAR_ENOUGH = 0.9  # of the variance; the linear inverse then leaves too little to learn


@dataclass
class LearntNetwork:
    background: Background
    draws: int
    steps: int
    knows_parameters = False

    def reconstruct(self, observed: Observation) -> np.ndarray:
        prior, rng = Gaussian(self.background.samples), self.background.rng
        vectors = prior.vectors(draw_white(prior, self.draws, observed, rng))
        linear = LinearInverse(observed.protect(vectors), vectors)
        if linear.explained > LINEAR_ENOUGH:
            return linear(observed.templates)
        scale = float(vectors.std())
        left = (vectors - linear.mean - linear.inputs @ linear.weights) / scale
        (inputs, held_inputs), (targets, held_targets) = hold_out(linear.inputs), hold_out(left)
        seed_torch(rng)
        network = perceptron(inputs.shape[1], targets.shape[1], WIDTH, depth=1).to(DEVICE)

        def loss() -> Tensor:
            rows = rng.integers(len(inputs), size=BATCH)
            with reduced_precision():
                outputs = network(tensor(inputs[rows]))
            return (outputs.float() - tensor(targets[rows])).square().mean()

        def validate() -> float:
            return float(np.square(predict(network, held_inputs) - held_targets).mean())

        curve = train(network, loss, self.steps, LEARNING_RATE, rng, validate)
        self.background.curves[observed.encoder] = curve
        correction = predict(network, linear.encode(observed.templates))
        return linear(observed.templates) + scale * correction
