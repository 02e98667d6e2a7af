"""The commands, end to end: the same marks by every route, and nothing lost."""

import csv
import json
import os
import re
import shutil
import signal
import stat
import time

import nbformat
import psutil
import pytest
from bs4 import BeautifulSoup
from nbconvert import HTMLExporter
from sqlalchemy import text

from qcourse.grading.model import Autograded
from tests.kernels import without_demos
from tests.notebooks import (
    PNG,
    ROOT,
    answer_question,
    blank,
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


def everything_in_the_gradebook(instructor):
    with instructor.gradebook() as book:
        assert book.db.execute(text("SELECT * FROM alembic_version")).one()
        return sorted(
            (s.student_id, g.name, g.auto_score, g.manual_score, g.needs_manual_grade)
            for s in book.assignment_submissions("frozenlake")
            for g in s.notebooks[0].grades
        )


def test_the_example_class(instructor):
    instructor.configure("c.QCourse.call_seconds = 1")  # one of them has an endless loop
    output = instructor.run("qcourse", "grade", "frozenlake", ROOT / "examples/class")
    assert scores(instructor) == {
        "ada-allright": "85",
        "bea-blank": "0",
        "cal-colab": "85",
        "dee-argmax": "59",
        "eli-endless": "78",
        "fay-halfway": "45",
        "gus-ties": "76",
        "hal-truncated": "",
    }
    row = instructor.grades()["dee-argmax"]
    assert list(row)[:5] == ["student", "status", "score", "max_score", "update_q_value"]
    assert (row["max_score"], row["update_q_value"], row["tier"]) == ("100", "3", "Not yet")
    assert [instructor.grades()[s]["tier"] for s in ("fay-halfway", "cal-colab")] == [
        "Pass",
        "Excellent",
    ]
    assert "hal-truncated: truncated" in output
    assert "That is what np.argmax gives" in instructor.feedback("dee-argmax")
    assert "data:image/png" in instructor.feedback("ada-allright")
    report = BeautifulSoup(
        (instructor.root / "reports/frozenlake/report.html").read_text(), "html.parser"
    )
    first = report.find(class_="card").get_text(" ")
    assert all(word in first for word in ("no tie-breaking", "dee-argmax", "gus-ties"))
    with instructor.gradebook() as book:
        stored = {s.student_id: s.score for s in book.assignment_submissions("frozenlake")}
    assert stored == {
        student: float(score) for student, score in scores(instructor).items() if score
    }
    for path in instructor.root.glob("autograded/*/frozenlake/*.ipynb"):
        nbformat.validate(nbformat.read(path, 4))


def test_init_makes_a_private_course_and_overwrites_nothing(instructor):
    assert stat.S_IMODE(instructor.root.stat().st_mode) == 0o700
    assert "already holds source" in instructor.run("qcourse", "init", ".", fails=True)
    instructor.inbox.mkdir()
    instructor.inbox.chmod(0o1777)
    assert "shared with" in instructor.run("qcourse", "init", instructor.inbox, fails=True)


def test_bad_input_is_named(instructor, tmp_path):
    (tmp_path / "not.zip").write_text("hello")
    for arguments, cause in [
        (["grade", "frozen"], "This course has: extensions, frozenlake, qtable"),
        (["grade", "qtable"], "submitted/ holds no work"),
        (["grade", "qtable", tmp_path / "not.zip"], "neither a folder nor a whole zip"),
        (["grade", "qtable", "."], "holds the course itself"),
        (["report", "qtable"], "Nothing is graded yet"),
    ]:
        assert cause in instructor.run("qcourse", *arguments, fails=True)
    instructor.configure("c.QCourse.call_seconds = 'long'")
    assert "call_seconds" in instructor.run("qcourse", "build", fails=True)
    (instructor.root / "nbgrader_config.py").unlink()
    assert "qcourse init" in instructor.run("qcourse", "build", fails=True)


def test_nbgraders_own_commands_take_the_same_path(instructor):
    files = {
        "ada/frozenlake/Copy of frozenlake.ipynb": stripped(solved()),
        "bo/frozenlake/work.zip": zipped({"a.ipynb": saved(solved(update_q_value=ARGMAX))}),
        "cy/frozenlake/frozenlake.ipynb": b"{",
    }
    instructor.receive(files, instructor.root / "submitted")
    source = load("source", "qtable")
    source["metadata"]["qcourse"]["hand_in"] = ["policy.png"]
    instructor.receive(
        {"qtable.ipynb": source, "policy.png": PNG}, instructor.root / "source/qtable"
    )
    shutil.rmtree(release := instructor.root / "release/qtable")
    instructor.run("nbgrader", "generate_assignment", "qtable")
    assert [read(path)["cells"] for path in release.iterdir()] == [blank("qtable")["cells"]]
    instructor.run("nbgrader", "autograde", "frozenlake", "--student", "bo")
    assert scores(instructor) == {"ada": "", "bo": "68", "cy": ""}
    instructor.run("nbgrader", "autograde", "frozenlake")
    assert scores(instructor) == {"ada": "85", "bo": "68", "cy": ""}
    shutil.rmtree(instructor.root / "feedback")
    instructor.run("nbgrader", "generate_feedback", "frozenlake")
    assert "np.argmax" in instructor.feedback("bo")


@pytest.mark.parametrize(
    "name", ["frozenlake", "qtable", pytest.param("extensions", marks=pytest.mark.torch)]
)
def test_stock_nbgrader_gives_honest_work_the_same_marks(instructor, name):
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
    instructor.receive(files, instructor.root / "submitted")

    def marks():
        with instructor.gradebook() as book:
            notebooks = book.notebook_submissions(name, name)
            return {(n.student.id, g.name): g.auto_score for n in notebooks for g in n.grades}

    instructor.run("qcourse", "grade", name)
    ours = marks()
    with instructor.gradebook() as book:
        for student in work:
            book.remove_submission(name, student)
    (instructor.root / "nbgrader_config.py").write_text("c.CourseDirectory.course_id = 'qcourse'")
    instructor.run("nbgrader", "autograde", name, "--force")
    assert marks() == ours


def test_only_what_changed_is_graded_again_and_hand_marks_survive(instructor):
    first = answer_question(solved(), "question1", "Because of the hole.")
    assert "2 of 2" in instructor.grade({"ada.ipynb": first, "bo.ipynb": solved()})
    assert instructor.grades()["ada"]["waiting_for_hand_marks"] == "question1 question2 question3"
    instructor.mark_by_hand("ada", "question1", 4, "Say which hole.")
    instructor.mark_by_hand("ada", "question2", 0)
    instructor.mark_by_hand("ada", "question3", 0)
    instructor.run("qcourse", "report", "frozenlake")
    assert (scores(instructor)["ada"], instructor.grades()["ada"]["waiting_for_hand_marks"]) == (
        "89",
        "",
    )
    assert "(0 graded now" in instructor.grade({})

    assert "(1 graded now" in instructor.grade({"ada.ipynb": stripped(blank())})
    assert scores(instructor) == {"ada": "0", "bo": "85"}
    assert ("ada", "question1", 0, 4, True) in everything_in_the_gradebook(instructor)
    assert instructor.grades()["ada"]["waiting_for_hand_marks"].startswith("question1")
    assert "Say which hole." in instructor.feedback("ada")
    (earlier,) = instructor.root.glob("submitted/ada/.earlier/*/ada.ipynb")
    assert earlier.read_bytes() == saved(first)

    instructor.grade({"bo.ipynb": b"%PDF"})
    assert {row[2] for row in everything_in_the_gradebook(instructor) if row[0] == "bo"} == {None}
    source = instructor.root / "source/frozenlake/frozenlake.ipynb"
    source.write_text(source.read_text().replace("very small values", "tiny values"))
    assert "2 of these marks are out of date" in instructor.run(
        "qcourse", "report", "frozenlake", fails=True
    )
    assert "graded now" not in instructor.grade({})


def test_the_same_work_handed_in_again_keeps_its_marks_and_gets_the_new_stamps(instructor):
    home = instructor.root / "submitted/ada/qtable"
    for day in 1, 2:
        stamps = {
            "timestamp.txt": f"2027-03-0{day} 12:00:00 UTC",
            "submission_secret.txt": str(day),
        }
        instructor.receive(
            {"a.ipynb": solved("qtable")} | {n: t.encode() for n, t in stamps.items()}, home
        )
        output = instructor.run("qcourse", "grade", "qtable")
    assert "(0 graded now" in output
    for step in "autograded", "feedback":
        assert {
            n: (instructor.root / step / "ada/qtable" / n).read_text() for n in stamps
        } == stamps


def test_a_lost_gradebook_is_filled_again(instructor, monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")  # which must not remove the tests' assertions
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    instructor.grade({"ada.ipynb": solved(update_q_value=ARGMAX)})
    monkeypatch.undo()
    assert scores(instructor) == {"ada": "68"}
    before = everything_in_the_gradebook(instructor)
    (instructor.root / "gradebook.db").unlink()
    instructor.run("qcourse", "grade", "frozenlake")
    assert everything_in_the_gradebook(instructor) == before


def test_killed_interrupted_and_simultaneous_runs_end_like_an_undisturbed_one(instructor):
    instructor.receive(
        {f"s{n}.ipynb": solved(**{"update_q_value": ARGMAX} if n % 2 else {}) for n in range(12)}
    )
    command = "qcourse", "grade", "frozenlake", instructor.inbox
    stages = [
        "submitted/s3",
        "autograded/*/*/result.json",
        "autograded/s3/*/result.json",
        "gradebook.db",
        "feedback/*",
    ]
    for number, stage in enumerate(stages):
        process = instructor.start(*command)
        while process.poll() is None and not any(instructor.root.glob(stage)):
            time.sleep(0.002)
        family = (
            psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
        )
        if number == 2 and family:
            os.killpg(process.pid, signal.SIGINT)  # as Ctrl-C does
        else:
            process.kill()
        assert "Traceback" not in process.communicate(timeout=60)[0] or number != 2
        alive = psutil.wait_procs(family, timeout=5)[1]
        assert [p for p in alive if p.status() != "zombie"] == []
    for process in [instructor.start(*command), instructor.start(*command)]:
        output = process.communicate(timeout=120)[0]
        assert process.returncode == 0, output
    disturbed = everything_in_the_gradebook(instructor), instructor.grades()

    for made in "submitted", "autograded", "feedback":
        shutil.rmtree(instructor.root / made)
    (instructor.root / "gradebook.db").unlink()
    instructor.run(*command)
    assert (everything_in_the_gradebook(instructor), instructor.grades()) == disturbed


def test_students_text_stays_text_and_feedback_holds_no_secret(instructor, tmp_path):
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
    assert "outside.ipynb: a link, or a name" in instructor.run(
        "qcourse", "grade", "frozenlake", download
    )
    assert not list(tmp_path.parent.glob("outside*")) + list(tmp_path.rglob("outside*"))
    assert sorted(scores(instructor).values()) == ["68", "75"]
    assert scores(instructor)["'=1+1, Jr."] == "68"

    instructor.run("nbgrader", "export", "--student=['=1+1, Jr.']")
    with (instructor.root / "grades.csv").open() as exported:
        assert [(r["student_id"], r["score"]) for r in csv.DictReader(exported)] == [
            ("'=1+1, Jr.", "68.0")
        ]

    graded = instructor.root.glob("autograded/*/*/*.ipynb")
    pages = [HTMLExporter(template_name="basic").from_filename(str(path))[0] for path in graded]
    pages += [path.read_text() for path in instructor.root.rglob("*.html")]
    assert sum("&lt;script&gt;" in page for page in pages) == 3
    for page in pages:
        soup = BeautifulSoup(page, "html.parser")
        assert not soup.select("script, [onerror], [href^=javascript]")
        assert not re.search(r"marks\.(part|agrees)|cases\.\w+\(|Rubric:", soup.get_text())
    assert "td_error" not in instructor.feedback("=1+1, Jr.")  # the instructor's own solution


def test_results_of_format_1_still_open():
    stored = (ROOT / "tests/stored/result-1.json").read_bytes()
    result = Autograded.from_json(stored)
    assert result.auto_marks["test_update_q_value"].diagnosis.mistake == "argmax for max"
    assert Autograded.from_json(result.to_json()) == result
    assert json.loads(result.to_json()).keys() == json.loads(stored).keys()


def test_without_torch_its_part_is_not_graded_and_not_zero(instructor):
    instructor.configure("import sys", "sys.modules['torch'] = None")
    output = instructor.grade({"ada.ipynb": solved("extensions")}, "extensions")
    row = instructor.grades("extensions")["ada"]
    assert [row[k] for k in ("status", "score", "max_score", "dqn_loss")] == [
        "graded",
        "75",
        "75",
        "",
    ]
    assert "dqn_loss was not graded: torch is not installed" in output
    assert "not graded" in instructor.feedback("ada", "extensions")
