"""A copy of the project, used from the outside as a lab would use it."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
MARKER = "zqmarker"  # in every name, transcript and label of the speech corpus
PATIENCE = 400  # seconds; only a hang takes this long

# This study needs no torch, and takes seconds.
GAUSSIAN = {
    "extends": None,
    "positive_control": False,
    "templates": {
        "gaussian": {
            "dimension": 64,
            "background": 100,
            "samples": 20,
            "sweep_samples": 10,
            "sparsity": 8,
            "ambiguization": [16],
            "attacks": {"pseudo-inverse": {"experiments": ["single"]}},
        }
    },
}


LIST_JOBS = """
import sys
from leakbench.study.config import load_config
from leakbench.study.plan import plan_study
print(*plan_study(load_config(sys.argv[1])).jobs, sep="\\n")
"""


def require(condition, reason):
    if not condition:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def require_programs(*names):
    missing = [name for name in names if not shutil.which(name, path=environment()["PATH"])]
    require(not missing, f"not installed: {', '.join(missing)}")


def environment():
    ours = ("SNAKEMAKE_", "LEAKBENCH_", "GIT_", "AWS_", "DVC_", "SLURM_", "SBATCH_", "PYTHONPATH")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return inherited | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin:/sbin",
        "HF_HUB_OFFLINE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "DVC_NO_ANALYTICS": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_AUTHOR_NAME": "Test",
        "GIT_AUTHOR_EMAIL": "test@example.org",
        "GIT_COMMITTER_NAME": "Test",
        "GIT_COMMITTER_EMAIL": "test@example.org",
    }


def wait_for(condition, process=None):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert process is None or process.poll() is None, "the process ended first"
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.01)
    return value


def contents(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    files = (file for file in files if file.name != ".snakemake_timestamp")
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


@dataclass
class Lab:
    """Commands run in `path`, and on its own copy of the code if it has one."""

    path: Path
    variables: dict = field(default_factory=dict)
    prefix: tuple = ()

    def _options(self):
        own = {
            "PYTHONPATH": str(self.path / "workflow"),
            "DVC_SITE_CACHE_DIR": str(self.path.parent / "dvc-site"),
        }
        return {
            "cwd": self.path,
            "env": environment() | own | self.variables,
            "stderr": subprocess.STDOUT,
            "text": True,
        }

    def __call__(self, *command, fails=False, answer=""):
        """Run a command, and return all that it printed."""
        done = subprocess.run(
            [*self.prefix, *map(str, command)],
            input=answer,
            stdout=subprocess.PIPE,
            timeout=PATIENCE,
            **self._options(),
        )
        assert bool(done.returncode) == fails, done.stdout[-6000:]
        return done.stdout

    @contextmanager
    def started(self, *command, log):
        """Run a command in the background. It and its children are killed at the end."""
        with Path(log).open("w") as output:
            process = subprocess.Popen(
                [*self.prefix, *map(str, command)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                start_new_session=True,
                **self._options(),
            )
        try:
            yield process
        except BaseException:
            print(Path(log).read_text()[-6000:])
            raise
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def study(self, *options, **keywords):
        return self("leakbench", "run", "--cores=1", *options, **keywords)

    def to_do(self, *options):
        """The jobs of a dry run, as "rule/name"."""
        printed = self.study("--dry-run", *options)
        jobs = re.findall(
            r"output: data/(?:private/)?[^/]+/(\S+?)(?:-[0-9a-f]{12})+$", printed, re.M
        )
        jobs += ["publish"] * ("rule publish:" in printed)
        assert jobs or "Nothing to be done" in printed, printed
        return set(jobs)

    def jobs(self, config):
        """The folders of a study's jobs, less the study's own name."""
        printed = self(sys.executable, "-c", LIST_JOBS, config)
        return set(re.findall(r"^data/(?:private/)?[^/]+/(\S+)$", printed, re.M))

    def configure(self, content):
        (self.path / "config/demo.yaml").write_text(yaml.safe_dump(content))

    @contextmanager
    def editing_config(self):
        content = yaml.safe_load((self.path / "config/demo.yaml").read_text())
        yield content
        self.configure(content)

    def replace(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        (self.path / name).write_text(text.replace(old, new, 1))

    def commit(self):
        self("git", "add", "--all")
        self("git", "commit", "--quiet", "--message", "Save")

    def copy(self, path):
        shutil.copytree(self.path, path, symlinks=True)
        return Lab(path, dict(self.variables))

    def clone(self, path):
        self("git", "clone", "--quiet", self.path, path)
        return Lab(path, dict(self.variables))


def new_checkout(path):
    """A repository of the working tree's project files, committed or not, without any results."""
    require_programs("git")
    path.mkdir()
    junk = shutil.ignore_patterns("__pycache__")
    for name in ("config", "examples", "workflow"):
        shutil.copytree(ROOT / name, path / name, ignore=junk)
    names = ["Snakefile", "bench", "dvc.yaml", "environment.yml", "pyproject.toml", "README.md"]
    for name in (*names, ".gitignore", ".dvcignore", ".dvc/.gitignore"):
        (path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, path / name)
    shutil.copy(ROOT / ".dvc/config", path / ".dvc/config")
    lab = Lab(path)
    lab("git", "init", "--quiet")
    lab.commit()
    return lab
