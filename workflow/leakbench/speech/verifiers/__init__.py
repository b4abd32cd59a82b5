"""Pretrained speaker verifiers. Importing this package does not import torch."""

from leakbench.speech.verifiers.loading import check_verifier, load_verifier, store_verifier
from leakbench.speech.verifiers.verifier import Verifier

__all__ = ["Verifier", "check_verifier", "load_verifier", "store_verifier"]
