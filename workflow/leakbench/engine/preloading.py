"""Which libraries a run imports once, for all its jobs."""

import subprocess
import sys
from collections.abc import Sequence

from leakbench.engine import fork_server
from leakbench.engine.job import Job
from leakbench.engine.worker import limits

_NETWORKS = ("numpy.random", "scipy.stats", "pandas", "torch", "torch._dynamo")
_SPEECH = (
    "transformers.models.wav2vec2.modeling_wav2vec2",
    "transformers.models.auto.modeling_auto",
    "numba.np.arraymath",
    "scipy.signal",
    "sklearn.linear_model",
)


def preload(pending: Sequence[Job]) -> subprocess.Popen | None:
    """Only where several jobs gain by it, and on Linux: macOS's libraries do not bear a fork."""
    rules = [job.rule for job in pending if not job.when]
    hears = rules.count("recognise") > 1
    if sys.platform != "linux" or not (hears or rules.count("train_template_attacker") > 1):
        return None
    return fork_server.start(_NETWORKS + _SPEECH * hears, limits(threads="1", gpus="0"))
