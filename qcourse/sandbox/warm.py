"""The warm process: it imports the libraries once, then forks a child for each request.

It starts afresh, with an empty environment, and never loads a test or a solution.
"""

import gc
import importlib
import os
import pickle
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from qcourse.kit import figure_probes, torch_probes  # noqa: F401  a child cannot read the package
from qcourse.sandbox import child, wire
from qcourse.sandbox.policy import Policy


def _warm_up(libraries: list[str]) -> None:
    for name in ["numpy.random", "numpy.ma", "gymnasium", "tqdm", "dataclasses", *libraries]:
        importlib.import_module(name)
    if "matplotlib" in libraries:
        import seaborn

        figure_probes.heatmap_shown(lambda *_: seaborn.heatmap([[0, 1]], annot=True), {}, 0)


def _in_child(work: Callable[[], Any]) -> int:
    if pid := os.fork():
        return pid
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)


def _confinement(home: Path, policy: Policy) -> Callable[[], None]:
    """Returns what confines a child, once a trial child has shown that it holds."""
    if not policy.confine:
        return lambda: None
    from qcourse.sandbox import confine

    enter = confine.prepare(home / "scratch", policy.secrets)

    def trial() -> None:
        enter()
        os._exit(len(confine.gaps(home)))

    if os.waitpid(_in_child(trial), 0)[1]:
        raise OSError("a trial process was not held by Landlock and seccomp")
    return enter


def _empty(folder: Path) -> None:
    """A child can nest folders deeper than shutil can remove, or make them unreadable."""
    if any(folder.iterdir()):
        clear = 'chmod -R u+rwx "$1"; find "$1" -mindepth 1 -delete'
        subprocess.run(["/bin/sh", "-c", clear, "sh", folder], env={"PATH": os.defpath}, check=True)


def _reap(pid: int, grace: float) -> tuple[int | None, float]:
    """The child's exit code, or None if it had to be killed, and its CPU time."""
    deadline = time.monotonic() + grace
    while not (ended := os.wait4(pid, os.WNOHANG))[0]:
        if time.monotonic() >= deadline:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            return None, 0.0
        time.sleep(0.005)
    return os.waitstatus_to_exitcode(ended[1]), ended[2].ru_utime + ended[2].ru_stime


def main() -> None:
    """Serves the socket that is its standard input, until the judge closes it or dies."""
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def reply(content: Any) -> None:
        control.sendall(wire.framed(wire.pack(content)))

    policy, libraries = pickle.loads(wire.unframed(lambda n: control.recv(n, socket.MSG_WAITALL)))
    _warm_up(libraries)
    with tempfile.TemporaryDirectory(prefix="qcourse-") as home:
        scratch, children = Path(home, "scratch"), set()
        scratch.mkdir()
        os.environ.pop("MPLCONFIGDIR")
        os.environ.update(HOME=str(scratch), TMPDIR=str(scratch))
        tempfile.tempdir = None
        try:
            enter = _confinement(Path(home), policy)
        except Exception as error:
            reply({"refused": f"{type(error).__name__}: {error}"})
            return
        baseline = psutil.Process().memory_info().vms
        gc.freeze()  # or the first collection in each child would copy every page

        def serve(fd: int) -> None:
            control.close()
            os.dup2(1, 2)
            os.chdir(scratch)
            child.limit(policy, baseline)
            enter()
            child.Server(os.fdopen(fd, "rb"), os.fdopen(os.dup(fd), "wb"), policy).serve()

        try:
            reply({"scratch": str(scratch)})
            while (message := socket.recv_fds(control, 64, 1))[0]:
                request, fds = message[:2]
                if fds:
                    children.add(pid := _in_child(lambda: serve(fds[0])))  # noqa: B023
                    os.close(fds[0])
                    reply(pid)
                else:
                    pid, grace = map(int, request.split())
                    children.remove(pid)
                    outcome = _reap(pid, grace)
                    _empty(scratch)
                    reply(outcome)
        except ConnectionError:
            pass
        finally:
            for pid in children:
                _reap(pid, 0)
            _empty(scratch)
