"""Time leakbench beside its baselines: python benchmarks/run.py CORPUS [BENCHMARK ...]

CORPUS is 16-bit speech with transcripts and speakers, such as LibriSpeech's test-clean. Compare
only figures from one run on an otherwise idle machine. `growth`, `mini` and `survey` also take
their public corpora from $LEAKBENCH_DATA, or download them.
"""

import argparse
import os
import tempfile
from pathlib import Path

from leakbench.plugins import load

HERE = Path(__file__).parent
BENCHMARKS = {
    "recognition": "inference",
    "embedding": "inference",
    "encrypted_model": "inference",
    "attacker_training": "training",
    "cipher": "commands",
    "small_commands": "commands",
    "one_hour": "commands",
    "scoring": "scoring",
    "recovery": "recovery",
    "two_folders": "audits",
    "long_recordings": "audits",
    "embeddings": "audits",
    "workflow": "studies",
    "growth": "studies",
    "mini": "studies",
    "survey": "studies",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("names", nargs="*", metavar="BENCHMARK", help=", ".join(BENCHMARKS))
    parser.add_argument("--utterances", type=int, default=100)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)}")
    os.environ |= {"TQDM_DISABLE": "1", "TRANSFORMERS_VERBOSITY": "error"}
    for name in arguments.names or BENCHMARKS:
        print(f"\n## {name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            load(f"{HERE / BENCHMARKS[name]}.py:{name}")(
                arguments.corpus, Path(scratch), arguments.utterances
            )


if __name__ == "__main__":
    main()
