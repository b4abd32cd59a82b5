"""How far reconstructions lie from their sources."""

import numpy as np

from leakbench.errors import InputError


def squared_errors(sources: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """The mean squared error of each row."""
    return np.square(np.subtract(sources, estimates, dtype=np.float64)).mean(axis=-1)


def nmse(sources: np.ndarray, estimates: np.ndarray, mean: np.ndarray | float) -> float:
    """Mean squared error, divided by that of guessing the training `mean` for every source.

    0 is a perfect reconstruction, and 1 is no better than having no template.
    """
    if np.shape(sources) != np.shape(estimates):
        raise InputError(
            f"The sources have shape {np.shape(sources)} and the estimates "
            f"{np.shape(estimates)}. Give one estimate for each source."
        )
    baseline = squared_errors(sources, np.asarray(mean)).sum()
    if not baseline:
        raise InputError("Every source equals the mean, so NMSE is undefined. Give other sources.")
    return float(squared_errors(sources, estimates).sum() / baseline)
