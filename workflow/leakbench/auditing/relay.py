"""An audit in a process of its own, which tells its caller how it goes.

Planning changes the directory, imports plug-ins and caches their digests. None of that may
happen in a notebook, which lives on while its user edits them.
"""

import json
import subprocess
import sys
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

from leakbench.auditing.conduct import conduct
from leakbench.auditing.request import Request
from leakbench.errors import InputError
from leakbench.study.display import Display
from leakbench.study.progress import Status
from leakbench.study.running import Launch, Outcome, interruptible, stop

MARK = "\x1eleakbench "  # other lines are warnings, or a plug-in's own


def _send(kind: str, content: Any) -> None:
    print(MARK + json.dumps([kind, content], default=str), flush=True)


class _Relay(Display):
    def say(self, text: str) -> None:
        _send("say", text)

    def update(self, status: Status) -> None:
        _send("status", asdict(status))


def conduct_apart(request: Request, launch: Launch, display: Display) -> Outcome:
    order = json.dumps([vars(request), vars(launch)], default=_as_json)
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    assert process.stdin and process.stdout
    said: dict[str, Any] = {}
    with process:
        try:
            with process.stdin:
                process.stdin.write(order)
            for line in process.stdout:
                text, _, event = line.rstrip("\n").partition(MARK)
                kind, content = json.loads(event or json.dumps(["say", text]))
                said[kind] = content
                if kind == "say":
                    display.say(content)
                elif kind == "status":
                    display.update(Status(**content))
        except BaseException:
            stop(process)
            raise
    if "done" not in said:
        raise InputError(said.get("error", "The audit was stopped. Call it again to go on."))
    return Outcome(said["done"]["verdicts"], Path(said["done"]["report"]))


def _as_json(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(f"A setting must be a number, text or a list, not {type(value).__name__}.")


def main() -> None:
    warnings.showwarning = lambda message, *_, **__: _send("say", f"leakbench: {message}")
    try:
        with interruptible():
            request, launch = json.load(sys.stdin)
            launch |= {name: Path(launch[name]) for name in ("directory", "origin")}
            _send("done", asdict(conduct(Request(**request), Launch(**launch), _Relay())))
    except (InputError, OSError) as error:
        _send("error", str(error))
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
