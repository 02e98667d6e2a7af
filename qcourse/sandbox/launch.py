"""Start a warm process. This imports little, so that one can get going before all else does."""

import contextlib
import json
import os
import pickle
import re
import socket
import subprocess
import sys
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

IMPORT = re.compile(r"(?:import|from) ([\w.]+)")
START = """\
import os, sys
sys.path = sys.argv[1:]
from qcourse.sandbox.warm import main
main()
os._exit(0)  # nobody should wait while Python takes its libraries apart
"""


def search_path() -> list[str]:
    """Ours, without the course folder."""
    home = str(Path(__file__).parents[2])
    return [*(p for p in sys.path if p and (p == home or p != str(Path.cwd()))), home]


def _environment() -> dict[str, str]:
    kept = ("LD_LIBRARY_PATH", "OPENBLAS_", "TMPDIR")
    return {k: v for k, v in os.environ.items() if k.startswith(kept)} | {
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",
        "MPLBACKEND": "agg",
        "MPLCONFIGDIR": platformdirs.user_cache_dir("qcourse"),
    }


def _shut(control: socket.socket, process: subprocess.Popen[bytes]) -> None:
    control.close()
    process.wait()


class Launched:
    """A process that imports these libraries, and waits for its job. It ends when we do."""

    def __init__(self, libraries: list[str]) -> None:
        self.libraries = libraries
        self.control, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-c", START, *search_path()],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                env=_environment(),
                start_new_session=True,
            )
        self.close = weakref.finalize(self, _shut, self.control, self.process)
        self.send(libraries)

    def send(self, message: Any) -> None:
        with contextlib.suppress(ConnectionError):  # whoever waits for its answer will say so
            self.control.sendall(pickle.dumps(message))


_ahead: list[Launched] = []


@contextlib.contextmanager
def head_start(release: Path) -> Iterator[bool]:
    """While we import nbgrader, another core imports what this notebook does, if it can."""
    if sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1:
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            cells = json.loads(release.read_bytes())["cells"]
            lines = (line for c in cells if c["cell_type"] == "code" for line in c["source"])
            _ahead.append(Launched([found[1] for found in map(IMPORT.match, lines) if found]))
    try:
        yield bool(_ahead)
    finally:
        while _ahead:
            _ahead.pop().close()


def launch(given: str) -> Launched:
    """The one with a head start, unless it has a library that the `given` code does not name."""
    if _ahead and all(name in given for name in _ahead[-1].libraries):
        return _ahead.pop()
    return Launched([])
