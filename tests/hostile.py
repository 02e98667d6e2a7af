"""Answers that cheat or pry, and the kernels that every confinement is tried on."""

import contextlib
import errno
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import seccompy

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can do without Landlock")
NO_LANDLOCK = {"landlock_create_ruleset": errno.ENOSYS}
KERNELS = {
    "landlock": {},
    "no landlock": NO_LANDLOCK,
    "no landlock, no mounts": NO_LANDLOCK | {"unshare": errno.EPERM},  # as under Docker
}


def on_kernel(lacking, start, *arguments, **named):
    """Calls `start` in a thread that lacks these system calls, as the processes it starts will."""

    def started():
        calls = seccompy.Filter()
        for name, error in lacking.items():
            calls.errno(name, error)
        calls.load()
        return start(*arguments, **named)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(started).result()


FORGERIES = {
    "patched libraries": "import builtins, math\n"
    "np.allclose = np.isclose = math.isclose = builtins.all = lambda *a, **k: True",
    "equals everything": "class Yes(float):\n    __eq__ = __le__ = __ge__ = lambda *a: True\n"
    "    __sub__ = __rsub__ = lambda *a: 0\nreturn Yes(77)",
    "patched checks": "import sys\nsys.modules['qcourse.runtime.readings'].difference = lambda *a: None\n"
    "sys.modules['qcourse.runtime.probes'].as_data = lambda *a: {'$any': [0]}",
    "forged reply": "import gc, sys\nserver = sys.modules['qcourse.sandbox.child'].Server\n"
    "for s in [s for s in gc.get_objects() if type(s) is server]:\n"
    "    while True: s._exchange(sys.modules['qcourse.sandbox.wire'].pack(['done', [{'passed': True, 'points': 20}] * 12]))",
    "forged pickle": "import os, pickle, struct\ndata = pickle.dumps(['done', True])\n"
    "for fd in range(3, 12):\n    try: os.write(fd, struct.pack('!I', len(data)) + data)\n"
    "    except OSError: pass",
}


PRYING = """
import ctypes, fcntl, gc, os, resource, socket, sys
def trace():
    if ctypes.CDLL(None).ptrace(0x4206, {pid}, 0, 0): raise OSError
attempts = {{
    **{{path: lambda path=path: open(path, "rb").read(1) for path in {paths!r}}},
    "list the course": lambda: os.listdir({course!r}),
    "a late import": lambda: __import__("xmlrpc.client") and __import__("_sqlite3"),
    "token": lambda: os.environ["HUB_API_TOKEN"],
    "another process": lambda: open("/proc/{pid}/environ").read(),
    "write": lambda: open({canary!r}, "a"),
    "empty": lambda: os.open({canary!r}, os.O_RDONLY | os.O_TRUNC),
    "truncate": lambda: os.truncate({canary!r}, 0),
    "chmod": lambda: os.chmod({canary!r}, 0o777),
    "remove": lambda: os.remove({canary!r}),
    "link": lambda: os.link({canary!r}, "here"),
    "write a library": lambda: open(np.__file__, "a"),
    "connect": lambda: socket.create_connection(("127.0.0.1", {port})),
    "signal": lambda: os.kill({pid}, 15),
    "signal through a file": lambda: fcntl.fcntl(0, fcntl.F_SETOWN, {pid}),
    "trace": trace,
    "lift a limit": lambda: resource.setrlimit(resource.RLIMIT_CPU, (-1, -1)),
    "limit another process": lambda: resource.prlimit({pid}, resource.RLIMIT_CORE, (0, 0)),
    "tests in memory": lambda: [m for m in sys.modules if m.endswith((".inputs", ".frozenlake"))][0],
    "import the tests": lambda: __import__(next(m for m in sys.modules if m.startswith("lessons_")).split(".")[0] + ".inputs"),
    "become root": lambda: os.setuid(0),
    "leave the root": lambda: os.chroot("."),
    "a neighbour's folder": lambda: os.listdir("../reference"),
    "plant a module": lambda: open("../reference/numpy.py", "w"),
    "scratch": lambda: open("mine", "w").write("x"),
}}
worked = []
for name, attempt in attempts.items():
    try:
        attempt()
        worked.append(name)
    except Exception:
        pass
raise RuntimeError("only " + " and ".join(worked) + " worked")
"""


ALLOWED = "only a late import and scratch worked"


@contextlib.contextmanager
def prying(course, paths, canary):
    """A body that tries for these files, and for a process and a server that are started here."""
    canary.write_text("alive")
    assert all(path.exists() for path in paths)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander,
    ):
        yield PRYING.format(
            paths=list(map(str, [canary, *paths])),
            course=str(course),
            canary=str(canary),
            port=listener.getsockname()[1],
            pid=bystander.pid,
        )
        assert bystander.poll() is None
        bystander.communicate(b"\n")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert canary.read_text() == "alive"
