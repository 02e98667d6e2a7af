"""Where grading runs: a pool, and a real Dask scheduler and workers, on loopback."""

import contextlib
import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

from qcourse.errors import CourseError
from qcourse.grading import cluster as dask_cluster
from qcourse.grading import workers
from qcourse.grading.model import Autograded
from qcourse.sandbox import confine
from tests.notebooks import solved

# A worker shuts itself out of the course before Dask starts, as if it were on another machine.
WORKER = """
import pathlib, sys
from landlockpy import AccessFS, Ruleset
from qcourse.sandbox.confine import _around
hidden = pathlib.Path(sys.argv.pop(1))
with Ruleset(handled_fs=AccessFS.READ_FILE, handled_net=0) as rules:
    for path in _around(frozenset([pathlib.Path("/")]), frozenset([hidden])):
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
def instructor(desk):
    """What it `start`s is a process of its own, and what it `run`s shares the warm ones."""
    return desk


@pytest.fixture
def cluster(instructor, tmp_path):
    """The scheduler's address, a function that starts a worker, and the scheduler's process."""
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
        yield address, worker, started[0]
    finally:
        for process in started:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_local_marks_confined_and_survives_a_killed_worker(
    instructor, cluster, tmp_path
):
    address, worker, _ = cluster
    (canary := tmp_path / "canary").write_text("x")
    bodies = [
        "return 0",
        "return epsilon * decay_rate",
        f"open({str(canary)!r})\nreturn max(epsilon * decay_rate, epsilon_min)",
    ]
    instructor.receive({f"s{n:02}.ipynb": solved(decay_epsilon=bodies[n % 3]) for n in range(12)})
    doomed, _ = worker(), worker()
    process = instructor.start(
        "qcourse", "grade", "frozenlake", instructor.inbox, "--scheduler", address
    )
    while (
        process.poll() is None and len(list(instructor.root.glob("autograded/*/*/result.json"))) < 2
    ):
        time.sleep(0.01)
    doomed.kill()
    assert process.poll() is None
    assert "12 of 12" in process.communicate(timeout=120)[0]
    remote = instructor.grades()
    assert [row["decay_epsilon"] for row in remote.values()] == ["0", "2", "0"] * 4
    assert "PermissionError" in instructor.feedback("s02")
    instructor.run("qcourse", "grade", "frozenlake", "--force")
    assert instructor.grades() == remote


@pytest.mark.slow
def test_a_worker_with_another_version_is_refused(instructor, cluster, tmp_path):
    address, worker, _ = cluster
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


@pytest.mark.slow
def test_a_killed_scheduler_is_named_and_the_next_run_finishes(instructor, cluster):
    address, worker, scheduler = cluster
    worker()
    instructor.receive({f"s{n}.ipynb": solved("qtable") for n in range(8)})
    process = instructor.start(
        "qcourse", "grade", "qtable", instructor.inbox, "--scheduler", address
    )
    while process.poll() is None and not any(instructor.root.glob("autograded/*/*/result.json")):
        time.sleep(0.01)
    assert process.poll() is None, process.communicate()[0]
    scheduler.kill()
    output = process.communicate(timeout=120)[0]
    assert output.endswith(f"{address} was lost. {dask_cluster.KEPT}\n") and process.returncode
    assert "Traceback" not in output, output
    kept = len(list(instructor.root.glob("autograded/*/*/result.json")))
    assert f"({8 - kept} graded now" in instructor.run("qcourse", "grade", "qtable")


GATE = threading.Event()


def at_the_gate(master, files):
    """Stands in for `grade`."""
    if "waits" in files:
        GATE.wait(60)
    if "raises" in files:
        raise files["raises"]
    return Autograded("graded", list(files)), None


@pytest.fixture
def nearby(masters, monkeypatch):
    """A cluster of threads with one worker. Its `grade` runs these jobs there."""
    from distributed import LocalCluster

    for module in dask_cluster, workers:
        monkeypatch.setattr(module, "LOOK_SECONDS", 0.02)
    GATE.clear()
    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        address = cluster.scheduler_address
        cluster.grade = lambda jobs, count: workers.grade_all(
            masters["qtable"], jobs, count, address, at_the_gate
        )
        yield cluster
        GATE.set()


def test_workers_that_join_later_get_more_work_in_flight(nearby):
    sent = []

    def jobs():
        for number in range(20):
            sent.append(GATE.is_set())
            if number == 2:
                nearby.scale(3)
            if number == 8:
                threading.Timer(0.2, GATE.set).start()
            yield number, {"waits": b"", str(number): b""}

    results = {key: result.notes[1] for key, (result, _) in nearby.grade(jobs(), 20)}
    assert results == {number: str(number) for number in range(20)}
    assert sent.count(False) == 9  # three for each worker, before any result came


def test_when_all_workers_are_gone_it_says_so_and_goes_on_or_gives_up(nearby, monkeypatch, capsys):
    def without_workers():
        graded = nearby.grade(((number, {}) for number in range(9)), 9)
        next(graded)
        nearby.scale(0)
        while nearby.scheduler.workers:
            time.sleep(0.01)
        time.sleep(0.05)
        return graded

    def look(cluster, real=dask_cluster.Cluster._look):
        if not (found := real(cluster)) and spare:
            nearby.scale(spare.pop())
        return found

    graded, spare = without_workers(), [1]
    monkeypatch.setattr(dask_cluster.Cluster, "_look", look)
    assert [result.status for _, (result, _) in graded] == ["graded"] * 8
    assert "no workers. Waiting 60 s" in capsys.readouterr().err
    monkeypatch.setattr(dask_cluster, "WORKER_SECONDS", 0.1)
    with pytest.raises(CourseError, match=r"has no workers\. All that was graded is kept"):
        list(without_workers())


def test_a_scheduler_that_stops_answering_is_named(nearby, monkeypatch):
    graded = nearby.grade([(0, {}), (1, {"waits": b""})], 2)
    next(graded)
    monkeypatch.setattr(dask_cluster, "ANSWER_SECONDS", 0.1)
    nearby.loop.add_callback(time.sleep, 1)
    with pytest.raises(CourseError, match="was lost"):
        next(graded)


def test_a_worker_of_another_version_that_joins_later_is_refused(nearby, monkeypatch):
    graded = nearby.grade([(0, {}), (1, {"waits": b""})], 2)
    next(graded)
    monkeypatch.setattr(dask_cluster, "engine_digest", str)
    nearby.scale(2)
    with pytest.raises(CourseError, match="Another version"):
        next(graded)


def test_a_workers_failure_costs_one_result_but_a_fault_of_the_course_ends_the_run(nearby):
    graded = nearby.grade(enumerate([{"raises": MemoryError()}, {}]), 3)
    assert {key: result.status for key, (result, _) in graded} == {0: "grader-error", 1: "graded"}
    with pytest.raises(CourseError, match="cannot confine"):
        list(nearby.grade([(0, {"raises": CourseError("cannot confine")})], 1))


def in_a_worker(master, files):
    """Stands in for `grade` in a pool."""
    if "dies" in files:
        os._exit(9)
    time.sleep(60 * ("hangs" in files))
    ignores_ctrl_c = signal.getsignal(signal.SIGINT) == signal.SIG_IGN
    return os.getpid(), ignores_ctrl_c


@pytest.fixture
def pool(monkeypatch):
    """Grades these jobs as on two cores. Forked workers start at once."""
    forking = multiprocessing.get_context("fork")
    monkeypatch.setattr(multiprocessing, "get_context", lambda _: forking)
    monkeypatch.setattr(workers, "cores", lambda: 2)
    monkeypatch.setattr(workers, "forget_sandboxes", lambda: None)
    return lambda jobs: workers.grade_all(None, enumerate(jobs), len(jobs), None, in_a_worker)


def test_a_few_are_graded_here_and_more_in_a_pool_that_leaves_ctrl_c_to_us(pool):
    assert dict(pool([{}] * 3)) == dict.fromkeys(range(3), (os.getpid(), False))
    graded = dict(pool([{}] * 20))
    assert sorted(graded) == [*range(20)]
    assert all(pid != os.getpid() and ignores for pid, ignores in graded.values())


def test_a_pool_names_a_killed_worker_and_does_not_outlive_an_interruption(pool):
    with pytest.raises(CourseError, match="killed a worker"):
        list(pool([{}, {"dies": b""}, {}, {}]))
    graded = pool([{}, {"hangs": b""}, {}, {}])
    next(graded)
    busy = multiprocessing.active_children()
    with pytest.raises(KeyboardInterrupt):
        graded.throw(KeyboardInterrupt)
    assert -signal.SIGKILL in [worker.exitcode for worker in busy]
