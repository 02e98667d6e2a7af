"""The warm process: it imports the libraries once, then forks a child for each request.

It starts afresh, with an empty environment, and never loads a test or a solution.
"""

import contextlib
import functools
import gc
import importlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from qcourse import names
from qcourse.sandbox import child, wire
from qcourse.sandbox.lessons import importer
from qcourse.sandbox.notebook import UNPARSABLE, Notebook, statements
from qcourse.sandbox.policy import Handout, Policy
from qcourse.sandbox.shell import close_figures, start_shell

# There is a scratch folder for each child that can run at a time.
ROOMS = "student", "lender", "reference", "guard"


def _import(libraries: list[str]) -> None:
    for name in libraries:
        with contextlib.suppress(ImportError, ValueError):
            importlib.import_module(name)


def _warm_up(handout: Handout, home: Path) -> Notebook:
    """Imports what the given cells import, so that no child has to."""
    notebook = Notebook(start_shell(str(home / "ipython")), handout)
    libraries = ["numpy.random", "numpy.ma", "numpy.testing", "tqdm"]
    for cell, _ in handout.cells:
        with contextlib.suppress(*UNPARSABLE):
            libraries += [
                m for s in statements(notebook.shell, cell) for m in names.imports(s.node)
            ]
    _import(libraries)
    for name in set(handout.modules) - sys.stdlib_module_names:
        sys.modules.pop(name, None)  # an installed library of the same name
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.plot([0])  # the first figure loads a backend
    close_figures()
    helpers = importer(handout.helpers)
    for name in handout.warm:
        with contextlib.suppress(Exception):  # which the test that imports it will report
            module = helpers.import_module(name, None, None, ["warm_up"])
            getattr(module, "warm_up", lambda: None)()
    return notebook


def _in_child(work: Callable[[], Any]) -> int:
    if pid := os.fork():
        return pid
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)


def _confinement(scratch: Path, policy: Policy) -> Callable[[], object]:
    """Returns what confines a child, once a trial child has shown that it holds, and works."""
    if not policy.confine:
        return lambda: None
    from qcourse.sandbox import confine

    confinement = confine.prepare(scratch, policy)
    ours, theirs = os.pipe()

    def trial() -> None:
        os.chdir(scratch)
        try:
            flaw = confine.flaw(confinement)
        except OSError as error:
            flaw = f"a trial process failed: {error}"
        os.write(theirs, os.fsencode(flaw))

    failed = os.waitpid(_in_child(trial), 0)[1]
    os.close(theirs)
    with os.fdopen(ours, "rb") as pipe:
        flaw = os.fsdecode(pipe.read())
    if flaw or failed:
        raise OSError(flaw or "a trial process died")
    _empty(scratch)
    return confinement.enter


def _empty(folder: Path) -> None:
    """A child can nest folders deeper than shutil can remove, or make them unreadable."""
    if any(folder.iterdir()):
        clear = 'chmod -R u+rwx "$1"; find "$1" -mindepth 1 -delete'
        subprocess.run(["/bin/sh", "-c", clear, "sh", folder], env={"PATH": os.defpath}, check=True)


def _reap(pid: int, grace: float) -> int | None:
    """The child's exit code, or None if it had to be killed."""
    deadline = time.monotonic() + grace
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        if time.monotonic() >= deadline:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            return None
        time.sleep(0.005)
    return os.waitstatus_to_exitcode(ended[1])


def main() -> None:
    """Serves the socket that is its standard input, until the judge closes it or dies."""
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def reply(content: Any) -> None:
        control.sendall(wire.framed(wire.pack(content)))

    gc.disable()  # imports make many objects, and little garbage
    try:
        with control.makefile("rb") as orders:
            _import(pickle.load(orders))
            sys.path, policy, handout = pickle.load(orders)
    except EOFError:  # it had a head start, and is not needed
        return
    with (
        tempfile.TemporaryDirectory(prefix="qcourse-") as home,
        contextlib.suppress(ConnectionError),
    ):
        rooms = {room: Path(home, room) for room in ROOMS}
        try:
            for scratch in rooms.values():
                scratch.mkdir()
            enter = {room: _confinement(scratch, policy) for room, scratch in rooms.items()}
        except Exception as error:
            reply({"refused": str(error) if isinstance(error, OSError) else repr(error)})
            return
        notebook = _warm_up(handout, Path(home))
        os.environ.pop("MPLCONFIGDIR")
        tempfile.tempdir = None
        baseline = psutil.Process().memory_info().vms
        gc.freeze()  # or the first collection in each child would copy every page
        gc.enable()

        def serve(fd: int, room: str) -> None:
            control.close()
            os.dup2(1, 2)
            os.chdir(rooms[room])
            os.environ.update(HOME=str(rooms[room]), TMPDIR=str(rooms[room]))
            child.limit(policy, baseline)
            enter[room]()
            child.Server(os.fdopen(fd, "rb"), os.fdopen(os.dup(fd), "wb"), policy, notebook).serve()

        children: dict[int, str] = {}
        try:
            reply({"home": home})
            while (message := socket.recv_fds(control, 64, 1))[0]:
                request, fds = message[0].decode(), message[1]
                if fds:
                    children[pid := _in_child(functools.partial(serve, fds[0], request))] = request
                    os.close(fds[0])
                    reply(pid)
                else:
                    pid, grace = map(int, request.split())
                    code = _reap(pid, grace)
                    if (room := children.pop(pid)) not in children.values():
                        _empty(rooms[room])  # a `!command` leaves it to its notebook
                    reply(code)
        finally:
            for pid, room in children.items():
                _reap(pid, 0)
                _empty(rooms[room])
