"""The Gradescope autograder: what it holds, what a student sees, and its own scripts, run."""

import contextlib
import io
import json
import os
import pickle
import shutil
import subprocess
import tempfile
import time
import zipfile
from pathlib import Path

import psutil
import pytest

from qcourse.gradescope import results, run
from qcourse.grading.grade import grader_failure
from tests.conftest import QuickInstructor, result_of
from tests.hostile import ALLOWED, FORGERIES, KERNELS, needs_root, on_kernel, prying
from tests.notebooks import SCRIPT, blank, graded_cell, load, rewrite, saved, solved, zipped
from tests.ordinary import adopted, answer, with_answers

ARGMAX = "Q[state, action] += alpha * (reward + gamma * Q[next_state].argmax() - Q[state, action])"


def bundle_of(desk, name):
    output = desk.run("qcourse", "gradescope", name)
    data = (desk.root / f"reports/{name}/autograder.zip").read_bytes()
    return output, zipfile.ZipFile(io.BytesIO(data))


def by_name(found):
    return {test["name"]: test for test in found["tests"]}


def results_for(master, root, files):
    for folder in run.PRIVATE:
        (root / folder).mkdir(exist_ok=True)
    (root / "source/master.pickle").write_bytes(pickle.dumps(master))
    for name, data in files.items():
        (root / "submission" / name).write_bytes(data)
    run.grade_submission(root, False)
    return json.loads((root / "results/results.json").read_text())


def test_until_the_due_date_only_the_visible_tests_are_shown(desk, monkeypatch, tmp_path):
    test = "assert square(2) == 4\n### BEGIN HIDDEN TESTS\nassert square(-37) == 1369\n### END HIDDEN TESTS"
    cells = answer("a", "def square(v): return v * v"), graded_cell("t", test, 2)
    master = adopted(desk, monkeypatch, *cells).master
    for code, verdict in ("v + v", "passed"), ("v + 1", "failed"):
        work = with_answers(master.notebook, a=f"def square(v): return {code}")
        found = results_for(master, tmp_path, {"ps.ipynb": saved(work)})
        shown, hidden = found["tests"]
        assert (shown["visibility"], shown["status"], "score" in shown) == (
            "visible",
            verdict,
            False,
        )
        assert (hidden["visibility"], hidden["score"]) == ("after_due_date", 0)
        assert "37" not in json.dumps([shown, found["output"]])
        assert ("-37" in hidden["output"]) == (verdict == "passed")


def test_a_lessons_self_checks_are_shown_and_its_source_is_held(masters, tmp_path):
    work = solved("qtable", table_bytes="return 1")
    tests = by_name(results_for(masters["qtable"], tmp_path, {"work.ipynb": saved(work)}))
    failed = [name for name, test in tests.items() if test["status"] == "failed"]
    assert failed == ["table_bytes: self-check", "table_bytes"]
    assert all((test["visibility"] == "visible") == ("self-check" in name) for name, test in tests.items())  # fmt: skip
    source = saved(load("source", "qtable"))
    assert results_for(masters["qtable"], tmp_path, {"work.ipynb": source}) == results.FROM_SOURCE


def test_the_bundle_holds_one_assignment_and_is_always_confined(desk):
    desk.configure("c.QCourse.confine = False", "c.QCourse.seed = 7")
    output, bundle = bundle_of(desk, "frozenlake")
    assert "85 autograder points" in output and "question3 (5)" in output
    for script in "setup.sh", "run_autograder":
        assert bundle.getinfo(script).external_attr >> 16 & 0o111 == 0o111
    master = pickle.loads(bundle.read("master.pickle"))
    assert (master.policy.confine, master.policy.memory_mb, master.seed) == (True, 200, 7)
    assert not [name for name in bundle.namelist() if b"def sarsa_update" in bundle.read(name)]
    requirements = bundle.read("requirements.txt").decode().split("\n")
    assert f"psutil=={psutil.__version__}" in requirements
    assert not [line for line in requirements if line.startswith(("qcourse", "torch", "dask"))]


def test_the_bundle_follows_the_course(desk):
    def use_a_library(notebook):
        next(c for c in notebook["cells"] if "import numpy" in c["source"])["source"] += (
            "\nimport bs4"
        )

    desk.edit_source(use_a_library)
    desk.configure("c.QCourse.memory_mb = 900")
    bundle = bundle_of(desk, "qtable")[1]
    assert b"beautifulsoup4==" in bundle.read("requirements.txt")
    assert pickle.loads(bundle.read("master.pickle")).policy.memory_mb == 900
    assert "This course has" in desk.run("qcourse", "gradescope", "nothing", fails=True)


def test_a_student_sees_marks_and_diagnoses_but_no_repair_and_no_test(masters):
    master = masters["frozenlake"]
    work = solved(
        decay_epsilon="return max(epsilon + decay_rate, epsilon_min)",
        q_change=f"raise ValueError({SCRIPT!r})",
        best_setting="import no_such_library",
    )
    result = result_of(master, work)
    found = results.results(master, result, [])
    tests, diagnosis = by_name(found), result.auto_marks["test_decay_epsilon"].diagnosis
    assert list(tests) == master.functions
    assert found["score"] == sum(test.get("score", 0) for test in tests.values()) < 85
    assert [tests["sweep"][key] for key in ("score", "max_score", "status")] == [6, 6, "passed"]
    assert tests["decay_epsilon"]["status"] == "failed"
    for text in diagnosis.why, diagnosis.example[1:], diagnosis.line:
        assert text and text in tests["decay_epsilon"]["output"]
    assert "epsilon * decay_rate" in diagnosis.repair
    for secret in "epsilon * decay_rate", "marks.", "--force":
        assert secret not in json.dumps(found)
    assert "score" not in tests["best_setting"]
    assert "no_such_library" in tests["best_setting"]["output"]
    assert {one["output_format"] for one in [found, *tests.values()]} == {"text"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "No notebook was handed in"),
        ({"work.pdf": b"%PDF-1.4"}, "PDF"),
        ({"qtable.ipynb": saved(solved("qtable"))}, "is the qtable assignment"),
    ],
    ids=["nothing", "pdf", "another"],
)
def test_work_that_cannot_be_graded_says_why(masters, tmp_path, files, cause):
    (tmp_path / "submission").mkdir()
    (tmp_path / "key.ipynb").write_bytes(saved(solved()))
    (tmp_path / "submission/link.ipynb").symlink_to("../key.ipynb")
    found = results_for(masters["frozenlake"], tmp_path, files)
    assert (found["score"], found["tests"]) == (0, [])
    assert "could not be graded" in found["output"] and cause in found["output"]


def test_the_graders_own_error_is_not_shown(masters):
    found = results.results(masters["qtable"], grader_failure(KeyError("a hidden input")), [])
    assert "grader itself failed" in found["output"] and "hidden input" not in json.dumps(found)


@pytest.fixture(scope="module")
def autograder(tmp_path_factory):
    """Gradescope's layout, after setup.sh. The course that it came from is gone."""
    desk = QuickInstructor(tmp_path_factory.mktemp("gradescope"))
    bundle = bundle_of(desk, "frozenlake")[1]
    shutil.rmtree(desk.root)
    memory = os.statvfs("/dev/shm")  # a disk can take a minute to remove 30,000 files
    will_do = memory.f_bavail * memory.f_frsize > 4 << 30 and not memory.f_flag & os.ST_NOEXEC
    with tempfile.TemporaryDirectory(dir="/dev/shm" if will_do else None) as folder:
        (root := Path(folder)).chmod(0o755)
        bundle.extractall(root / "source")
        shutil.copy(root / "source/run_autograder", root)
        (root / "run_autograder").chmod(0o755)
        subprocess.run(
            ["bash", root / "source/setup.sh"], env=os.environ | {"TMPDIR": folder}, check=True
        )
        yield root


def submit(root, files, kind="no landlock, no mounts", script="run_autograder"):
    """The results, and the most memory that all processes held together, in MB."""
    for folder in root / "submission", root / "results":  # which Gradescope makes anew
        shutil.rmtree(folder)
        folder.mkdir()
    (root / "submission_metadata.json").write_text("{}")
    for name, data in files.items():
        (root / "submission" / name).write_bytes(data)
    environment = {"PATH": os.defpath, "HUB_API_TOKEN": "canary-token"}
    process = on_kernel(KERNELS[kind], psutil.Popen, [root / script], cwd=root, env=environment)
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(p.memory_full_info().pss for p in process.children(True)))
        time.sleep(0.1)
    return json.loads((root / "results/results.json").read_text()), peak >> 20


@pytest.mark.slow
@needs_root
def test_its_own_scripts_grade_and_nothing_is_forged_or_leaks(autograder, masters, tmp_path):
    """One test, so that parallel runs do not each run setup.sh."""
    work = saved(solved(update_q_value=ARGMAX, decay_epsilon="return bytes(300 << 20)"))
    found, memory = submit(autograder, {"work.zip": zipped({"Copy of it.ipynb": work})}, "landlock")
    assert found["score"] == 63 and 100 < memory < 768
    assert "np.argmax" in by_name(found)["update_q_value"]["output"]
    assert "over 200 MB" in by_name(found)["decay_epsilon"]["output"]

    inside = "source/master.pickle", "source/qcourse/marking/marks.py", "results/results.json"
    paths = [autograder / name for name in (*inside, "submission_metadata.json")]
    with prying(autograder / "source", paths, tmp_path / "canary") as body:
        found = submit(autograder, {"work.ipynb": saved(solved(decay_epsilon=body))})[0]
    assert found["score"] == 80 and ALLOWED in by_name(found)["decay_epsilon"]["output"]

    forged = blank()
    for function, body in zip(masters["frozenlake"].functions, FORGERIES.values(), strict=False):
        rewrite(forged, function, body)
    found = submit(autograder, {"work.ipynb": saved(forged)})[0]
    assert [test["score"] for test in found["tests"] if "score" in test] == [0] * 13

    def short_of_time(second):
        text = (autograder / "run_autograder").read_text()
        (script := autograder / "short").write_text(
            text.replace("330", "0.1").replace("230", second)
        )
        script.chmod(0o755)
        work = solved(decay_epsilon="while True: pass")
        return submit(autograder, {"work.ipynb": saved(work)}, script="short")[0]

    found = short_of_time("230")
    assert found["score"] == 80 and results.HURRIED in found["output"]
    assert "over 1 s" in by_name(found)["decay_epsilon"]["output"]
    assert short_of_time("0.1") == results.UNFINISHED
