"""Whether jobs get a GPU."""

import shutil
from functools import cache


@cache
def uses_gpu(cluster: bool = False) -> bool:
    """A cluster's submitting node has no GPU of its own, so there the build of torch decides."""
    if not (cluster or shutil.which("nvidia-smi")):  # importing torch takes seconds
        return False
    import torch

    return bool(torch.version.cuda) if cluster else torch.cuda.device_count() > 0
