"""Importing SpeechBrain, which would otherwise turn TF32 on for the whole process."""

import os
from importlib import import_module
from typing import Any

_QUIRKS = "SB_DISABLE_QUIRKS"


def from_speechbrain(module: str, name: str) -> Any:
    is_unset = _QUIRKS not in os.environ
    os.environ.setdefault(_QUIRKS, "allow_tf32,disable_jit_profiling")
    try:
        return getattr(import_module(f"speechbrain.{module}"), name)
    finally:
        if is_unset:
            os.environ.pop(_QUIRKS, None)
