"""Whole runs, as a terminal or a script sees them."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from audit.inputs import SCHEMES
from integration.lab import PATIENCE, contents, environment, wait_for

from leakbench.study.config import load_config
from leakbench.study.plan import plan_study
from leakbench.study.running import proven_leaks

AUDIT = ("leakbench", "audit", "faces.csv", "--config=quick.yaml", "--cores=1")
SLOW = (*AUDIT, "--scheme=mine.py:Slow")
SCRIPT = (
    "import leakbench; leakbench.audit('faces.csv', scheme='mine.py:Slow', config='quick.yaml')"
)


def test_an_audit_says_little_repeats_from_its_file_and_gates(lab):
    command = (*AUDIT, "--scheme=mine.py:Noise", "--set=note=hush-hush", "--directory=out")
    assert "rule create_templates" in lab(*command, "-n")
    assert not list(Path("out/reports/private").glob("*.yaml"))

    lines = lab(*command).splitlines()
    report = lab.path / "out/reports/audit-1"
    assert len(lines) <= 40 and any("240 vectors of 40 subjects" in line for line in lines)
    assert lines[-3] == "Noise: Does not protect (broken)"
    assert lines[-1] == f"The report is {report}/report.html"
    assert "rule create_templates" in Path("out/logs/private/audit-1/snakemake.log").read_text()
    for name, content in (before := contents(report)).items():
        assert not any(word in content for word in (b"faces", b"my work", b"hush-hush")), name

    again = ("leakbench", "run", "--config=out/reports/private/audit-1.yaml", "--directory=out")
    printed = lab(*again, "--verbose")
    assert "Nothing to be done" in printed and printed.splitlines()[-3:] == lines[-3:]

    gated = [*command, "--json", "--require=leaks"]
    done = subprocess.run(gated, env=environment() | lab.variables, capture_output=True)
    assert done.returncode == 3
    assert json.loads(done.stdout) == json.loads(before["verdicts.json"])

    os.chdir("out")
    study = plan_study(load_config("reports/private/audit-1.yaml"))
    assert proven_leaks(study) == {"Noise"}


def test_a_fault_in_a_scheme_names_its_file_and_line(lab):
    printed = lab(*AUDIT, "--scheme=mine.py:Faulty", fails=True)
    line = SCHEMES.splitlines().index("        return vectors[:, 999]") + 1
    assert f"mine.py, line {line}: IndexError" in printed
    assert len(printed.splitlines()) < 10 and "Traceback" not in printed


def test_snakemakes_own_refusal_reaches_the_user(lab):
    assert "slrum" in lab(*AUDIT, "--scheme=biohash", "--profile=slrum", fails=True)


@pytest.mark.parametrize(
    ("command", "send", "number"),
    [
        (SLOW, os.killpg, signal.SIGINT),  # as a terminal does
        (SLOW, os.kill, signal.SIGTERM),
        ((sys.executable, "-c", SCRIPT), os.kill, signal.SIGINT),
    ],
)
def test_an_interrupt_leaves_no_process(lab, command, send, number):
    with lab.started(*command, log="log") as run:
        wait_for(Path("begun").exists, run)
        family = psutil.Process(run.pid).children(recursive=True)
        send(run.pid, number)
        assert run.wait(PATIENCE) in (130, -signal.SIGINT)
        for member in family:
            with suppress(psutil.NoSuchProcess):
                assert member.status() == psutil.STATUS_ZOMBIE, member.cmdline()
    assert not list(Path(".snakemake").rglob("*.failed"))
    if command == SLOW:
        assert Path("log").read_text().endswith("run the same command to go on.\n")


def test_a_terminal_shows_the_job_while_a_second_run_waits(lab):
    screen, tty = pty.openpty()
    variables = environment() | lab.variables | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(SLOW, env=variables, stdout=tty, stderr=tty) as first:
        os.close(tty)
        try:
            shown = b""
            while b"Slow: making templates" not in shown:
                shown += os.read(screen, 4096)
            assert b" left." in shown
            with lab.started(*SLOW, log="log") as second:
                wait_for(lambda: "waiting for another run" in Path("log").read_text(), second)
                Path("go on").touch()
                with suppress(OSError):  # the terminal closes
                    while more := os.read(screen, 4096):
                        shown += more
                assert (first.wait(PATIENCE), second.wait(PATIENCE)) == (0, 0)
        finally:
            first.terminate()
            os.close(screen)
    assert b"Does not protect" in shown and "Does not protect" in Path("log").read_text()
