"""Rosters, lateness, extensions, appeals and the table of the whole term."""

import csv
import re
from datetime import UTC, datetime

import pytest
from bs4 import BeautifulSoup
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from qcourse.course import Course
from qcourse.errors import CourseError, GraderFault
from qcourse.grading.appeal import failing_inputs
from qcourse.grading.model import GRADED, Autograded
from qcourse.grading.submission import choose
from qcourse.records.lateness import penalty_of
from qcourse.records.scorecard import Scorecard
from qcourse.records.times import read_time, shown_time
from tests.notebooks import answer_question, blank, by_id, cell, load, saved, solved

RIGHT, WEAKER = solved("qtable"), solved("qtable", grid_reward="return 0")  # 88 and 82 marks
POLICY = {"percent_per_day": 10, "grace_minutes": 15, "cap_percent": 25}
HOUR = 3600


def card(student, **more):
    return Scorecard(student, student, "", Autograded(GRADED), **more)


def course_with(**settings):
    return Course(CourseDirectory(), Config(settings))


def set_due(desk, due="2024-09-24 21:00:00 UTC"):
    desk.configure(f"c.QCourse.late_policy = {POLICY}", "c.QCourse.timezone = 'Europe/Oslo'")
    with desk.gradebook() as book:
        book.update_or_create_assignment("qtable", duedate=due)


def term(desk, *options):
    desk.run("qcourse", "report", *options)
    with (desk.root / "reports/course.csv").open(encoding="utf-8") as sheet:
        return {row.pop("student"): row for row in csv.DictReader(sheet)}


# Logic


@pytest.mark.parametrize(
    ("seconds", "marks"),
    [(900, 0), (901, 20), (24 * HOUR, 20), (24 * HOUR + 1, 40), (49 * HOUR, 50), (9e7, 50)],
)
def test_each_day_begun_costs_a_share_of_the_maximum_up_to_the_cap(seconds, marks):
    penalty = penalty_of(course_with(QCourse={"late_policy": POLICY}))
    assert penalty(card("a", max_score=200), 120, seconds) == marks


@pytest.mark.parametrize(
    "settings",
    [
        {"QCourse": {"late_policy": {"per_day": 10}}},
        {"QCourse": {"late_policy": {"percent_per_day": "10%"}}},
        {"QCourse": {"late_policy": {"percent_per_day": -1}}},
        {"QCourse": {"late_policy": {"percent_per_day": 5, "cap_percent": 101}}},
        {"QCourse": {"late_policy": POLICY}, "LateSubmissionPlugin": {"penalty_method": "zero"}},
    ],
)
def test_a_faulty_late_policy_is_refused(settings):
    with pytest.raises(CourseError, match="late_policy"):
        penalty_of(course_with(**settings))


@pytest.mark.parametrize(
    "text",
    [
        "Tuesday, 24 September 2024, 9:26 PM",
        "Tuesday, September 24, 2024, 9:26\u202fpm",
        "Dienstag, 24. September 2024, 21:26",
        "martes, 24 de septiembre de 2024, 21:26",
        "wtorek, 24 września 2024, 21:26",
        "tiistai, 24. syyskuuta 2024, 21.26",
        "2024年 09月 24日(火曜日) 21:26",
        "24.09.2024 21:26:00",
        "9/24/2024 9:26 PM",
    ],
)
def test_an_lms_time_is_read_in_its_language(text):
    assert shown_time(text) == datetime(2024, 9, 24, 21, 26)


def test_no_time_is_guessed():
    unclear = ["-", "01/02/2024 10:00", "24 September 2024", "31 June 2024, 9:00", "1/2/24 9:00"]
    assert list(map(shown_time, unclear)) == [None] * 5
    assert shown_time("1 May 2024, 12:05 AM") == datetime(2024, 5, 1, 0, 5)
    for text in "01/02/2027 10:00", "2027-03-01", "2027-13-45 10:00", "tomorrow":
        with pytest.raises(CourseError, match="Write it as"):
            read_time(text, UTC)


def test_only_work_made_from_the_source_is_taken_for_it(masters):
    def evidence(**files):
        return choose(masters["qtable"], {f"{n}.ipynb": saved(w) for n, w in files.items()})['qtable'].from_source  # fmt: skip

    source = load("source", "qtable")
    assert "b.ipynb holds the marker" in evidence(a=RIGHT, b=source)
    for one in source["cells"]:
        lines = one["source"].split("\n")
        one["source"] = "\n".join(x for x in lines if "BEGIN " not in x and "END " not in x)
    assert "holds the hidden tests of" in evidence(a=source)
    own = RIGHT | {"cells": [*RIGHT["cells"], cell("# begin solution\nassert grid_reward(4, 4, 8) == -10")]}  # fmt: skip
    assert [evidence(a=work) for work in (own, blank("qtable"))] == ["", ""]


def test_an_appeal_lists_the_failing_inputs_of_every_part(masters):
    wrong = solved("qtable", table_bytes="return 0")
    found = failing_inputs(masters["qtable"], {"f.ipynb": saved(wrong)})
    failing = found.pop("test_table_bytes")
    parts = [one.part for one in failing]
    assert len(failing) > 2 * len(set(parts)) > 4
    assert all(
        "expected" in one.what and one.given for one in failing if one.part != "the self-check"
    )
    assert not any(found.values())


@pytest.mark.slow
def test_an_appeal_shows_the_inputs_at_which_a_loop_never_ended(strict):
    endless = solved(decay_epsilon="while True: pass")
    failing = failing_inputs(strict, {"f.ipynb": saved(endless)})["test_decay_epsilon"]
    assert failing
    assert all(re.fullmatch("perhaps with epsilon = .*CPU time", one.what) for one in failing)


# Through the commands


CANVAS = """\
Student,ID,SIS Login ID,qtable (7)
Points Possible,,,100
"Madeup, Ada",11,ada,
"Madeup, Bo",12,bo,
"Madeup, Cy",13,cy,
"Madeup, Di",14,di,EX
"Madeup, Ed",15,ed,
"Madeup, Flo",16,flo,
"Student, Test",99,a1b2,
"""


@pytest.mark.slow
def test_a_canvas_class_from_extension_to_zero(desk):
    def marks(*options):
        return [row[3] for row in desk.filled(CANVAS, *options)[1][2:]]

    assert "Nobody is known as '16'" in desk.run("qcourse", "extend", "qtable", "16", "--days", 2)
    set_due(desk)
    late = ["madeupbo_LATE_12_902_f.ipynb", "madeupflo_LATE_16_903_f.ipynb"]
    said = desk.download(dict.fromkeys(["madeupada_11_901_f.ipynb", *late], RIGHT))
    assert "How late is not known (1): madeupbo (12)" in said
    assert "no roster" in desk.run("qcourse", "report", "qtable", "--missing-zero", fails=True)
    assert marks() == ["88", "", "", "EX", "", "88", ""]
    statuses = {student: row["status"] for student, row in desk.grades("qtable").items()}
    assert statuses == dict.fromkeys(["11", "12", "16"], "graded") | {"13": "missing", "14": "excused", "15": "missing"}  # fmt: skip

    desk.run("qcourse", "attempts", "qtable", "Bo Madeup", "--time", "2024-09-25 23:01")
    desk.run("qcourse", "extend", "qtable", "ed", "--until", "2099-01-01 12:00")
    assert marks("--missing-zero") == ["88", "68", "0", "EX", "", "88", ""]
    said = desk.run("qcourse", "extend", "qtable", "12", "--hours", 1)
    assert "78 of 100, after a late penalty of 10" in said
    assert desk.scores() == {"11": "88", "12": "78", "13": "0", "14": "", "15": "", "16": "88"}
    with desk.gradebook() as book:
        assert book.find_submission("qtable", "12").total_seconds_late == 23 * HOUR + 60
        assert book.find_submission("qtable", "16").extension.days == 2

    desk.download({"madeupcy_13_904_f.ipynb": WEAKER})
    assert desk.filled(CANVAS.replace("cy,", "cy,0.00"))[1][4][3] == "82"


MOODLE = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (submission),Last modified (grade)
Participant 1,Ada Madeup,a@example.test,Submitted for grading,,100,"Tuesday, 24 September 2024, 11:10 PM",-
Participant 2,Bo Madeup,b@example.test,Submitted for grading - 2 days late,,100,"Thursday, 26 September 2024, 9:00 AM",-
Participant 3,Cy Madeup,c@example.test,"Submitted for grading - Extension granted until: Friday, 27 September 2024, 9:00 AM",,100,"Thursday, 26 September 2024, 9:00 AM",-
Participant 4,Di Madeup,d@example.test,Submitted for grading,,100,"Tuesday, 24 September 2024, 9:00 AM",-
Participant 5,Ed Madeup,e@example.test,No submission,,100,-,-
"""


@pytest.mark.slow
def test_moodles_worksheet_says_how_late_work_is(desk):
    def download(notebook, *names):
        return desk.download({f"{name}_assignsubmission_file/f.ipynb": notebook for name in names})

    download(RIGHT, "Ada Madeup_1", "Bo Madeup_2", "Cy Madeup_3")
    set_due(desk)
    assert "How late is not known (3)" in desk.run("qcourse", "report", "qtable")
    assert not (desk.root / "reports/qtable/feedback.zip").exists()
    said, filled = desk.filled(MOODLE, "--missing-zero")
    assert [row[4] for row in filled[1:]] == ["88", "68", "88", "", "0"]
    assert "Di Madeup (4): The LMS has work that is not in the download" in said
    assert [row["late"] for row in desk.grades("qtable").values()] == ["", "late", "", "", ""]

    assert "How late is not known (1): Ada" in download(WEAKER, "Ada Madeup_1")
    again = MOODLE.replace("Tuesday, 24 September 2024, 11", "Monday, 30 September 2024, 11")
    assert desk.filled(again)[1][1][4] == "57"
    assert "57 / 100" in desk.feedback("1", "qtable")


@pytest.mark.slow
def test_the_term_with_nbgraders_roster(desk):
    desk.receive({"roster.csv": b"id\nada\nbo\ncy\n=di\n"}, desk.root)
    desk.run("nbgrader", "db", "student", "import", "roster.csv")
    waiting = answer_question(solved("qtable"), "question1", "Because.")
    desk.download({"ada.ipynb": RIGHT, "bo.ipynb": waiting, "cy.ipynb": WEAKER})
    lake = {"ada.ipynb": solved(), "bo.ipynb": solved(best_setting="return 0")}
    assert "Handed in nothing (2): =di, cy" in desk.download(lake, name="frozenlake")
    desk.download(dict.fromkeys(lake, solved("extensions")), name="extensions")
    rows = term(desk)
    assert {name: (row["qtable"], row["tier"]) for name, row in rows.items()} == {
        "ada": ("88", "Exceptional"),
        "bo": ("", "Pass"),
        "cy": ("82", "Not yet"),
        "'=di": ("", "Not yet"),
    }
    assert float(rows["ada"]["total"]) == 88 + 85 + float(rows["ada"]["extensions"])
    assert (rows["bo"]["total"], rows["bo"]["notes"]) == ("", "qtable: not final")
    assert term(desk, "--partial")["bo"]["qtable"] == "88"
    page = desk.root / "reports/course.html"
    links = [a["href"] for a in BeautifulSoup(page.read_text("utf-8"), "html.parser")("a")]
    assert len(links) == 3 + 7
    assert all((page.parent / link).exists() for link in links)


@pytest.mark.slow
def test_the_report_puts_people_first_and_holds_the_instructors_notebook(desk):
    answered = answer_question(solved("qtable"), "question1", "Because.")
    work = {"ada": answered, "bea": blank("qtable"), "cy": b"%PDF", "mal": load("source", "qtable")}
    desk.download({f"{name}.ipynb": notebook for name, notebook in work.items()})
    page = BeautifulSoup(
        (desk.root / "reports/qtable/report.html").read_text("utf-8"), "html.parser"
    )
    assert page.h2.text == "Needs a person"
    assert [(group.h3.contents[0], group.a.text) for group in page(class_="group")] == [
        ("Not graded", "cy"),
        ("Holds your solutions or hidden tests", "mal"),
        ("Handed in a blank notebook", "bea"),
        ("Waiting for hand marks", "ada"),
    ]
    row = page.find("code", string="question2").find_parent("tr")
    assert [one.text for one in row("td")] == ["question2", "unmarked", "", "", "2", "2"]

    for question in "question1", "question2":
        desk.mark_by_hand("mal", question, 6, name="qtable")
    sheet = "Student,ID,qtable (7)\nMal,mal,\n"
    assert (desk.filled(sheet)[1][1][2], desk.grades("qtable")["mal"]["tier"]) == ("", "")
    desk.run("qcourse", "attempts", "qtable", "mal", "--accept")
    assert (desk.filled(sheet)[1][1][2], desk.grades("qtable")["mal"]["tier"]) == (
        "100",
        "Excellent",
    )


@pytest.mark.slow
def test_an_appeal_goes_on_after_a_plain_assertion_and_changes_no_mark(desk):
    def plain(notebook):
        test = by_id(notebook, "test_grid_reward")
        shown = test["source"].partition("### BEGIN HIDDEN TESTS")[0]
        test["source"] = f"{shown}### BEGIN HIDDEN TESTS\nfor n in range(5):\n    assert grid_reward(n, 1, 2) == {{1: -10, 2: 10}}.get(n, -1)\n### END HIDDEN TESTS"  # fmt: skip

    desk.edit_source(plain)
    desk.download({"ada.ipynb": solved("qtable", grid_reward="return -1", table_bytes="return 0"), "bo.ipynb": RIGHT})  # fmt: skip
    before = desk.grades("qtable")
    said = desk.run("qcourse", "appeal", "qtable", "ada")
    assert "ada: 74 of 100." in said
    assert "No mark moved" in said
    assert [f"grid_reward({n}, 1, 2) gave -1" in said for n in range(4)] == [
        False,
        True,
        True,
        False,
    ]
    assert desk.grades("qtable") == before
    assert "passes on every input" in desk.run("qcourse", "appeal", "qtable", "bo")
    assert "No student" in desk.run("qcourse", "appeal", "qtable", "../bo", fails=True)


def test_an_appeal_never_passes_off_the_graders_failure_as_no_failing_input(masters, monkeypatch):
    def killed(_):
        raise GraderFault("the system killed a child")

    assert failing_inputs(masters["qtable"], {"a.ipynb": b"%PDF"}) == {}
    monkeypatch.setattr("qcourse.grading.tries.Tries.run", killed)
    with pytest.raises(CourseError, match="the system killed a child"):
        failing_inputs(masters["qtable"], {"a.ipynb": saved(solved("qtable"))})
