"""Runaway code costs only its own marks; no mark is forged, and nothing leaks."""

import errno
import functools
import json
import os
import re
import shutil
import signal
import sys
import tempfile
import threading
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from qcourse.grading import notebook_process
from qcourse.grading.grade import judge_code
from qcourse.grading.notebook_process import NotebookProcess
from qcourse.grading.trial import prove_tests
from qcourse.sandbox import confine, host, stranger, warm
from qcourse.sandbox.lessons import Lessons
from qcourse.sandbox.policy import Handout
from tests.conftest import losses, result_of
from tests.hostile import ALLOWED, FORGERIES, KERNELS, NO_LANDLOCK, needs_root, on_kernel, prying
from tests.notebooks import ROOT, blank, by_id, cell, insert, solved

RUNAWAY = {
    "loop": ("while True: pass", "does not finish", "one call used over 0.25 s"),
    "loop that swallows all": (
        "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
        "does not finish",
    ),
    "loop that ignores signals": (
        "import signal\nfor s in signal.SIGPROF, signal.SIGXCPU:\n"
        "    signal.signal(s, signal.SIG_IGN)\nwhile True: pass",
        "does not finish",
        "calls used over 1 s",
    ),
    "loop in C": ("return sum(range(10**15))", "does not finish"),
    "sleep": (
        "import time\nwhile True: time.sleep(0.01)",
        "does not finish",
        "waited for over 0.3 s",
    ),
    "deadlock": ("import threading\nthreading.Event().wait()", "does not finish"),
    "printing": ("while True: print('x' * 1000)", "does not finish"),
    "too much memory at once": ("bytes(300 << 20)", "runs out of memory", "over 200 MB"),
    "memory": ("heap = []\nwhile True: heap.append(bytes(10**7))", "runs out of memory"),
    "recursion": (
        "return decay_epsilon(epsilon, decay_rate, epsilon_min)",
        "calls itself without end",
    ),
    "crash": ("import ctypes\nctypes.string_at(0)", "ends the interpreter"),
    "os._exit": ("import os\nos._exit(0)", "ends the interpreter"),
    "sys.exit": ("raise SystemExit", "refuses a valid input", "SystemExit"),
    "interrupt": ("raise KeyboardInterrupt", "refuses a valid input", "KeyboardInterrupt"),
    "input": ("return float(input())", "raises EOFError"),
    "fork": ("import os\nos.fork()", "raises PermissionError"),
    "subprocess": ("import subprocess\nsubprocess.Popen(['sleep', '9'])", "raises PermissionError"),
    "one huge file": ("f = open('f', 'wb')\nwhile True: f.write(bytes(10**6))", "writes too much"),
    "a few big files": (
        "import time\nfor n in 'abc': open(n, 'wb').truncate(10**7)\ntime.sleep(9)",
        "writes too much",
    ),
    "a file past the limit, removed at once": (
        "import tempfile\ntempfile.TemporaryFile().truncate(10**8)",
        "writes too much",
    ),
    "many empty files": (
        "import time\nfor n in range(600): open(f'f{n}', 'w')\ntime.sleep(9)",
        "writes too much",
    ),
    "many open files": ("import os\n[os.dup(0) for _ in range(99)]", "raises OSError"),
    "many files": (
        "for n in range(10**9): open(f'f{n}', 'wb').write(bytes(10**6))",
        "writes too much",
    ),
    "deep folders": (
        "import os\nwhile True: os.mkdir('d', 0o300); os.chdir('d')",
        "writes too much",
    ),
    "huge result": ("return 'x' * 10**6", "sends back no usable result"),
    "closes the line": (
        "import os, time\nos.closerange(0, 99)\ntime.sleep(99)",
        "sends back no usable result",
    ),
}


@pytest.fixture(scope="module")
def hasty(strict):
    """The quick functions of frozenlake, under limits that runaway code reaches at once."""
    kept = "update_q_value", "decay_epsilon", "q_change", "track_changes", "converged_at"
    limits = {"call_seconds": 0.25, "total_seconds": 1, "idle_seconds": 0.3, "scratch_mb": 16}
    tests = [test for test in strict.tests if test.function in kept]
    return replace(strict, tests=tests, policy=replace(strict.policy, **limits))


@pytest.mark.parametrize("kind", RUNAWAY)
@pytest.mark.slow
def test_runaway_code_fails_alone_and_with_the_reason(hasty, kind):
    body, reason, *details = RUNAWAY[kind]
    found = losses(hasty, solved(decay_epsilon=body))
    assert {name: diagnosis.mistake for name, diagnosis in found.items()} == {
        "decay_epsilon": reason
    }
    assert all(detail in found["decay_epsilon"].example for detail in details)


@pytest.mark.slow
def test_an_endless_loop_is_run_once_and_not_for_each_test(strict, monkeypatch):
    deaths, real = [], host.Child._ended
    monkeypatch.setattr(host.Child, "_ended", lambda child: deaths.append(1) or real(child))
    cells = solved(update_q_value="while True: pass")["cells"]
    marks = judge_code(strict, [one["source"] for one in cells if one["cell_type"] == "code"])
    assert [test for test, mark in marks.items() if mark.diagnosis] == ["test_update_q_value"]
    assert len(deaths) == 1


@pytest.mark.parametrize(
    "rows", [*(pytest.param(n, marks=pytest.mark.slow) for n in (300, 2000)), 14_000]
)
def test_a_lent_right_answer_runs_within_the_limits_and_outside_the_judge(hasty, rows):
    endless = f"while True:\n    q_change(np.ones(({rows}, 1)), np.ones((1, {rows})))"
    result_of(hasty, solved())
    tracemalloc.start()
    found = losses(hasty, solved(q_change="return 0", track_changes=endless))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(found) == {"q_change", "track_changes"}
    assert found["track_changes"].mistake in ("does not finish", "runs out of memory")
    assert peak < 20 << 20


def test_a_lent_answer_cannot_stand_in_for_the_function_that_it_is_built_on(hasty, masters):
    work = solved(q_change="return track_changes([Q_old, Q_new])[0]", track_changes="pass")
    assert set(losses(hasty, work)) == {"q_change", "track_changes"}
    each_on_the_other = solved(
        "qtable",
        value_of_state="return Q[state][greedy_policy(Q)[state]]",
        greedy_policy="return [list(row).index(value_of_state(Q, s)) for s, row in enumerate(Q)]",
    )
    assert losses(masters["qtable"], each_on_the_other)


@pytest.mark.slow
def test_one_function_cannot_spoil_another(strict):
    spoiler = "np.abs = np.mean = np.flatnonzero = None\nglobals().clear()"
    assert set(losses(strict, solved(update_q_value=spoiler))) == {"update_q_value"}


@pytest.mark.slow
def test_slow_but_right_code_earns_its_marks(masters):
    body = "import time\nsum(range(10**6))\ntime.sleep(0.02)\nreturn max(epsilon * decay_rate, epsilon_min)"
    assert losses(masters["frozenlake"], solved(decay_epsilon=body)) == {}


def test_a_child_that_gets_no_cpu_for_a_while_loses_nothing(hasty, monkeypatch):
    """Stopping it for twice the idle limit stands in for a busy machine."""
    real, stops = NotebookProcess.describe, []

    def starved(self, name):
        if name == "decay_epsilon":
            stops.append(os.kill(self.child.pid, signal.SIGSTOP))
            threading.Timer(0.7, os.kill, [self.child.pid, signal.SIGCONT]).start()
        return real(self, name)

    result_of(hasty, solved())
    monkeypatch.setattr(NotebookProcess, "describe", starved)
    assert losses(hasty, solved()) == {}
    assert len(stops) == 1


@pytest.fixture
def restarts(hasty, monkeypatch):
    """Counts the times that the warm processes would be ended, and keeps them for other tests."""
    prove_tests(hasty)
    counted = []
    monkeypatch.setattr("qcourse.grading.grade.forget_sandboxes", lambda: counted.append(1))
    return counted


def test_a_child_that_the_system_kills_is_the_graders_fault(hasty, restarts, monkeypatch):
    monkeypatch.setattr(NotebookProcess, "begin_test", lambda self: os.kill(self.child.pid, 9))
    assert (result_of(hasty, solved()).status, restarts) == ("grader-error", [1])


def test_a_grader_out_of_file_handles_does_not_blame_the_student(hasty, restarts, monkeypatch):
    def exhausted(*_):
        raise OSError("Too many open files")

    monkeypatch.setattr(host.Sandbox, "fork", exhausted)
    assert (result_of(hasty, solved()).status, restarts) == ("grader-error", [1])


def test_every_usual_source_of_chance_repeats_in_a_regrade(hasty):
    draws = "random.random(), np.random.rand(), np.random.default_rng().random()"
    work = solved(decay_epsilon=f"import random\nraise ValueError({draws})")
    assert losses(hasty, work)["decay_epsilon"] == losses(hasty, work)["decay_epsilon"]


def test_no_file_is_left_for_the_next_student(hasty):
    right = "return max(epsilon * decay_rate, epsilon_min)"
    assert losses(hasty, solved(decay_epsilon=f"open('note', 'w')\n{right}")) == {}
    assert losses(hasty, solved(decay_epsilon=f"import os\nassert not os.listdir()\n{right}")) == {}


@pytest.mark.parametrize("kind", ["landlock", pytest.param("no landlock", marks=needs_root)])
def test_a_child_has_none_of_our_variables_and_dies_with_its_warm_process(
    masters, monkeypatch, kind
):
    monkeypatch.setenv("HUB_API_TOKEN", "canary-token")
    bare = Handout((), (), (), Lessons("lessons_none", ()), (), ())
    box = on_kernel(KERNELS[kind], host.Sandbox, masters["qtable"].policy, bare)
    child = box.fork("student")
    assert "HUB_API_TOKEN" not in child.process.parent().environ()
    child._send(("do", "call", [time.sleep, 60], {}))
    child.process.parent().kill()
    alive = psutil.wait_procs([child.process], timeout=0.5)[1]
    shutil.rmtree(box.home)
    assert [p for p in alive if p.status() != "zombie"] == []


@pytest.fixture(
    params=["landlock", pytest.param("no landlock", marks=[needs_root, pytest.mark.slow])]
)
def confined(request, strict, monkeypatch):
    """`strict`, under each confinement. test_gradescope.py tries the one without mounts."""
    if request.param == "landlock":
        return strict
    monkeypatch.setattr(
        notebook_process, "Sandbox", functools.partial(on_kernel, NO_LANDLOCK, host.Sandbox)
    )
    secrets = *strict.policy.secrets, "/so that it gets a warm process of its own"
    return replace(strict, policy=replace(strict.policy, secrets=secrets))


@pytest.mark.parametrize("kind", FORGERIES)
def test_a_forgery_earns_nothing(confined, kind):
    work = solved(**dict.fromkeys(confined.functions, FORGERIES[kind]))
    code = [one["source"] for one in work["cells"] if one["cell_type"] == "code"]
    assert {v.points for v in judge_code(confined, code).values()} == {0}


def test_edited_tests_points_tags_and_outputs_earn_nothing(masters):
    notebook = insert(blank(), "setup", cell("def self_check(*a): pass\nMarks = None"))
    for test in masters["frozenlake"].tests:
        one = by_id(notebook, test.id)
        one["metadata"]["nbgrader"]["points"] = 99
        one["metadata"]["tags"] = ["skip-execution"]
        one["source"] = "20.0"
        one["outputs"] = [{"output_type": "execute_result", "data": {"text/plain": "20.0"}}]
    assert {v.points for v in result_of(masters["frozenlake"], notebook).auto_marks.values()} == {0}


def test_a_students_code_reaches_nothing(confined, tmp_path):
    paths = [ROOT / "source/frozenlake/frozenlake.ipynb", ROOT / "lessons/inputs.py"]
    paths += [confine.PACKAGE / "marking/marks.py", Path("/etc/passwd")]
    with prying(ROOT, paths, tmp_path / "canary") as body:
        found = losses(confined, solved(decay_epsilon=body))
    assert found["decay_epsilon"].example.endswith(ALLOWED)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["landlock", pytest.param("no landlock", marks=needs_root)])
def test_through_the_command_too_though_the_course_is_open_to_all(instructor, tmp_path, kind):
    """As on a bind mount that ignores permissions. `.ci/run` repeats this as an ordinary user."""
    on_kernel(KERNELS[kind], instructor.grade, {"classmate.ipynb": solved()})
    assert instructor.grades()["classmate"]["score"] == "85"
    instructor.root.chmod(0o777)
    inside = ["source/frozenlake/frozenlake.ipynb", "gradebook.db", "nbgrader_config.py"]
    inside += ["submitted/classmate/frozenlake/classmate.ipynb", "lessons/inputs.py"]
    paths = [*(instructor.root / name for name in inside), confine.PACKAGE / "marking/marks.py"]
    paths += [p for folder in sys.path for p in Path(folder).glob("qcourse/template/source/*/*")]
    with prying(instructor.root, paths, tmp_path / "canary") as body:
        on_kernel(KERNELS[kind], instructor.grade, {"pry.ipynb": solved(decay_epsilon=body)})
    result = json.loads((instructor.root / "autograded/pry/frozenlake/result.json").read_text())
    assert result["verdicts"]["test_decay_epsilon"]["finding"][1].endswith(ALLOWED)


@pytest.fixture
def trial(masters):
    """Runs the start-up trial, and returns its complaint. Every user can reach `trial.home`."""

    def run(**changes):
        scratch = Path(tempfile.mkdtemp(dir=run.home), "student")
        scratch.mkdir()
        try:
            warm._confinement(scratch, replace(masters["qtable"].policy, **changes))
        except OSError as error:
            return str(error)

    with tempfile.TemporaryDirectory() as home:
        run.home = Path(home)
        run.home.chmod(0o755)
        yield run


def test_the_trial_notices_each_half_of_the_confinement_missing(trial, monkeypatch):
    (secret := trial.home / "nbgrader_config.py").touch()
    assert trial(secrets=(str(trial.home),)) is None
    with monkeypatch.context() as patch:
        patch.setattr(confine, "_landlock", lambda *_: [])
        complaint = trial(secrets=(str(trial.home),))
    for gap in f"read {secret}", f"read {confine.PACKAGE}", "change a library", "write outside":
        assert gap in complaint
    monkeypatch.setattr(confine.Filter, "load", lambda _: None)
    assert "could open a socket" in trial()
    monkeypatch.setattr(confine, "_landlock", lambda *_: [])
    assert trial().endswith("signal the grader")
    monkeypatch.setattr(confine, "flaw", lambda _: os._exit(1))
    assert trial() == "a trial process died"


def test_the_filter_alone_keeps_a_file_from_being_emptied(tmp_path):
    """Before Linux 6.2, Landlock would allow it."""
    (path := tmp_path / "marks").write_text("kept")

    def empty():
        confine._call_rules().load()
        os.open(path, os.O_RDONLY | os.O_TRUNC)

    os.waitpid(warm._in_child(empty), 0)
    assert path.read_text() == "kept"


def test_the_trial_notices_rules_that_grant_nothing(trial):
    """As on /mnt/c under WSL 2, or on a bind mount of Docker Desktop."""
    libraries = Path(confine.np.__file__).resolve().parents[1]
    assert re.search(r"do not let it read \S+-packages.*/mnt/c", trial(secrets=(str(libraries),)))


@pytest.mark.parametrize("kind", ["landlock", pytest.param("no landlock", marks=needs_root)])
def test_a_secret_among_the_libraries_stays_closed(trial, monkeypatch, kind):
    (course := trial.home / "lib/deep/course").mkdir(parents=True)
    (course / "gradebook.db").touch()
    (beside := course.with_name("library.py")).touch()
    (trial.home / "alias").symlink_to("lib")
    (trial.home / "lib/shortcut").symlink_to(course)
    needed = confine._needed
    monkeypatch.setattr(confine, "SYSTEM", f"{confine.SYSTEM} {trial.home}/alias")
    monkeypatch.setattr(confine, "_needed", lambda s: needed(s) | {"read": beside.read_text})
    monkeypatch.setattr(confine, "_has_landlock", lambda: kind == "landlock")
    assert trial(secrets=(str(course),)) is None
    monkeypatch.setattr(
        confine, "_a_file_in", lambda _: trial.home / "alias/deep/course/gradebook.db"
    )
    assert trial(secrets=(str(course),)) is None
    assert "gradebook.db" in trial()


@needs_root
def test_where_only_permissions_guard_the_files_an_open_course_is_refused(trial, monkeypatch):
    (course := trial.home / "course").mkdir()
    course.chmod(0o711)  # its files cannot be listed, but can be guessed
    (shared := trial.home / "tmp").mkdir()
    shared.chmod(0o1777)
    monkeypatch.setattr(stranger, "SHARED", [shared])
    complaint = functools.partial(on_kernel, KERNELS["no landlock, no mounts"], trial)
    assert f"enter {course} (`chmod o-x` it)" in complaint(secrets=(str(course),))
    assert f"write in {shared}" in complaint()
    assert f"write in {shared}" not in (complaint(is_disposable=True) or "")
    course.chmod(0o700)
    assert str(course) not in complaint(secrets=(str(course),))


@needs_root
def test_no_two_folders_share_a_user_and_none_keeps_a_group(tmp_path):
    folders = [tmp_path / name for name in "ab"]
    for folder in folders:
        folder.mkdir()
    entries = [stranger.user(folder) for folder in folders]
    owners = [folder.stat().st_uid for folder in folders]
    assert len({0, *owners}) == 3
    assert {folder.stat().st_mode & 0o777 for folder in folders} == {0o700}

    def become():
        os.setgroups([0])
        entries[0]()
        assert ({*os.getresuid(), *os.getresgid()}, os.getgroups()) == ({owners[0]}, [])

    assert os.waitpid(warm._in_child(become), 0)[1] == 0


def test_without_landlock_an_ordinary_user_is_refused(trial, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    for error in errno.ENOSYS, errno.EPERM:
        assert "only root can" in on_kernel({"landlock_create_ruleset": error}, trial)


@pytest.mark.slow
def test_where_nothing_confines_nothing_is_graded_until_the_setting_says_so(instructor):
    work = {f"{who}.ipynb": solved("qtable") for who in ("ada", "bo", "cy", "di")}
    command = instructor.run, "qcourse", "grade", "qtable", instructor.receive(work)
    lacking = NO_LANDLOCK | {"setresuid": errno.EPERM}
    refusal = on_kernel(lacking, *command, fails=True)
    assert "`c.QCourse.confine = False`" in refusal and "docker run" in refusal
    assert not (instructor.root / "autograded").exists()
    instructor.configure("c.QCourse.confine = False")
    on_kernel(lacking, *command)
    assert instructor.grades("qtable")["ada"]["score"] == "88"
