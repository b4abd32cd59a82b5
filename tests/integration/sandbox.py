"""Private mounts and a private, loopback-only network: a small disk, or a one-node Slurm."""

import re
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from integration.lab import require, require_programs, wait_for

NAMESPACES = ("--net", "--mount")
SUBMIT = ("leakbench", "run", "--profile", "slurm", "--seconds-between-status-checks=1")
SUBMIT += ("--slurm-init-seconds-before-status-checks=1",)


@contextmanager
def isolated(lab):
    """Yield the lab with its commands in namespaces of their own, which end with the block."""
    require_programs("unshare", "nsenter")
    command = ["unshare", *NAMESPACES, "sh", "-c", "echo ready; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        require(holder.stdout.readline(), "only root can make namespaces here")
        yield replace(
            lab, prefix=("nsenter", f"--target={holder.pid}", *NAMESPACES, f"--wdns={lab.path}")
        )


def _slurm_conf(state):
    host = socket.gethostname().partition(".")[0]
    settings = {
        "ClusterName": "leakbench",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmUser": "root",
        "AuthInfo": f"socket={state}/socket",
        "StateSaveLocation": state,
        "SlurmdSpoolDir": state,
        "SlurmctldPidFile": state / "controller.pid",
        "SlurmdPidFile": state / "node.pid",
        "ProctrackType": "proctrack/linuxproc",  # the default needs control groups
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "SchedulerParameters": "batch_sched_delay=0",
        "SlurmdParameters": "config_overrides",
        "MinJobAge": 43200,  # without accounting, squeue alone knows finished jobs
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=64000 Gres=gpu:1",
        "GresTypes": "gpu",
        "PartitionName": "tests Nodes=ALL Default=YES MaxTime=25",
    }
    other = "PartitionName=long Nodes=ALL MaxTime=1-01:00:00\n"
    return "".join(f"{key}={value}\n" for key, value in settings.items()) + other


@contextmanager
def slurm(lab):
    """Yield the lab beside a running Slurm. Neither it nor its jobs can reach the internet."""
    require_programs("sbatch", "slurmctld", "slurmd", "munged", "mungekey", "ip")
    require(" " not in sys.executable, "Snakemake's cluster jobs need a Python path without spaces")
    with ExitStack() as stack:
        lab = stack.enter_context(isolated(lab))
        # munge wants a short path that everybody can search, which pytest's folders are not.
        state = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        state.chmod(0o755)
        (state / "slurm.conf").write_text(_slurm_conf(state))
        (state / "gres.conf").write_text("Name=gpu File=/dev/null\n")  # a GPU only to schedule
        lab("mount", "--bind", state, "/etc/slurm")  # job steps lose SLURM_CONF
        lab("ip", "link", "set", "lo", "up")
        lab("ip", "address", "add", "127.0.0.2/8", "dev", "lo")  # or else name look-ups fail
        lab("mungekey", f"--keyfile={state}/key-file")

        def start(*command):
            return stack.enter_context(lab.started(*command, log=state / f"{command[0]}.log"))

        files = [
            f"--{name}={state}/{name}" for name in ("key-file", "socket", "pid-file", "seed-file")
        ]
        wait_for((state / "socket").exists, start("munged", "--foreground", *files))
        start("slurmctld", "-D")
        node = start("slurmd", "-D")
        wait_for(lambda: lab("sh", "-c", "sinfo -h -o %t || true").strip() == "idle", node)
        try:
            yield lab
        finally:
            lab("scancel", "--user=root")
            wait_for(lambda: not lab("squeue", "--noheader"))


def submitted(lab):
    """Every job so far. `gpus` is what `--gpus` asked for, and `gres` what `--gres` did."""
    fields = "Comment:300|,State:|,MinMemory:|,TimeLimit:|,tres-per-job:|,tres-per-node:"
    jobs = []
    for row in lab("squeue", "--states=all", "--noheader", f"--Format={fields}").splitlines():
        name, state, memory, limit, gpus, gres = (field.strip() for field in row.split("|"))
        rule = re.match("rule_(.+?)_wildcards", name)[1]
        asked = {"memory": memory, "limit": limit, "gpus": "gpu" in gpus, "gres": "gpu" in gres}
        jobs.append(SimpleNamespace(name=name, rule=rule, state=state, **asked))
    return jobs
