"""A random term of rosters, sheets, downloads, replacements and extensions, against a small model.

Each seed makes a class and a set of steps. They are taken in two orders, some of them twice.
"""

import csv
import random
from dataclasses import dataclass
from functools import partial

import pytest

from tests.conftest import QuickInstructor
from tests.notebooks import solved

WORK = {88: solved("qtable"), 82: solved("qtable", grid_reward="return 0")}
REPLACEMENT = 80
NAMES = ["Ada First", "Bo Second", "Cy Third", "Dee Fourth", "Michał Fifth", "Flo Sixth"]


@dataclass
class Student:
    name: str
    number: int
    score: int | None  # None if they hand in nothing
    days_late: int
    extension: int
    is_excused: bool
    is_replaced: bool
    file: str = ""

    @property
    def login(self):
        return f"u{self.number}x"

    @property
    def email(self):
        return f"{self.name.split()[1].lower()}@example.invalid"

    @property
    def aliases(self):
        return {self.name, self.login, self.login.upper(), self.email, str(self.number)}

    @property
    def mark(self):
        """When every step has been taken."""
        if self.is_excused or (self.score is None and self.extension > 1000):
            return ""
        score = REPLACEMENT if self.is_replaced else self.score
        return str(score - 10 * max(self.days_late - self.extension, 0)) if self.score else "0"


def made_up_class(rng):
    students = []
    for number, name in enumerate(NAMES, 11):
        score = rng.choice([88, 82, None] if number % 3 else [88, 82])  # each section has work
        student = Student(name, number, score, rng.choice([0, 1, 2]), rng.choice([0, 0, 1, 9999]), rng.random() < 0.15, bool(score) and rng.random() < 0.3)  # fmt: skip
        student.file = rng.choice(sorted(student.aliases - {str(number)}))
        students.append(student)
    return students


class Term:
    def __init__(self, desk, students, is_canvas):
        self.desk, self.students, self.is_canvas = desk, students, is_canvas
        self.loaded, self.sections = set(), [students[:3], students[3:]]
        desk.configure("c.QCourse.timezone = 'America/New_York'", "c.QCourse.late_policy = {'percent_per_day': 10}")  # fmt: skip

    def qcourse(self, *arguments):
        return self.desk.run("qcourse", *arguments)

    def table(self, rows):
        (path := self.desk.root.with_name("table.csv")).write_text("\n".join(rows), "utf-8")
        return path

    # The steps. One that cannot be taken yet returns False, and is tried again later.

    def roster(self):
        rows = (f"{s.login};{s.name};{s.email}" for s in self.students)
        self.qcourse("roster", self.table(["Username;Name;Email", *rows]))
        self.has_roster = True

    def due(self):
        self.qcourse("due", "qtable", "2020-10-31 20:00")

    def download(self, section):
        own = [s for s in section if s.score]
        names = [
            f"{''.join(s.name.lower().split()[::-1])}{'_LATE' * bool(s.days_late)}_{s.number}_9{s.number}_f.ipynb"
            if self.is_canvas
            else f"{s.file}.ipynb"
            for s in own
        ]
        self.desk.download({name: WORK[s.score] for name, s in zip(names, own, strict=True)})
        self.loaded |= {s.name for s in own}

    def is_known(self, student):
        return student.name in self.loaded and hasattr(self, "has_roster")

    def times(self, section):
        if not all(map(self.is_known, own := [s for s in section if s.score])):
            return False
        days = ["10-31", "11-01", "11-02"]  # the clocks go back on 1 November
        rows = (f"{s.email},2020-{days[s.days_late]} 19:30" for s in own)
        self.qcourse("times", "qtable", self.table(["Email,Time", *rows]))

    def replace(self, student):
        if not self.is_known(student):
            return False
        mail = self.desk.receive({"new.ipynb": solved("qtable", table_bytes="return 0")}, self.desk.root.with_name("mail"))  # fmt: skip
        self.qcourse("grade", "qtable", mail / "new.ipynb", "--student", student.login)

    def extend(self, student, alias):
        self.qcourse("extend", "qtable", alias, "--days", student.extension)

    def sheet(self, section):
        # A sheet is refused while nothing ties it to the course, as another course's would be.
        if not any(s.name in self.loaded for s in section) or not (self.is_canvas or hasattr(self, "has_roster")):  # fmt: skip
            return False
        rows = [f"{s.name},{s.number},{s.login},{'EX' * s.is_excused}" for s in section]
        text = "\n".join(["Student,ID,SIS Login ID,qtable (7)", *rows, '"Student, Test",99,t,'])
        filled = self.desk.filled(text, "--missing-zero")[1][1:]
        for student, row in zip(section, filled, strict=False):
            assert row[3] != "0" or student.name not in self.loaded
        return [row[3] for row in filled]

    # What must hold after every step

    def rows_by_student(self, path, column):
        with (self.desk.root / "reports" / path).open(encoding="utf-8") as table:
            rows = list(csv.DictReader(table))
        found = {s.name: [r[column] for r in rows if r["student"] in s.aliases] for s in self.students}  # fmt: skip
        assert sum(map(len, found.values())) == len(rows), "a row is nobody's"
        return found

    def check(self):
        for name, marks in self.rows_by_student("qtable/grades.csv", "score").items():
            assert len(marks) <= 1 or not hasattr(self, "has_roster"), f"{name} is two rows"
            assert name not in self.loaded or (marks and "0" not in marks), f"{name} has no mark"

    def steps(self, rng):
        steps = [self.roster, self.due]
        steps += [partial(step, own) for own in self.sections for step in (self.download, self.times, self.sheet)]  # fmt: skip
        steps += [partial(self.replace, s) for s in self.students if s.is_replaced]
        steps += [partial(self.extend, s, rng.choice(sorted(s.aliases))) for s in self.students if s.extension]  # fmt: skip
        steps += rng.sample(steps, 4)
        return rng.sample(steps, len(steps))


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (0, 2, 3, 4))])  # fmt: skip
def test_no_order_of_the_steps_changes_a_mark(desk, tmp_path, seed):
    students = made_up_class(rng := random.Random(seed))
    expected = {student.name: [student.mark] for student in students}
    for instructor in desk, QuickInstructor(tmp_path / "another order"):
        term = Term(instructor, students, is_canvas=bool(seed % 2))
        for step in (steps := term.steps(rng)):
            print(step)
            if step() is False:
                steps.append(step)
            elif term.loaded:
                term.check()
        assert term.rows_by_student("qtable/grades.csv", "score") == expected
        term.qcourse("report")
        assert term.rows_by_student("course.csv", "qtable") == expected
        for section in term.sections:
            assert term.sheet(section) == ["EX" if s.is_excused else s.mark for s in section] + [""]
