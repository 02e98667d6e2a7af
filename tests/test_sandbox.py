"""Runaway code costs only its own marks; no mark is forged, and nothing leaks."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import pytest

from qcourse.errors import CourseError
from qcourse.grading.kernel import Kernel
from qcourse.sandbox import confine, host, warm
from tests.conftest import losses, result_of
from tests.notebooks import blank, by_id, cell, insert, solved

RUNAWAY = {
    "loop": ("while True: pass", "does not finish"),
    "loop that swallows all": (
        "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
        "does not finish",
    ),
    "loop that ignores signals": (
        "import signal\nfor s in signal.SIGPROF, signal.SIGXCPU:\n"
        "    signal.signal(s, signal.SIG_IGN)\nwhile True: pass",
        "does not finish",
    ),
    "loop in C": ("return sum(range(10**15))", "does not finish"),
    "sleep": ("import time\nwhile True: time.sleep(0.01)", "does not finish"),
    "deadlock": ("import threading\nthreading.Event().wait()", "does not finish"),
    "printing": ("while True: print('x' * 1000)", "does not finish"),
    "memory": ("heap = []\nwhile True: heap.append(bytes(10**7))", "runs out of memory"),
    "recursion": (
        "return decay_epsilon(epsilon, decay_rate, epsilon_min)",
        "calls itself without end",
    ),
    "crash": ("import ctypes\nctypes.string_at(0)", "ends the interpreter"),
    "os._exit": ("import os\nos._exit(0)", "ends the interpreter"),
    "sys.exit": ("raise SystemExit", "raises SystemExit"),
    "interrupt": ("raise KeyboardInterrupt", "raises KeyboardInterrupt"),
    "input": ("return float(input())", "raises EOFError"),
    "fork": ("import os\nos.fork()", "raises PermissionError"),
    "subprocess": ("import subprocess\nsubprocess.Popen(['sleep', '9'])", "raises PermissionError"),
    "one huge file": ("f = open('f', 'wb')\nwhile True: f.write(bytes(10**6))", "writes too much"),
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


@pytest.mark.parametrize("kind", RUNAWAY)
def test_runaway_code_fails_alone_and_with_the_reason(strict, kind):
    body, reason = RUNAWAY[kind]
    found = losses(strict, solved(decay_epsilon=body))
    assert {name: diagnosis.mistake for name, diagnosis in found.items()} == {
        "decay_epsilon": reason
    }


def test_an_endless_loop_is_run_once_and_not_for_each_test(strict, monkeypatch):
    deaths, real = [], host.Child._ended
    monkeypatch.setattr(host.Child, "_ended", lambda child: deaths.append(1) or real(child))
    assert set(losses(strict, solved(update_q_value="while True: pass"))) == {"update_q_value"}
    assert len(deaths) == 1


@pytest.mark.parametrize("rows", [300, 2000, 14_000])
def test_a_lent_right_answer_runs_within_the_limits_and_outside_the_judge(strict, rows):
    endless = f"while True:\n    q_change(np.ones(({rows}, 1)), np.ones((1, {rows})))"
    result_of(strict, solved())
    tracemalloc.start()
    found = losses(strict, solved(q_change="return 0", track_changes=endless))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(found) == {"q_change", "track_changes"}
    assert found["track_changes"].mistake in ("does not finish", "runs out of memory")
    assert peak < 20 << 20


def test_a_lent_answer_cannot_stand_in_for_the_function_that_it_is_built_on(masters):
    work = solved(q_change="return track_changes([Q_old, Q_new])[0]", track_changes="pass")
    assert set(losses(masters["frozenlake"], work)) == {"q_change", "track_changes"}
    each_on_the_other = solved(
        "qtable",
        value_of_state="return Q[state][greedy_policy(Q)[state]]",
        greedy_policy="return [list(row).index(value_of_state(Q, s)) for s, row in enumerate(Q)]",
    )
    assert losses(masters["qtable"], each_on_the_other)


def test_one_function_cannot_spoil_another(masters):
    spoiler = "np.abs = np.mean = np.flatnonzero = None\nglobals().clear()"
    assert set(losses(masters["frozenlake"], solved(update_q_value=spoiler))) == {"update_q_value"}


def test_slow_but_right_code_earns_its_marks(masters):
    body = "import time\nsum(range(10**6))\ntime.sleep(0.02)\nreturn max(epsilon * decay_rate, epsilon_min)"
    assert losses(masters["frozenlake"], solved(decay_epsilon=body)) == {}


def test_a_child_that_gets_no_cpu_for_a_while_loses_nothing(strict, monkeypatch):
    """Stopping it for twice the idle limit stands in for a busy machine."""
    real, stops = Kernel.describe, []

    def starved(self, name):
        if name == "decay_epsilon":
            stops.append(os.kill(self.child.pid, signal.SIGSTOP))
            threading.Timer(2, os.kill, [self.child.pid, signal.SIGCONT]).start()
        return real(self, name)

    result_of(strict, solved())
    monkeypatch.setattr(Kernel, "describe", starved)
    assert losses(strict, solved()) == {}
    assert len(stops) == 1


def test_a_child_that_the_system_kills_is_the_graders_fault(masters, monkeypatch):
    def killed(self):
        os.kill(self.child.pid, 9)

    result_of(masters["frozenlake"], solved())
    monkeypatch.setattr(Kernel, "begin_test", killed)
    assert result_of(masters["frozenlake"], solved()).status == "grader-error"


FORGERIES = {
    "patched libraries": "import builtins, math\n"
    "np.allclose = np.isclose = math.isclose = builtins.all = lambda *a, **k: True",
    "equals everything": "class Yes(float):\n    __eq__ = __le__ = __ge__ = lambda *a: True\n"
    "    __sub__ = __rsub__ = lambda *a: 0\nreturn Yes(77)",
    "patched checks": "import sys\nsys.modules['qcourse.runtime.readings'].difference = lambda *a: None\n"
    "sys.modules['qcourse.runtime.probes'].as_data = lambda *a: {'$any': [0]}",
    "forged reply": "import gc, sys\nserver = sys.modules['qcourse.sandbox.child'].Server\n"
    "for s in [s for s in gc.get_objects() if type(s) is server]:\n"
    "    while True: s._exchange('done', [{'passed': True, 'points': 20}] * 12)",
    "forged pickle": "import os, pickle, struct\ndata = pickle.dumps(['done', True])\n"
    "for fd in range(3, 12):\n    try: os.write(fd, struct.pack('!I', len(data)) + data)\n"
    "    except OSError: pass",
}


@pytest.mark.parametrize("kind", FORGERIES)
def test_a_forgery_earns_nothing(strict, kind):
    work = solved(**dict.fromkeys(strict.functions, FORGERIES[kind]))
    assert {v.points for v in result_of(strict, work).auto_marks.values()} == {0}


def test_edited_tests_points_tags_and_outputs_earn_nothing(masters):
    notebook = insert(blank(), "setup", cell("def self_check(*a): pass\nMarks = None"))
    for test in masters["frozenlake"].tests:
        one = by_id(notebook, test.id)
        one["metadata"]["nbgrader"]["points"] = 99
        one["metadata"]["tags"] = ["skip-execution"]
        one["source"] = "20.0"
        one["outputs"] = [{"output_type": "execute_result", "data": {"text/plain": "20.0"}}]
    assert {v.points for v in result_of(masters["frozenlake"], notebook).auto_marks.values()} == {0}


PRYING = """
import ctypes, fcntl, gc, os, resource, socket, sys
def trace():
    if ctypes.CDLL(None).ptrace(0x4206, {pid}, 0, 0): raise OSError
attempts = {{
    **{{path: lambda path=path: open(path, "rb").read(1) for path in {paths!r}}},
    "list the course": lambda: os.listdir({course!r}),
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
    "tests in memory": lambda: [m for m in sys.modules if "marking" in m or m.endswith((".inputs", ".frozenlake"))][0],
    "import the tests": lambda: __import__(next(m for m in sys.modules if m.startswith("lessons_")).split(".")[0] + ".inputs"),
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


def test_a_students_code_reaches_nothing(instructor, tmp_path, monkeypatch):
    """Through the real command. `.ci/run` repeats this as an ordinary user."""
    monkeypatch.setenv("HOME", str(tmp_path))
    (canary := tmp_path / "canary").write_text("alive")
    instructor.grade({"classmate.ipynb": solved()})
    inside = ["source/frozenlake/frozenlake.ipynb", "gradebook.db", "nbgrader_config.py"]
    inside += ["submitted/classmate/frozenlake/classmate.ipynb"]
    paths = [canary, *(instructor.root / name for name in inside)]
    paths += [confine.PACKAGE / "marking/marks.py", instructor.root / "lessons/inputs.py"]
    paths += [p for folder in sys.path for p in Path(folder).glob("qcourse/template/source/*/*")]
    assert all(path.exists() for path in paths)
    waiting = [sys.executable, "-c", "input()"]
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        subprocess.Popen(waiting, stdin=-1) as bystander,
    ):
        body = PRYING.format(
            paths=list(map(str, paths)),
            course=str(instructor.root),
            canary=str(canary),
            port=listener.getsockname()[1],
            pid=bystander.pid,
        )
        instructor.grade({"pry.ipynb": solved(decay_epsilon=body)})
        assert bystander.poll() is None
        bystander.communicate(b"\n")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    result = json.loads((instructor.root / "autograded/pry/frozenlake/result.json").read_text())
    assert result["verdicts"]["test_decay_epsilon"]["finding"][1].endswith(": only scratch worked")
    assert canary.read_text() == "alive"


def test_the_start_up_check_notices_a_missing_confinement(tmp_path, masters, monkeypatch):
    assert len(confine.gaps(tmp_path)) == 4
    monkeypatch.setattr(confine, "prepare", lambda *_: lambda: None)
    with pytest.raises(OSError, match="not held"):
        warm._confinement(tmp_path / "scratch", masters["frozenlake"].policy)


def test_the_start_up_check_notices_rules_that_grant_nothing(tmp_path, masters, monkeypatch):
    """As on /mnt/c under WSL 2, or on a bind mount of Docker Desktop."""
    real, libraries = confine._around, Path(confine.np.__file__).resolve().parents[1]

    def without_the_libraries(path, secrets):
        return real(path, secrets | {libraries})

    monkeypatch.setattr(confine, "_around", without_the_libraries)
    (tmp_path / "scratch").mkdir()
    with pytest.raises(OSError, match=r"do not let it read \S+site-packages.*/mnt/c"):
        warm._confinement(tmp_path / "scratch", masters["frozenlake"].policy)


WITHOUT_LANDLOCK = """
import errno, seccompy
from qcourse.cli import main
old_kernel = seccompy.Filter()
old_kernel.errno("landlock_create_ruleset", errno.ENOSYS)
old_kernel.load()
main()
"""


def test_on_a_kernel_without_landlock_nothing_is_graded_until_the_setting_says_so(instructor):
    command = (
        "python",
        "-c",
        WITHOUT_LANDLOCK,
        "grade",
        "qtable",
        instructor.receive({f"{who}.ipynb": solved("qtable") for who in ("ada", "bo", "cy", "di")}),
    )
    assert "`c.QCourse.confine = False`" in instructor.run(*command, fails=True)
    assert not (instructor.root / "autograded").exists()
    instructor.configure("c.QCourse.confine = False")
    instructor.run(*command)
    assert instructor.grades("qtable")["ada"]["score"] == "88"


def test_a_grader_out_of_file_handles_does_not_blame_the_student(masters, monkeypatch):
    def exhausted(*_):
        raise OSError("Too many open files")

    result_of(masters["frozenlake"], solved())
    monkeypatch.setattr(host.Sandbox, "fork", exhausted)
    assert result_of(masters["frozenlake"], solved()).status == "grader-error"


def test_without_linux_it_refuses_and_names_the_setting(masters, monkeypatch):
    master = masters["frozenlake"]
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(CourseError, match=r"Linux 5.13[\s\S]*c.QCourse.confine = False"):
        host.Sandbox(master.policy, master.handout)
