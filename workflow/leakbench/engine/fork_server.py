"""Local jobs start as copies of one process, since importing their libraries takes seconds.

Snakemake still starts a worker for each job. That worker hands its output and environment to a
copy, and stands in for it: each ends when the other does. Without a server, it does the job itself.
"""

import atexit
import gc
import importlib
import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

ADDRESS = "LEAKBENCH_FORK_SERVER"
_TAKEN, _SUCCEEDED, _FAILED = b"t", b"s", b"f"


def start(libraries: Sequence[str], environment: Mapping[str, str]) -> subprocess.Popen:
    """Serve this process's later children, until it ends or closes the server's input."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("")  # Linux picks a name, which leaves no file behind
        listener.listen(socket.SOMAXCONN)
        command = [sys.executable, "-m", __name__, str(listener.fileno()), *libraries]
        server = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env={**os.environ, **environment},
        )
        os.environ[ADDRESS] = listener.getsockname().hex()
    return server


def _is_own(connection: socket.socket) -> bool:
    """Any user of the machine can reach such a name, or take it once it is free."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return struct.unpack("iII", credentials)[1] == os.geteuid()


def delegate(address: str, specification: str) -> bool | None:
    """Whether the job succeeded in a copy, or None if no copy took it."""
    request = json.dumps([specification, str(Path.cwd()), dict(os.environ)]) + "\n"
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(bytes.fromhex(address))
            if not _is_own(connection):
                return None
            socket.send_fds(connection, [b" "], [0, 1, 2])
            connection.sendall(request.encode())
            if connection.recv(1) != _TAKEN:
                return None
        except OSError:
            return None
        answer = connection.makefile("rb").read()  # ends when the copy does
    if not answer:
        print("leakbench: the job was killed, perhaps for want of memory.", file=sys.stderr)
    return answer == _SUCCEEDED


def _end_with(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.recv(1)
    os.kill(os.getpid(), signal.SIGKILL)


def _take_job(connection: socket.socket, work: Callable[[str], bool]) -> None:
    """Become what a new process would be. Shared seeds would give two jobs the same secret keys."""
    for number, stream in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    specification, directory, environment = json.loads(connection.makefile("rb").readline())
    os.chdir(directory)
    os.environ.update(environment)
    tempfile.tempdir = None
    importlib.invalidate_caches()
    for name in {"numpy.random", "torch"} & sys.modules.keys():
        sys.modules[name].seed()
    connection.sendall(_TAKEN)
    threading.Thread(target=_end_with, args=[connection], daemon=True).start()
    succeeded = False
    try:
        succeeded = work(specification)
    finally:
        connection.sendall(_SUCCEEDED if succeeded else _FAILED)


def _serve(listener: socket.socket) -> socket.socket:
    """Return in each copy, with its connection. The server itself only exits."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        connection, _ = listener.accept()
        if _is_own(connection) and not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            listener.close()
            return connection
        connection.close()
    sys.exit()


def _exit_at_once() -> None:
    """Taking the libraries apart would cost each copy half a second."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


if __name__ == "__main__":
    atexit.register(_exit_at_once)  # first, so that it runs after all others
    from leakbench.engine.worker import attempt

    gc.disable()
    for library in sys.argv[2:]:
        importlib.import_module(library)
    gc.freeze()  # or each copy would walk through, and so duplicate, all these objects
    gc.enable()
    job = _serve(socket.socket(fileno=int(sys.argv[1])))
    _take_job(job, attempt)
