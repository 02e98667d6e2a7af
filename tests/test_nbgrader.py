"""nbgrader's own commands and settings, and Formgrader's buttons."""

import csv
import json
import logging
import stat

import pytest
from nbgrader.apps.api import NbGraderAPI

from tests import marking
from tests.kernels import without_demos
from tests.notebooks import by_id, cell, replacing, saved, solved

graded = marking.graded
RIGHT, WEAKER = solved("qtable"), solved("qtable", grid_reward="return 0")


def collect(desk, student, notebook, day=1):
    stamps = {
        "timestamp.txt": f"2027-03-0{day} 12:00:00 UTC",
        "submission_secret.txt": f"{student}{day}",
    }
    files = {"qtable.ipynb": notebook} | {name: text.encode() for name, text in stamps.items()}
    desk.receive(files, desk.root / f"submitted/{student}/qtable")


def listed(desk):
    return {
        s["student"]: s["autograded"] and s["score"]
        for s in desk.formgrader("get_submissions", "qtable")
    }


@pytest.fixture
def essay(desk):
    """An ordinary assignment, marked wholly by hand."""
    about = {"grade": True, "solution": True, "locked": False, "task": False, "schema_version": 3}
    answer = cell("An essay.", "markdown") | {"id": "a"}
    answer["metadata"]["nbgrader"] = about | {"grade_id": "a", "points": 10}
    notebook = {"cells": [answer], "metadata": {"kernelspec": RIGHT["metadata"]["kernelspec"]}, "nbformat": 4, "nbformat_minor": 5}  # fmt: skip
    desk.receive(
        {"source/essay/text.ipynb": notebook, "submitted/ada/essay/text.ipynb": notebook}, desk.root
    )
    assert desk.formgrader("generate_assignment", "essay")["success"]


def test_a_resubmission_is_neither_shown_as_graded_nor_released(desk):
    (exchange := desk.root.with_name("exchange")).mkdir()
    for student in "ada", "bo":
        collect(desk, student, WEAKER)
    desk.run("qcourse", "grade", "qtable")
    for student in "ada", "bo":
        collect(desk, student, RIGHT, day=2)
    assert desk.formgrader("autograde", "qtable", "ada")["success"]
    assert listed(desk) == {"ada": 88, "bo": False}
    assert (
        "Held back until it is autograded again: bo"
        in desk.formgrader("release_feedback", "qtable")["log"]
    )
    assert ["88 / 100" in path.read_text() for path in exchange.rglob("*.html")] == [True]
    assert not desk.formgrader("release_feedback", "qtable", "bo")["success"]
    assert "82" not in desk.feedback("bo", "qtable").partition("<body>")[2]


def test_no_mark_stays_final_or_is_released_after_the_tests_change(graded):
    (exchange := graded.root.with_name("exchange")).mkdir()
    assert graded.filled(marking.SHEET)[1][-1][2] == "0"
    graded.edit_source(replacing("test_table_bytes", "marks.seed, 1, 1", "marks.seed, 1, 2"))
    outcome = graded.formgrader("release_feedback", "qtable")
    assert (outcome["success"], "Nothing was released" in outcome["log"]) == (False, True)
    assert not [*exchange.rglob("*.html"), *graded.root.glob("reports/qtable/*-filled.csv")]
    assert {row["status"] for row in graded.grades("qtable").values()} == {"out-of-date"}
    assert "out of date" in graded.run("qcourse", "report", "qtable", fails=True)


def test_formgraders_lists_have_the_scores_of_every_other_page(graded):
    graded.configure("c.QCourse.late_policy = {'percent_per_day': 10}")
    graded.run("qcourse", "due", "qtable", "2020-01-01 12:00")
    graded.mark_by_hand("12", "question1", 5, name="qtable")
    graded.download({"b_12_912_f.ipynb": marking.work("Another answer.")})
    graded.run("qcourse", "attempts", "qtable", "12", "--time", "2020-01-01 13:00")
    assert (graded.scores()["12"], listed(graded)["12"]) == ("78", 78)
    rows = graded.formgrader("get_notebook_submissions", "qtable", "qtable")
    assert [row["score"] for row in rows if row["student"] == "12"] == [78]


@pytest.mark.slow
def test_generate_ends_in_a_few_lines(desk, monkeypatch):
    desk.edit_source(without_demos)
    monkeypatch.setattr(NbGraderAPI.log_level, "default_value", logging.DEBUG)  # as in a server
    outcome = desk.formgrader("generate_assignment", "qtable")
    assert outcome["success"] and outcome["log"].count("\n") < 30, outcome["log"][:3000]


@pytest.mark.slow
def test_late_canvas_work_is_shown_as_graded(desk):
    desk.run("nbgrader", "db", "assignment", "add", "qtable", "--duedate=2024-09-24 21:00:00 UTC")
    desk.download({"a_LATE_11_901_f.ipynb": RIGHT})
    assert listed(desk) == {"11": 88}


@pytest.mark.slow
def test_autograde_fails_for_a_damaged_file_and_names_the_cause(desk):
    collect(desk, "ada", saved(RIGHT)[:900])
    outcome = desk.formgrader("autograde", "qtable", "ada")
    assert (outcome["success"], "cut short" in outcome["log"]) == (False, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [
        replacing("test_table_bytes", "HIDDEN TESTS", "HIDDEN TEST"),
        replacing("todo2", "### END SOLUTION", ""),
        replacing("todo2", "* 8", "* 4"),
    ],
)
def test_generate_makes_the_builds_checks_and_keeps_the_release(desk, fault):
    before = (release := desk.root / "release/qtable/qtable.ipynb").read_bytes()
    desk.edit_source(fault)
    assert not desk.formgrader("generate_assignment", "qtable")["success"]
    assert release.read_bytes() == before


@pytest.mark.slow
def test_a_notebook_of_ours_under_another_name_is_refused(desk):
    (desk.root / "source/qtable").rename(desk.root / "source/week1")
    desk.receive({"submitted/ada/week1/qtable.ipynb": RIGHT}, desk.root)
    for button in [("generate_assignment",), ("autograde", "ada"), ("generate_feedback",)]:
        outcome = desk.formgrader(button[0], "week1", *button[1:])
        assert (outcome["success"], "Rename it week1.ipynb" in outcome["log"]) == (False, True)
    assert "Rename it" in desk.run("qcourse", "grade", "week1", fails=True)


@pytest.mark.slow
def test_a_pattern_takes_every_assignment_with_work_and_export_has_each(desk, essay):
    collect(desk, "ada", RIGHT)
    collect(desk, "bo", RIGHT | {"cells": [*RIGHT["cells"], cell("My answers.", "markdown")]})
    assert "unconfined" in desk.run("nbgrader", "autograde", "*")
    with desk.gradebook() as book:
        grade = book.find_grade("a", "text", "essay", "ada")
        grade.auto_score, grade.manual_score = None, 7
        book.db.commit()
    desk.run("nbgrader", "export")
    with (desk.root / "grades.csv").open() as sheet:
        found = {
            (row["assignment"], row["student_id"]): row["score"] for row in csv.DictReader(sheet)
        }
    assert {key: score for key, score in found.items() if score} == {
        ("essay", "ada"): "7.0",
        ("qtable", "ada"): "88.0",
    }
    desk.run("qcourse", "report", "--partial")
    assert "\nada,,7,,,,88,95," in (desk.root / "reports/course.csv").read_text()


@pytest.mark.slow
def test_excluded_students_are_left_out_by_every_route(desk):
    desk.configure("c.CourseDirectory.student_id_exclude = 'bo'")
    desk.download({"ada.ipynb": RIGHT, "bo.ipynb": RIGHT})
    assert desk.formgrader("generate_feedback", "qtable")["success"]
    assert desk.scores() == {"ada": "88"}
    assert not [
        path for step in ("autograded", "feedback") for path in desk.root.glob(f"{step}/bo")
    ]


@pytest.mark.slow
def test_a_student_who_must_not_be_created_is_named(desk):
    desk.configure("c.Autograde.create_student = False")
    with desk.gradebook() as book:
        book.add_student("ada")
    assert "gradebook lacks bo" in desk.download(
        {"ada.ipynb": RIGHT, "bo.ipynb": RIGHT}, fails=True
    )
    with desk.gradebook() as book:
        assert [student.id for student in book.students] == ["ada"]
    assert desk.scores() == {"ada": "88", "bo": ""}


@pytest.mark.slow
def test_hooks_groupshared_and_feedback_for_one_student(desk):
    desk.configure(
        "def note(when):",
        f"    return lambda assignment, student, notebooks: open({str(desk.root / 'log')!r}, 'a').write(f'{{when}} {{student}};')",
        "c.Autograde.pre_convert_hook, c.Autograde.post_convert_hook = note('before'), note('after')",
        "c.GenerateFeedback.post_convert_hook = note('feedback')",
        "c.CourseDirectory.groupshared = True",
    )
    desk.download({"ada.ipynb": RIGHT, "bo.ipynb": RIGHT})
    made = [desk.root / "gradebook.db", *desk.root.glob("[afr]*[dks]/**/*")]
    assert {bool(path.stat().st_mode & stat.S_IWGRP) for path in made} == {True}
    for path in desk.root.glob("feedback/*/qtable/qtable.html"):
        path.unlink()
    desk.run("nbgrader", "generate_feedback", "qtable", "--student", "bo")
    assert [path.parts[-3] for path in desk.root.glob("feedback/*/*/*.html")] == ["bo"]
    assert (desk.root / "log").read_text() == "before ada;before bo;after ada;after bo;feedback bo;"


@pytest.mark.slow
def test_the_solution_runs_without_qcourse(desk):
    desk.edit_source(without_demos)
    desk.run("qcourse", "build", "qtable")
    desk.run("nbgrader", "generate_solution", "qtable")
    text = (desk.root / "solution/qtable/qtable.ipynb").read_text()
    assert "from qcourse" not in text
    assert "✓ table_bytes" in str(by_id(json.loads(text), "test_table_bytes")["outputs"])
