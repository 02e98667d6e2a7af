"""The one writer of nbgrader's gradebook. It brings a whole class up to date in one transaction.

nbgrader's own methods commit once for each cell, so this works on their tables directly.
"""

import contextlib
import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from nbgrader import api
from nbgrader.preprocessors import AssignLatePenalties
from sqlalchemy import insert, select, text, update
from sqlalchemy.exc import DatabaseError

from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.grading.model import GRADED, Master, Result
from qcourse.records.store import Receipt

Row = dict[str, Any]


@dataclass
class Record:
    """One student's submission. `record` fills in the fields after `resubmitted`."""

    student: str
    result: Result
    receipt: Receipt
    timestamp: datetime | None
    resubmitted: bool
    name: str = ""
    lms_id: str = ""
    late: bool = False
    penalty: float = 0.0
    marks: dict[str, float | None] = field(default_factory=dict)  # by cell; hand marks win
    waiting: list[str] = field(default_factory=list)  # cells that a marker has yet to look at
    comments: dict[str, str] = field(default_factory=dict)


@contextlib.contextmanager
def _opened(course: Course) -> Iterator[Any]:
    directory = course.directory
    try:
        with api.Gradebook(directory.db_url, directory.course_id or "default_course") as gradebook:
            yield gradebook
    except DatabaseError as error:
        raise CourseError(f"The gradebook cannot be used: {error.orig}. No mark changed.") from None


def _stamp(session: Any) -> None:
    """nbgrader notes a new gradebook's version last, and never does if it is killed before."""
    session.execute(text("CREATE TABLE IF NOT EXISTS alembic_version (version_num VARCHAR(32))"))
    if not session.execute(text("SELECT * FROM alembic_version")).first():
        version = {"version": api.get_alembic_version()}
        session.execute(text("INSERT INTO alembic_version VALUES (:version)"), version)
    session.commit()


def knows(course: Course, master: Master) -> bool:
    """Whether the gradebook has this assignment's cells and points."""
    with _opened(course) as gradebook:
        try:
            notebook = gradebook.find_notebook(master.name, master.name)
        except api.MissingEntry:
            if not gradebook.assignments:
                _stamp(gradebook.db)
            return False
        stored = {c.name: c.max_score for c in notebook.grade_cells + notebook.task_cells}
    return stored == {c.id: c.points for c in master.tests} | {
        q.id: q.points for q in master.questions
    }


class _Table:
    """A table's rows by key. Changes are collected, and only real ones are written."""

    def __init__(self, session: Any, model: Any, keys: tuple[str, ...], *where: Any) -> None:
        self.session, self.model, self.keys = session, model, keys
        found = session.execute(select(model.__table__).where(*where)).mappings()
        self.rows = {tuple(row[key] for key in keys): dict(row) for row in found}
        self.new: dict[str, Row] = {}
        self.changed: dict[str, Row] = defaultdict(dict)

    def row(self, *key: str) -> Row:
        if key not in self.rows:
            row: Row = dict.fromkeys(self.model.__table__.columns.keys()) | {"id": api.new_uuid()}
            self.rows[key] = row = row | dict(zip(self.keys, key, strict=True))
            self.new[row["id"]] = row
        return self.rows[key]

    def set(self, row: Row, **values: Any) -> None:
        for column, value in values.items():
            if row[column] != value:
                row[column] = value
                if row["id"] not in self.new:
                    self.changed[row["id"]] |= {"id": row["id"], column: value}

    def write(self) -> None:
        if self.new:
            self.session.execute(insert(self.model.__table__), list(self.new.values()))
        if self.changed:
            self.session.execute(update(self.model), list(self.changed.values()))


class _Writer:
    def __init__(self, course: Course, master: Master, gradebook: Any) -> None:
        self.notebook = notebook = gradebook.find_notebook(master.name, master.name)
        self.assignment, session = notebook.assignment, gradebook.db
        self.graded = {c.name: c.id for c in notebook.grade_cells + notebook.task_cells}
        self.commented = {c.name: c.id for c in notebook.solution_cells + notebook.task_cells}
        self.questions = {question.id for question in master.questions}
        late = AssignLatePenalties(config=course.config)
        self.plugin = late.plugin_class(parent=late, log=logging.Logger("late", logging.ERROR))

        whole, part = api.SubmittedAssignment, api.SubmittedNotebook
        cell = ("notebook_id", "cell_id")
        self.students = _Table(session, api.Student, ("id",))
        self.submissions = _Table(
            session,
            whole,
            ("assignment_id", "student_id"),
            whole.assignment_id == self.assignment.id,
        )
        self.notebooks = _Table(
            session, part, ("notebook_id", "assignment_id"), part.notebook_id == notebook.id
        )
        self.grades = _Table(session, api.Grade, cell, api.Grade.cell_id.in_(self.graded.values()))
        self.comments = _Table(
            session, api.Comment, cell, api.Comment.cell_id.in_(self.commented.values())
        )

    def add(self, record: Record) -> None:
        self._student(record)
        known = (self.assignment.id, record.student) in self.submissions.rows
        submission: Row = {"extension": None}
        # nbgrader adds up an empty submission to 0, so work that was never graded gets no rows.
        if has_rows := known or record.result.status == GRADED:
            submission = self.submissions.row(self.assignment.id, record.student)
        timestamp, due = record.timestamp, self.assignment.duedate
        if due and record.receipt.late and not timestamp:  # Canvas says late, but not how late
            timestamp = due + timedelta(seconds=1)
        extended = due and due + (submission["extension"] or timedelta())
        seconds = (timestamp - extended).total_seconds() if due and timestamp else 0
        record.late = seconds > 0 if due else record.receipt.late
        if not has_rows:
            return
        self.submissions.set(submission, timestamp=timestamp)
        notebook = self.notebooks.row(self.notebook.id, submission["id"])
        self._marks(record, notebook["id"])
        penalty, score = None, sum(filter(None, record.marks.values()))
        if seconds > 0:
            penalty = self.plugin.late_submission_penalty(record.student, score, seconds)
            penalty = penalty and min(max(penalty, 0), score)
        self.notebooks.set(
            notebook, late_submission_penalty=penalty, flagged=bool(notebook["flagged"])
        )
        record.penalty = penalty or 0.0

    def _student(self, record: Record) -> None:
        student = self.students.row(record.student)
        if record.receipt.name and not (student["first_name"] or student["last_name"]):
            # Formgrader puts names into its pages unescaped.
            name = record.receipt.name.replace("<", "‹").replace(">", "›")[:128]
            first, _, last = name.rpartition(" ")
            self.students.set(student, first_name=first or None, last_name=last)
        self.students.set(
            student, lms_user_id=student["lms_user_id"] or record.receipt.lms_id or None
        )
        record.name = record.receipt.name or " ".join(
            filter(None, (student["first_name"], student["last_name"]))
        )
        record.lms_id = student["lms_user_id"] or record.student

    def _marks(self, record: Record, notebook_id: str) -> None:
        result = record.result
        blank = self.questions - set(result.written) if result.status == GRADED else set()
        for name, cell_id in self.graded.items():
            grade, verdict = self.grades.row(notebook_id, cell_id), result.verdicts.get(name)
            auto = verdict.points if verdict else 0.0 if name in blank else None
            by_hand = grade["manual_score"]
            waiting = auto is None
            if by_hand is not None:  # it stands, but a marker should see any new work
                waiting = bool(grade["needs_manual_grade"]) or record.resubmitted
            self.grades.set(grade, auto_score=auto, needs_manual_grade=waiting)
            mark = auto if by_hand is None else by_hand
            extra = grade["extra_credit"]
            record.marks[name] = mark if not extra else (mark or 0) + extra
            if waiting and (name in self.questions or by_hand is not None):
                record.waiting.append(name)
        for name, cell_id in self.commented.items():
            comment = self.comments.row(notebook_id, cell_id)
            self.comments.set(comment, auto_comment="No response." if name in blank else None)
            if comment["manual_comment"]:
                record.comments[name] = comment["manual_comment"]

    def write(self) -> None:
        for table in self.students, self.submissions, self.notebooks, self.grades, self.comments:
            table.write()


def record(course: Course, master: Master, records: list[Record]) -> None:
    """Replaces every automatic mark, keeps all that markers did, and fills in the records."""
    with _opened(course) as gradebook:
        writer = _Writer(course, master, gradebook)
        for one in records:
            writer.add(one)
        writer.write()
        gradebook.db.commit()
