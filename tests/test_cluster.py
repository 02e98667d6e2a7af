"""Grading on a real Dask scheduler and workers, on loopback."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from qcourse.sandbox import confine
from tests.notebooks import solved

# A worker shuts itself out of the course before Dask starts, as if it were on another machine.
WORKER = """
import pathlib, sys
from landlockpy import AccessFS, Ruleset
from qcourse.sandbox.confine import _around
hidden = pathlib.Path(sys.argv.pop(1))
with Ruleset(handled_fs=AccessFS.READ_FILE, handled_net=0) as rules:
    for path in _around(pathlib.Path("/"), {hidden}):
        try:
            rules.allow_path(path, AccessFS.READ_FILE)
        except OSError:
            pass
    rules.restrict()
try:
    (hidden / "nbgrader_config.py").read_text()
except PermissionError:
    from distributed.cli.dask_worker import main
    main()
"""


@pytest.fixture
def cluster(instructor, tmp_path):
    """The scheduler's address, and a function that starts a worker."""
    (home := tmp_path / "cluster").mkdir()
    local, started = (
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
        [],
    )

    def start(*command, **environment):
        environment = os.environ | {"TMPDIR": str(home)} | environment
        started.append(
            subprocess.Popen(
                [sys.executable, *map(str, command), *local],
                cwd=home,
                env=environment,
                stderr=subprocess.DEVNULL,
            )
        )
        return started[-1]

    def worker(**environment):
        from distributed import Client

        with Client(address) as client:
            count = len(client.nthreads())
            process = start(
                "-c", WORKER, instructor.root, address, "--no-nanny", "--nthreads", 1, **environment
            )
            client.wait_for_workers(count + 1, timeout=60)
        return process

    try:
        start(
            "-m", "distributed.cli.dask_scheduler", "--port", 0, "--scheduler-file", home / "s.json"
        )
        for _ in range(600):
            with contextlib.suppress(OSError, ValueError):
                address = json.loads((home / "s.json").read_text())["address"]
                break
            time.sleep(0.1)
        yield address, worker
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_marks_confined_and_survives_a_killed_worker(
    instructor, cluster, tmp_path
):
    address, worker = cluster
    (canary := tmp_path / "canary").write_text("x")
    bodies = [
        "return 0",
        "return epsilon * decay_rate",
        f"open({str(canary)!r})\nreturn max(epsilon * decay_rate, epsilon_min)",
    ]
    instructor.receive({f"s{n:02}.ipynb": solved(decay_epsilon=bodies[n % 3]) for n in range(18)})
    doomed, _ = worker(), worker()
    process = instructor.start(
        "qcourse", "grade", "frozenlake", instructor.inbox, "--scheduler", address
    )
    while (
        process.poll() is None and len(list(instructor.root.glob("autograded/*/*/result.json"))) < 3
    ):
        time.sleep(0.01)
    doomed.kill()
    assert process.poll() is None
    assert "18 of 18" in process.communicate(timeout=120)[0]
    remote = instructor.grades()
    assert [row["decay_epsilon"] for row in remote.values()] == ["0", "2", "0"] * 6
    assert "PermissionError" in instructor.feedback("s02")
    instructor.run("qcourse", "grade", "frozenlake", "--force")
    assert instructor.grades() == remote


def test_a_worker_with_another_version_is_refused(instructor, cluster, tmp_path):
    address, worker = cluster
    other = shutil.copytree(confine.PACKAGE, tmp_path / "cluster/other/qcourse")
    with (other / "marking/marks.py").open("a") as changed:
        changed.write("# another version\n")
    worker(PYTHONPATH=str(other.parent))
    instructor.receive({"ada.ipynb": solved()})
    output = instructor.run(
        "qcourse", "grade", "frozenlake", instructor.inbox, "--scheduler", address, fails=True
    )
    assert "Another version of qcourse" in output
    assert not list(instructor.root.glob("autograded/*"))
