"""A random week of downloads, marking, edits and interruptions, against a small model."""

import contextlib
import csv
import random
from dataclasses import dataclass, field

import pytest

from qcourse.course import Course
from qcourse.export import QuotedCsv
from qcourse.records.gradebook import Book
from qcourse.records.store import Store
from qcourse.reports import feedback
from tests.notebooks import answer_question, by_id, replacing, solved

SHEET = "Student,ID,qtable (7)\nAda,11,\nBo,12,\nCy,13,\n"
STRICT, LENIENT = "assert marks.agrees(inputs.floors(marks.seed, moved=True))", "assert grid_reward(4, 4, 8) == -10"  # fmt: skip
CODE = {"right": {}, "fixed places": {"grid_reward": "return {4: -10, 8: 10}.get(target, -1)"}}
CELLS = "test_grid_reward", "question1", "question2"


@dataclass
class Student:
    work: tuple = ()  # the code, and two answers; or "damaged"
    graded: tuple = ()  # the work and the tests that the stored result is of
    seen: dict = field(default_factory=dict)  # by cell, what Formgrader shows
    hand: dict = field(default_factory=dict)  # by cell, a mark and what it was given for
    has_rows: bool = False


class Week:
    def __init__(self, desk, seed, monkeypatch):
        self.desk, self.rng, self.monkeypatch = desk, random.Random(seed), monkeypatch
        self.students = {name: Student() for name in ("11", "12", "13")}
        self.strict, self.maximum, self.attachment, self.downloads = True, 6, 900, []

    # The model

    def basis(self, student, cell):
        if student.work == "damaged":
            return "damaged"
        code, *answers = student.work
        if cell == "test_grid_reward":
            return code, 6 if code == "right" or not self.strict else 4
        # Under a blank answer, a marker is shown the other one.
        return answers[CELLS.index(cell) - 1] or tuple(
            answers
        ), self.maximum if cell == "question1" else 6

    def expected(self, student):
        """The state, and the score if it is final."""
        if student.graded != (student.work, self.strict):
            return "out of date", None
        if student.work == "damaged":
            return "damaged", None
        total = 82
        for cell in CELLS:
            mark, basis = student.hand.get(cell, (None, None))
            if mark is not None and basis != self.basis(student, cell):
                return "waiting", None
            if mark is None and cell != CELLS[0] and any(student.work[1:]):
                return "waiting", None
            total += self.basis(student, cell)[1] * (cell == CELLS[0]) if mark is None else mark
        return "final", total

    def recorded(self, *graded):
        for name, student in self.students.items():
            if name in graded and student.work:
                student.graded = student.work, self.strict
            if student.graded == (student.work, self.strict):
                student.has_rows |= student.work != "damaged"
                student.seen = {cell: self.basis(student, cell) for cell in CELLS}

    # What an instructor does

    def new_work(self, name):
        rng, student = self.rng, self.students[name]
        work = (rng.choice(list(CODE)), *(rng.choice(["", "", "Yes.", "No."]) for _ in "12"))
        student.work = "damaged" if rng.random() < 0.1 else work
        notebook = solved("qtable", **CODE[work[0]])
        for question, text in zip(CELLS[1:], work[1:], strict=True):
            answer_question(notebook, question, text or "YOUR ANSWER HERE")
        self.attachment += 1
        notebook["metadata"]["saved"] = self.attachment
        return b'{"cells' + b" " * self.attachment if student.work == "damaged" else notebook

    def download(self):
        names = self.rng.sample(list(self.students), 2)
        work = {name: self.new_work(name) for name in names}
        self.downloads.append({f"s_{n}_{self.attachment}{n}_f.ipynb": work[n] for n in names})
        self.desk.download(self.downloads[-1])
        self.recorded(*self.students)

    def reload(self):
        self.desk.download(self.rng.choice(self.downloads))
        self.recorded(*self.students)

    def collect(self):
        name = self.rng.choice(list(self.students))
        self.desk.receive(
            {"f.ipynb": self.new_work(name)}, self.desk.root / f"submitted/{name}/qtable"
        )

    def autograde_one(self):
        name = self.rng.choice([name for name, student in self.students.items() if student.work])
        outcome = self.desk.formgrader("autograde", "qtable", name)
        assert outcome["success"] == (self.students[name].work != "damaged")
        self.recorded(name)

    def interrupted(self):
        """The results are stored, and the run dies before the gradebook has them."""

        def die(*_):
            raise KeyboardInterrupt

        victim = self.rng.choice([(Book, "write"), (Store, "save")])
        with self.monkeypatch.context() as patch:
            patch.setattr(*victim, die)
            self.desk.run("qcourse", "grade", "qtable", "--force", fails=True)
        for student in self.students.values():
            if student.work and victim[0] is Book:
                student.graded = student.work, self.strict

    def mark(self):
        for name, student in self.students.items():
            for cell in CELLS if student.has_rows else ():
                if self.rng.random() < (0.2 if cell == CELLS[0] else 0.7):
                    mark = self.rng.choice([0, 1, 2, 3, None])
                    self.desk.mark_by_hand(name, cell, mark, name="qtable")
                    student.hand[cell] = mark, student.seen[cell]

    def edit_test(self):
        pair = (STRICT, LENIENT) if self.strict else (LENIENT, STRICT)
        self.desk.edit_source(replacing("test_grid_reward", *pair))
        self.strict = not self.strict

    def edit_points(self):
        self.maximum = 9 - self.maximum
        self.desk.edit_source(lambda nb: by_id(nb, "question1")["metadata"]["nbgrader"].update(points=self.maximum))  # fmt: skip

    # What every output must show

    def check(self):
        desk = self.desk
        sheet = {row[1]: row[2] for row in desk.filled(SHEET, *self.allowing_stale())[1][1:]}
        self.recorded()
        rows, exported = desk.grades("qtable"), self.exported()
        shown = {s["student"]: s for s in desk.formgrader("get_submissions", "qtable")}
        for name, student in ((n, s) for n, s in self.students.items() if s.work):
            (state, score), row = self.expected(student), rows[name]
            page = desk.feedback(name, "qtable").partition("<body>")[2]
            has_score = state in ("final", "waiting")
            assert (row["status"] == "graded", row["score"] != "", shown[name]["autograded"]) == (
                has_score,
            ) * 3
            assert (
                bool(row["waiting_for_hand_marks"]),
                "so far" in page,
                shown[name]["needs_manual_grade"],
            ) == (state == "waiting",) * 3
            assert ("has yet to be graded" in page) == (state == "out of date")
            assert exported.get(name, "") == ("" if score is None else str(float(score)))
            if state == "final":
                assert (sheet[name], row["score"], shown[name]["score"]) == (
                    str(score),
                    str(score),
                    score,
                )
                assert f"{score} / {94 + self.maximum}" in page
            elif not (state == "waiting" and self.allowing_stale()):
                assert sheet[name] == ""

    def allowing_stale(self):
        states = [self.expected(student)[0] for student in self.students.values() if student.work]
        return ["--partial"] * ("out of date" in states)

    def exported(self):
        with contextlib.chdir(self.desk.root), self.desk.gradebook() as book:
            QuotedCsv(config=Course.here().config).export(book)
        with (self.desk.root / "grades.csv").open() as sheet:
            return {row["student_id"]: row["score"] for row in csv.DictReader(sheet)}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_every_output_shows_the_same_right_state(desk, monkeypatch, seed):
    week = Week(desk, seed, monkeypatch)
    week.download()
    steps = [week.download, week.reload, week.collect, week.autograde_one, week.interrupted]
    steps += [week.mark, week.mark, week.mark, week.edit_test, week.edit_points]
    for _ in range(24):
        (step := week.rng.choice(steps))()
        print(step.__name__, week.students)
        if week.rng.random() < 0.5:
            week.check()
    week.check()


def test_a_page_is_written_once_and_only_if_it_changed(desk, monkeypatch):
    def written():
        return [path.stat().st_mtime_ns for path in sorted(desk.root.glob("feedback/*/*/*.html"))]

    desk.download({"a_11_901_f.ipynb": solved("qtable"), "b_12_902_f.ipynb": b"%PDF"})
    first = written()
    desk.run("qcourse", "grade", "qtable", "--force")
    assert written() == first
    monkeypatch.setattr(feedback, "FEWEST_PAGES_FOR_A_POOL", 1)
    desk.mark_by_hand("11", "question1", 3, name="qtable")
    desk.run("qcourse", "report", "qtable")
    assert [a == b for a, b in zip(first, written(), strict=True)] == [False, True]
    assert "91 / 100" in desk.feedback("11", "qtable")


@pytest.mark.slow
def test_a_task_waits_for_everyone_and_extra_credit_adds_to_an_automatic_mark(desk):
    role = {"grade_id": "tidy", "schema_version": 3, "points": 10, "task": True, "locked": True}
    role |= {"grade": False, "solution": False}
    task = {
        "cell_type": "markdown",
        "id": "tidy",
        "metadata": {"nbgrader": role},
        "source": "Be tidy.",
    }
    desk.edit_source(lambda notebook: notebook["cells"].append(task))

    def row():
        desk.run("qcourse", "report", "qtable")
        own = desk.grades("qtable")["11"]
        return own["score"], own["max_score"], own["tidy"], own["waiting_for_hand_marks"]

    desk.download({"a_11_901_f.ipynb": solved("qtable")})
    assert row() == ("88", "110", "", "tidy")
    desk.mark_by_hand("11", "tidy", 7, name="qtable")
    with desk.gradebook() as book:
        book.find_grade("test_table_bytes", "qtable", "qtable", "11").extra_credit = 2.5
        book.db.commit()
    assert row() == ("97.5", "110", "7", "")
    desk.download({"a_11_902_f.ipynb": solved("qtable", grid_reward="return 0")})
    assert row() == ("84.5", "110", "", "tidy")
