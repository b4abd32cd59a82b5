"""The built-in attacks by name: where each is defined, and its options with their defaults."""

from collections.abc import Mapping
from typing import Any

from leakbench.errors import InputError

BUILT_IN: dict[str, tuple[str, dict[str, Any]]] = {
    "as-is": ("as_is:AsIs", {}),
    "known-pairs": ("learnt_linear:KnownPairs", {}),
    "learnt-linear": ("learnt_linear:LearntLinear", {"draws": 50}),
    "learnt-network": ("learnt_network:LearntNetwork", {"draws": 100, "steps": 300}),
    "search": ("search:Search", {"draws": 50, "chains": 8, "iterations": 15, "generations": 40}),
    "sampling": ("sampling:Sampling", {"chains": 2, "iterations": 200}),
    "restore": ("restore:Restore", {}),
    "pseudo-inverse": ("linear:PseudoInverse", {}),
    "ridge": ("linear:Ridge", {}),
    "descent-linear": ("descent:LinearDescent", {"iterations": 20}),
    "descent-threshold": ("descent:ThresholdDescent", {"iterations": 20}),
    "generative": ("generative:GenerativePrior", {"steps": 2000, "iterations": 60}),
    "cnn": ("cnn:PaperDecoder", {"steps": 3000, "further_steps": 750}),
    "regression": ("regression:Regression", {"pairs": 20_000}),
    "mlp": ("mlp:AmbiguizedDecoder", {"steps": 2000, "further_steps": 600}),
    "mixture": (
        "mixture:MixturePosterior",
        {"components": 400, "rank": 16, "refined": 12, "copies": 0},
    ),
    "bayes": (
        "bayes:Bayes",
        {"steps": 3000, "chains": 8, "components": 800, "rank": 16, "refined": 24, "copies": 0},
    ),
    "separator": (
        "separator:Separator",
        {"components": 200, "rank": 16, "refined": 4, "copies": 0},
    ),
}
# These need nothing of a scheme but to call it. The others need a method, or are STCA's.
GENERIC = ("as-is", "known-pairs", "learnt-linear", "learnt-network", "search")
NEEDS = {"sampling": "responses", "restore": "restore"}
# These have a `fit` that does not depend on S_ns, which a study runs as a job of its own.
FITTED = ("generative", "cnn", "mlp", "mixture", "bayes", "separator")
MOST = {
    "steps": 10_000_000,
    "further_steps": 10_000_000,
    "iterations": 100_000,
    "pairs": 1_000_000,
    "components": 100_000,
    "rank": 1024,
    "refined": 1024,
    "chains": 1024,
    "copies": 100,
    "draws": 10_000,
    "generations": 100_000,
}


def resolve(name: str, options: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the reference and full options of a built-in attack, or of "file.py:name"."""
    if ":" in name:
        return name, dict(options)
    if name not in BUILT_IN:
        raise InputError(
            f"There is no attack {name!r}. Choose from {', '.join(BUILT_IN)}, "
            "or name your own as file.py:Class."
        )
    reference, defaults = BUILT_IN[name]
    for option, value in options.items():
        if option not in defaults:
            known = ", ".join(defaults) or "none"
            raise InputError(f"The attack {name} has no option {option!r}. It has: {known}.")
        least = (
            0 if option == "copies" or (name == "bayes" and option in ("steps", "chains")) else 1
        )
        if not isinstance(value, int) or not least <= value <= MOST[option]:
            raise InputError(
                f"Give {option} of the attack {name} as a whole number >= {least} "
                f"and <= {MOST[option]:,}."
            )
    return f"leakbench.templates.attacks.{reference}", defaults | dict(options)
