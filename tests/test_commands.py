"""The commands, end to end: the same marks by every route, and nothing lost."""

import csv
import json
import os
import pickle
import re
import shutil
import signal
import stat
import subprocess
import sys
import time
from unittest import mock

import nbformat
import psutil
import pytest
from bs4 import BeautifulSoup
from nbconvert import HTMLExporter
from sqlalchemy import text

from qcourse.grading.model import Autograded
from qcourse.sandbox import launch
from tests.kernels import without_demos
from tests.notebooks import (
    PNG,
    ROOT,
    answer_question,
    blank,
    by_id,
    hostile,
    load,
    read,
    saved,
    solved,
    stripped,
    zipped,
)

ARGMAX = "Q[state, action] += alpha * (reward + gamma * Q[next_state].argmax() - Q[state, action])"


def scores(instructor):
    return {student: row["score"] for student, row in instructor.grades().items()}


def everything_in_the_gradebook(instructor, name="frozenlake"):
    with instructor.gradebook() as book:
        assert book.db.execute(text("SELECT * FROM alembic_version")).one()
        return sorted(
            (s.student_id, g.name, g.auto_score, g.manual_score, g.needs_manual_grade)
            for s in book.assignment_submissions(name)
            for g in s.notebooks[0].grades
        )


@pytest.mark.slow
def test_the_example_class(desk):
    desk.configure("c.QCourse.call_seconds = 1")  # one of them has an endless loop
    output = desk.run("qcourse", "grade", "frozenlake", ROOT / "examples/class")
    assert scores(desk) == {
        "ada-allright": "85",
        "bea-blank": "0",
        "cal-colab": "85",
        "dee-argmax": "59",
        "eli-endless": "78",
        "fay-halfway": "45",
        "gus-ties": "76",
        "hal-truncated": "",
    }
    row = desk.grades()["dee-argmax"]
    assert list(row)[:5] == ["student", "status", "score", "max_score", "update_q_value"]
    assert (row["max_score"], row["update_q_value"], row["tier"]) == ("100", "3", "Not yet")
    assert [desk.grades()[s]["tier"] for s in ("fay-halfway", "cal-colab")] == [
        "Pass",
        "Excellent",
    ]
    assert "hal-truncated: truncated" in output
    assert "which is what np.argmax gives" in desk.feedback("dee-argmax")
    assert "data:image/png" in desk.feedback("ada-allright")
    report = BeautifulSoup(
        (desk.root / "reports/frozenlake/report.html").read_text(), "html.parser"
    )
    cards = (card.get_text(" ") for card in report.find_all(class_="card"))
    first = next(card for card in cards if "select_action" in card or "update_q_value" in card)
    assert all(word in first for word in ("no tie-breaking", "dee-argmax", "gus-ties"))
    with desk.gradebook() as book:
        stored = {s.student_id: s.score for s in book.assignment_submissions("frozenlake")}
    assert stored == {student: float(score) for student, score in scores(desk).items() if score}
    for path in desk.root.glob("autograded/*/frozenlake/*.ipynb"):
        nbformat.validate(nbformat.read(path, 4))


def test_init_makes_a_private_course_and_overwrites_nothing(desk):
    assert stat.S_IMODE(desk.root.stat().st_mode) == 0o700
    assert "already holds source" in desk.run("qcourse", "init", ".", fails=True)
    desk.inbox.mkdir()
    desk.inbox.chmod(0o1777)
    assert "shared with" in desk.run("qcourse", "init", desk.inbox, fails=True)


@pytest.mark.slow
def test_a_head_start_never_brings_a_library_of_its_own(instructor):
    """A release that is out of date may import what the source no longer does."""
    path = instructor.root / "release/frozenlake/frozenlake.ipynb"
    probe = "import sys\nassert 'wave' not in sys.modules\nreturn max(epsilon * decay_rate, epsilon_min)"
    path.write_bytes(path.read_bytes().replace(b'"import seaborn as sns', b'"import wave\\n", "import seaborn as sns'))  # fmt: skip
    assert b"import wave" in path.read_bytes()
    instructor.grade({"ada.ipynb": solved(decay_epsilon=probe)})
    assert scores(instructor) == {"ada": "85"}


@pytest.mark.slow
def test_a_head_start_misses_no_library_that_the_settings_add(instructor, tmp_path_factory):
    (extra := tmp_path_factory.mktemp("extra") / "site-packages").mkdir()
    (extra / "floors.py").write_text("at_least = max")
    instructor.configure("import sys", f"sys.path.append({str(extra)!r})")
    body = "import floors, gc\nassert gc.isenabled()\nreturn floors.at_least(epsilon * decay_rate, epsilon_min)"
    instructor.grade({"ada.ipynb": solved(decay_epsilon=body)})
    assert scores(instructor) == {"ada": "85"}


def test_a_head_start_is_used_once_or_ended():
    release = ROOT / "release/qtable/qtable.ipynb"
    with mock.patch("os.sched_getaffinity", return_value={0, 1}):
        with launch.head_start(release):
            used, fresh = launch.launch(release.read_text("utf-8")), launch.launch("")
        with launch.head_start(release), launch.head_start(ROOT / "no such release"):
            (unused,) = launch._ahead
    assert ("numpy" in used.libraries, fresh.libraries) == (True, [])
    assert (used.process.poll(), unused.process.poll()) == (None, 0)
    used.close()
    fresh.close()


def test_a_test_that_the_solution_fails_costs_nobody_a_mark(desk):
    def spoil(notebook):
        test = by_id(notebook, "test_decay_epsilon")
        test["source"] = test["source"].replace("marks.total()", "marks.total() - 1")

    desk.edit_source(spoil, "frozenlake")
    output = desk.download({"ada.ipynb": solved()}, name="frozenlake", fails=True)
    assert "The solution earns 4 of the 5 points of test_decay_epsilon" in output
    assert not list(desk.root.glob("autograded/*/*/result.json"))


def test_bad_input_is_named(desk, tmp_path):
    (tmp_path / "not.zip").write_text("hello")
    for arguments, cause in [
        (["grade", "frozen"], "This course has: extensions, frozenlake, ownlake, qtable"),
        (["grade", "qtable"], "submitted/ holds no work"),
        (["grade", "qtable", tmp_path / "not.zip"], "neither a folder nor a whole zip"),
        (["grade", "qtable", "."], "holds the course itself"),
        (["report", "qtable"], "Nothing is graded yet"),
    ]:
        assert cause in desk.run("qcourse", *arguments, fails=True)
    desk.configure("c.QCourse.call_seconds = 'long'")
    assert "call_seconds" in desk.run("qcourse", "build", fails=True)
    (desk.root / "nbgrader_config.py").unlink()
    assert "qcourse init" in desk.run("qcourse", "build", fails=True)


@pytest.mark.slow
def test_nbgraders_own_commands_take_the_same_path(desk):
    files = {
        "ada/frozenlake/Copy of frozenlake.ipynb": stripped(solved()),
        "bo/frozenlake/work.zip": zipped({"a.ipynb": saved(solved(update_q_value=ARGMAX))}),
        "cy/frozenlake/frozenlake.ipynb": b"{",
    }
    desk.receive(files, desk.root / "submitted")
    source = load("source", "qtable")
    source["metadata"]["qcourse"]["hand_in"] = ["policy.png"]
    desk.receive({"qtable.ipynb": source, "policy.png": PNG}, desk.root / "source/qtable")
    shutil.rmtree(release := desk.root / "release/qtable")
    desk.run("nbgrader", "generate_assignment", "qtable")
    assert [read(path)["cells"] for path in release.iterdir()] == [blank("qtable")["cells"]]
    desk.run("nbgrader", "autograde", "frozenlake", "--student", "bo")
    assert scores(desk) == {"ada": "", "bo": "68", "cy": ""}
    desk.run("nbgrader", "autograde", "frozenlake")
    assert scores(desk) == {"ada": "85", "bo": "68", "cy": ""}
    shutil.rmtree(desk.root / "feedback")
    desk.run("nbgrader", "generate_feedback", "frozenlake")
    assert "np.argmax" in desk.feedback("bo")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["frozenlake", "qtable", pytest.param("extensions", marks=pytest.mark.torch)]
)
def test_stock_nbgrader_gives_honest_work_the_same_marks(desk, name):
    wrong = {
        "frozenlake": {
            "update_q_value": ARGMAX,
            "q_change": "import warnings; warnings.warn('x'); return 1",
        },
        "qtable": {
            "error_of_step": "return reward",
            "grid_reward": "return {4: -10, 8: 10}.get(target, -1)",
        },
        "extensions": {"wobble": "return 0"},
    }[name]
    work = {"right": solved(name), "wrong": solved(name, **wrong), "blank": blank(name)}
    files = {f"{s}/{name}/{name}.ipynb": without_demos(notebook) for s, notebook in work.items()}
    desk.receive(files, desk.root / "submitted")

    def marks():
        with desk.gradebook() as book:
            notebooks = book.notebook_submissions(name, name)
            return {(n.student.id, g.name): g.auto_score for n in notebooks for g in n.grades}

    desk.run("qcourse", "grade", name)
    ours = marks()
    with desk.gradebook() as book:
        for student in work:
            book.remove_submission(name, student)
    (desk.root / "nbgrader_config.py").write_text("c.CourseDirectory.course_id = 'qcourse'")
    desk.run("nbgrader", "autograde", name, "--force")
    assert marks() == ours


@pytest.mark.slow
def test_only_what_changed_is_graded_again_and_hand_marks_survive(desk):
    first = answer_question(solved(), "question1", "Because of the hole.")
    assert "2 of 2" in desk.grade({"ada.ipynb": first, "bo.ipynb": solved()})
    assert desk.grades()["ada"]["waiting_for_hand_marks"] == "question1 question2 question3"
    desk.mark_by_hand("ada", "question1", 4, "Say which hole.")
    desk.mark_by_hand("ada", "question2", 0)
    desk.mark_by_hand("ada", "question3", 0)
    desk.run("qcourse", "report", "frozenlake")
    assert (scores(desk)["ada"], desk.grades()["ada"]["waiting_for_hand_marks"]) == (
        "89",
        "",
    )
    assert "(0 graded now" in desk.grade({})

    assert "(1 graded now" in desk.grade({"ada.ipynb": stripped(blank())})
    assert scores(desk) == {"ada": "0", "bo": "85"}
    assert ("ada", "question1", 0, 4, True) in everything_in_the_gradebook(desk)
    assert desk.grades()["ada"]["waiting_for_hand_marks"].startswith("question1")
    assert "Say which hole." not in desk.feedback("ada")  # it was about the earlier answer
    (earlier,) = desk.root.glob("submitted/ada/.earlier/*/ada.ipynb")
    assert earlier.read_bytes() == saved(first)

    desk.grade({"bo.ipynb": b"%PDF"})
    assert {row[2] for row in everything_in_the_gradebook(desk) if row[0] == "bo"} == {None}
    source = desk.root / "source/frozenlake/frozenlake.ipynb"
    source.write_text(source.read_text().replace("very small values", "tiny values"))
    assert "2 of these marks are out of date" in desk.run(
        "qcourse", "report", "frozenlake", fails=True
    )
    assert "graded now" not in desk.grade({})


def test_the_same_work_handed_in_again_keeps_its_marks_and_gets_the_new_stamps(desk):
    home = desk.root / "submitted/ada/qtable"
    for day in 1, 2:
        stamps = {
            "timestamp.txt": f"2027-03-0{day} 12:00:00 UTC",
            "submission_secret.txt": str(day),
        }
        desk.receive(
            {"a.ipynb": solved("qtable")} | {n: t.encode() for n, t in stamps.items()}, home
        )
        output = desk.run("qcourse", "grade", "qtable")
    assert "(0 graded now" in output
    for step in "autograded", "feedback":
        assert {n: (desk.root / step / "ada/qtable" / n).read_text() for n in stamps} == stamps


def test_a_lost_gradebook_is_filled_again(desk):
    desk.grade({"ada.ipynb": solved(update_q_value=ARGMAX)})
    assert scores(desk) == {"ada": "68"}
    before = everything_in_the_gradebook(desk)
    (desk.root / "gradebook.db").unlink()
    desk.run("qcourse", "grade", "frozenlake")
    assert everything_in_the_gradebook(desk) == before


OPTIMIZED = """
import pickle, sys
sys.modules["rfc3987_syntax"] = None
from qcourse.grading.grade import grade
from qcourse.sandbox.lessons import Lessons, importer
lessons = importer(Lessons("lessons_o", (("lessons", "assert (checked := True)"),)))
lessons.import_module("lessons").checked
print(sum(auto.points for auto in grade(*pickle.load(sys.stdin.buffer))[0].auto_marks.values()))
"""


@pytest.mark.slow
def test_pythons_optimize_setting_removes_no_assertion_of_a_test(masters):
    job = masters["frozenlake"], {"ada.ipynb": saved(solved(update_q_value=ARGMAX))}
    environment = os.environ | {"PYTHONOPTIMIZE": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", OPTIMIZED]
    assert float(subprocess.check_output(command, input=pickle.dumps(job), env=environment)) == 68


@pytest.mark.slow
def test_killed_interrupted_and_simultaneous_runs_end_like_an_undisturbed_one(instructor):
    work = [solved("qtable"), solved("qtable", error_of_step="return reward")]
    instructor.receive({f"s{n}.ipynb": work[n % 4 == 0] for n in range(16)})
    command = "qcourse", "grade", "qtable", instructor.inbox

    def count(pattern):
        return len(list(instructor.root.glob(pattern)))

    results, workers_seen = "autograded/*/*/result.json", 0
    for pattern, least, how in [
        ("submitted/*", 3, signal.SIGKILL),
        (results, 1, signal.SIGKILL),
        (results, 7, signal.SIGINT),
        (results, 16, signal.SIGKILL),
        ("reports/qtable/grades.csv", 1, signal.SIGKILL),
    ]:
        before, process = count(pattern), instructor.start(*command)
        while process.poll() is None and count(pattern) < least:
            time.sleep(0.002)
        family = psutil.Process(process.pid).children(recursive=True)
        (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)  # Ctrl-C reaches all
        output = process.communicate(timeout=60)[0]
        assert before < least, "this run was stopped before it did anything"
        assert process.returncode == (1 if how == signal.SIGINT else -how), output
        assert "Traceback" not in output, output
        workers_seen += bool(family)
        alive = psutil.wait_procs(family, timeout=10)[1]
        assert [p for p in alive if p.status() != "zombie"] == []
    assert workers_seen >= 2
    for process in [instructor.start(*command), instructor.start(*command)]:
        output = process.communicate(timeout=120)[0]
        assert process.returncode == 0, output

    def outcome():
        assert count("feedback/*/*/qtable.html") == 16
        return everything_in_the_gradebook(instructor, "qtable"), instructor.grades("qtable")

    disturbed = outcome()
    for made in "submitted", "autograded", "feedback":
        shutil.rmtree(instructor.root / made)
    (instructor.root / "gradebook.db").unlink()
    instructor.run(*command)
    assert outcome() == disturbed


@pytest.mark.slow
def test_students_text_stays_text_and_feedback_holds_no_secret(desk, tmp_path):
    tag = "<img src=x onerror=alert(1)>"
    files = {
        f"{tag}/{tag}.ipynb": saved(hostile()),
        f"{tag}/{tag}.png": PNG,
        f"{tag}/x.ipynb": saved(blank()),
        "=1+1, Jr..ipynb": saved(solved(update_q_value=ARGMAX)),
        f"{tag}.txt": b"",
        "../../outside.ipynb": saved(solved()),
    }
    (download := tmp_path / "download.zip").write_bytes(zipped(files))
    assert "outside.ipynb: a link, or a name" in desk.run(
        "qcourse", "grade", "frozenlake", download
    )
    assert not list(tmp_path.parent.glob("outside*")) + list(tmp_path.rglob("outside*"))
    assert sorted(scores(desk).values()) == ["68", "75"]
    assert scores(desk)["'=1+1, Jr."] == "68"

    desk.run("nbgrader", "export", "--student=['=1+1, Jr.']")
    with (desk.root / "grades.csv").open() as exported:
        assert [(r["student_id"], r["score"]) for r in csv.DictReader(exported)] == [
            ("'=1+1, Jr.", "68.0")
        ]

    graded = desk.root.glob("autograded/*/*/*.ipynb")
    pages = [HTMLExporter(template_name="basic").from_filename(str(path))[0] for path in graded]
    pages += [path.read_text() for path in desk.root.rglob("*.html")]
    assert sum("&lt;script&gt;" in page for page in pages) == 3
    for page in pages:
        soup = BeautifulSoup(page, "html.parser")
        assert not soup.select("script, [onerror], [href^=javascript]")
        assert not re.search(r"marks\.(part|agrees)|cases\.\w+\(|Rubric:", soup.get_text())
    assert "td_error" not in desk.feedback("=1+1, Jr.")  # the instructor's own solution


def test_results_of_format_1_still_open():
    stored = (ROOT / "tests/stored/result-1.json").read_bytes()
    result = Autograded.from_json(stored)
    assert result.auto_marks["test_update_q_value"].diagnosis.mistake == "argmax for max"
    assert Autograded.from_json(result.to_json()) == result
    assert json.loads(result.to_json()).keys() >= json.loads(stored).keys()


@pytest.mark.slow
def test_without_torch_its_part_is_not_graded_and_not_zero(desk, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    output = desk.grade({"ada.ipynb": solved("extensions")}, "extensions")
    row = desk.grades("extensions")["ada"]
    assert [row[k] for k in ("status", "score", "max_score", "dqn_loss")] == [
        "graded",
        "75",
        "75",
        "",
    ]
    assert "dqn_loss was not graded: torch is not installed" in output
    assert "not graded" in desk.feedback("ada", "extensions")
