"""Read a class's entries from nbgrader's gradebook, and write its scorecards back.

Markers write to the gradebook behind our back, so one more table keeps, for each cell, what
Formgrader showed when we last wrote. A hand mark that has appeared since was given for that.
"""

import contextlib
from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property
from typing import Any

from nbgrader import api
from sqlalchemy import JSON, Boolean, Column, Float, MetaData, String, Table, select, text

from qcourse.course import Course
from qcourse.grading.model import GRADED, Master
from qcourse.records import migrations
from qcourse.records.attempts import NO_LMS
from qcourse.records.database import opened, read_document, write_document
from qcourse.records.facts import Basis, BookEntry, HandMark, bases
from qcourse.records.people import NBGRADER
from qcourse.records.roster import Roster
from qcourse.records.scorecard import OUT_OF_DATE, Scorecard
from qcourse.records.store import Store, store_of
from qcourse.records.tables import Row, Rows
from qcourse.records.times import for_gradebook, from_gradebook

HISTORY = Table(
    "qcourse_history",
    MetaData(),
    Column("id", String(32), primary_key=True),  # of the grade
    Column("shown", JSON),  # a Basis
    Column("hand_mark", JSON),  # a HandMark
    Column("questioned", Boolean),  # whether we asked for that mark to be confirmed
)
MARKING = Table(  # what came from the marking pages, beyond a score and a comment
    "qcourse_marking",
    HISTORY.metadata,
    Column("id", String(32), primary_key=True),  # of the grade, or a digest of a rubric's item
    Column("cell_id", String(32)),
    Column("score", Float),  # that `value` came to
    Column("value", JSON(none_as_null=True)),
    Column("lineage", JSON),
)
TABLES = "students submissions notebooks grades comments history marking"  # in the order of writing
ROSTER = "roster"  # the name of its document
ADJUSTED = "an adjustment, beside the rubric"


def read_roster(course: Course, session: Any) -> Roster:
    roster = read_document(session, ROSTER, Roster) or migrations.old_roster(course, session)
    roster.add_nbgraders_students(session)
    return roster


@contextlib.contextmanager
def changing_roster(course: Course) -> Iterator[Roster]:
    """Stores what is changed inside, unless that raises. The caller holds the course's lock."""
    with opened(course) as gradebook:
        yield (roster := read_roster(course, gradebook.db))
        write_document(gradebook.db, ROSTER, roster)
        gradebook.db.commit()


def _stamp(session: Any) -> None:
    """nbgrader notes a new gradebook's version last, and never does if it is killed before."""
    session.execute(text("CREATE TABLE IF NOT EXISTS alembic_version (version_num VARCHAR(32))"))
    if not session.execute(text("SELECT * FROM alembic_version")).first():
        version = {"version": api.get_alembic_version()}
        session.execute(text("INSERT INTO alembic_version VALUES (:version)"), version)
    session.commit()


def points_in(gradebook: Any, master: Master) -> dict[str, float] | None:
    """The graded cells that the gradebook has for an assignment, if it has all its notebooks."""
    titles = [notebook.title for notebook in master.notebooks]
    try:
        stored = gradebook.find_assignment(master.name).notebooks
    except api.MissingEntry:
        stored = []
        if not gradebook.assignments:
            _stamp(gradebook.db)
    if not set(titles) <= {notebook.name for notebook in stored}:
        return None
    points = {}
    for notebook in stored:
        for cell in notebook.grade_cells + notebook.task_cells:
            name = master.qualified(notebook.name, cell.name)
            points[name if notebook.name in titles else f"{notebook.name}/{name}"] = cell.max_score
    return points


class Book:
    """One assignment's part of the gradebook. Each table is read when it is first used."""

    def __init__(self, course: Course, master: Master, gradebook: Any) -> None:
        self.course, self.master, self.session = course, master, gradebook.db
        self.roster = read_roster(course, self.session)
        self.decisions = self.roster.decisions_for(master.name)
        self.cards: list[Scorecard] = []  # which `whole_class.score_class` fills in
        self.unplaced: list[str] = []  # likewise: the files and extensions that fit nobody
        self.assignment = gradebook.find_assignment(master.name)
        self.due = from_gradebook(self.assignment.duedate, course.zone)
        stored = [gradebook.find_notebook(one.title, master.name) for one in master.notebooks]
        self.notebook_ids = [notebook.id for notebook in stored]
        self.homes: dict[str, str] = {}  # by cell, the id of its notebook
        self.graded: dict[str, str] = {}  # by cell, its own id
        self.commented: dict[str, str] = {}
        for notebook in stored:
            for ids, cells in (
                (self.graded, notebook.grade_cells),
                (self.commented, notebook.solution_cells),
            ):
                for cell in cells + notebook.task_cells:
                    name = master.qualified(notebook.name, cell.name)
                    ids[name], self.homes[name] = cell.id, notebook.id
        HISTORY.metadata.create_all(self.session.connection())

    @property
    def handed_in(self) -> list[Scorecard]:
        return [card for card in self.cards if not card.is_absent]

    def store(self, student: str) -> Store:
        return store_of(self.course, self.master.name, student)

    def _rows(self, model: Any, keys: str, *where: Any) -> Rows:
        return Rows(self.session, getattr(model, "__table__", model), tuple(keys.split()), *where)

    @cached_property
    def students(self) -> Rows:
        return self._rows(api.Student, "id")

    @cached_property
    def submissions(self) -> Rows:
        ours = api.SubmittedAssignment.assignment_id == self.assignment.id
        return self._rows(api.SubmittedAssignment, "assignment_id student_id", ours)

    @cached_property
    def notebooks(self) -> Rows:
        ours = api.SubmittedNotebook.notebook_id.in_(self.notebook_ids)
        return self._rows(api.SubmittedNotebook, "notebook_id assignment_id", ours)

    @cached_property
    def grades(self) -> Rows:
        ours = api.Grade.cell_id.in_(self.graded.values())
        return self._rows(api.Grade, "notebook_id cell_id", ours)

    @cached_property
    def comments(self) -> Rows:
        ours = api.Comment.cell_id.in_(self.commented.values())
        return self._rows(api.Comment, "notebook_id cell_id", ours)

    @cached_property
    def history(self) -> Rows:
        ours = select(api.Grade.id).where(api.Grade.cell_id.in_(self.graded.values()))
        return self._rows(HISTORY, "id", HISTORY.c.id.in_(ours))

    @cached_property
    def marking(self) -> Rows:
        return self._rows(MARKING, "id", MARKING.c.cell_id.in_(self.graded.values()))

    def lacks_history(self) -> bool:
        """Whether there are marks that a release before format 2 wrote."""
        return len(self.history.rows) < len(self.grades.rows)

    def notebook_of(self, student: str, cell: str) -> Any:
        """The id by which a student's grade and comment at this cell are found."""
        submission = self.submissions.get(self.assignment.id, student)
        return self.notebooks.get(self.homes.get(cell), submission["id"])["id"]

    def grade(self, student: str, cell: str) -> Row:
        return self.grades.get(self.notebook_of(student, cell), self.graded.get(cell))

    def entry(self, store: Store) -> BookEntry:
        student = self.students.get(store.student)
        submission = self.submissions.get(self.assignment.id, store.student)
        entry = BookEntry(
            any(self.notebooks.get(own, submission["id"])["id"] for own in self.notebook_ids),
            " ".join(filter(None, (student["first_name"], student["last_name"]))),
            student["lms_user_id"] or "",
            self.due,
            submission["extension"] or timedelta(),
        )
        grades = {name: self.grade(store.student, name) for name in self.graded}
        if any(g["id"] and not self.history.get(g["id"])["id"] for g in grades.values()):
            self._from_format_1(store, grades)
        for name, grade in grades.items():
            entry.automatic[name] = grade["auto_score"]
            if hand_mark := self._hand_mark(grade):
                entry.hand_marks[name] = hand_mark
                taken = self.marking.get(grade["id"])
                if (value := taken["value"]) and taken["score"] == hand_mark.score:
                    beside = {ADJUSTED: value["extra"]} if value["ticks"] and value["extra"] else {}
                    entry.ticks[name] = value["ticks"] | beside
        for name, cell in self.commented.items():
            if comment := self.comments.get(self.notebook_of(store.student, name), cell)[
                "manual_comment"
            ]:
                entry.comments[name] = comment
        return entry

    def _hand_mark(self, grade: Row) -> HandMark | None:
        given = [grade["manual_score"], grade["extra_credit"] or None]
        if given == [None, None]:
            return None
        history = self.history.get(grade["id"])
        *known, basis = history["hand_mark"] or [None]
        if known != given or (history["questioned"] and not grade["needs_manual_grade"]):
            basis = history["shown"]
        return HandMark(given[0], given[1], basis and Basis(*basis))

    def _from_format_1(self, store: Store, grades: dict[str, Row]) -> None:
        """There, a hand mark was for the stored result unless it was flagged."""
        result = store.result()
        shown = bases(self.master, result) if result else {}
        for name, grade in grades.items():
            if grade["id"] and not self.history.get(grade["id"])["id"]:
                self.history.put(grade["id"], shown=list(shown[name]) if shown else None)
                is_flagged = grade["needs_manual_grade"] or store.resubmitted.exists()
                if is_flagged and (hand_mark := self._hand_mark(grade)):
                    self.history.put(grade["id"], hand_mark=[*hand_mark[:2], None])

    def write(self) -> None:
        """Replaces every automatic mark and keeps all that markers did, in one transaction."""
        write_document(self.session, ROSTER, self.roster)
        for card in self.cards:
            # nbgrader adds up an empty submission to 0, so work that was never graded gets no rows.
            if card.state != OUT_OF_DATE and (card.entry.exists or card.status == GRADED):
                self._put_student(card)
                self._put_marks(card)
        self.commit()

    def put_hand_mark(self, grade: Row, score: float | None, given_for: Basis | None) -> None:
        """As Formgrader would, except that we know what the mark was given for."""
        waits = score is None and grade["auto_score"] is None
        key = grade["notebook_id"], grade["cell_id"]
        self.grades.put(*key, manual_score=score, needs_manual_grade=waits)
        stored = [score, grade["extra_credit"] or None, given_for and list(given_for)]
        self.history.put(grade["id"], hand_mark=stored, questioned=False)

    def commit(self) -> None:
        for name in TABLES.split():
            if name in vars(self):  # it has been read
                getattr(self, name).write()
        self.session.commit()

    def _put_student(self, card: Scorecard) -> None:
        # An LMS's number may by chance be the id of somebody else on nbgrader's class list.
        is_theirs = any((NBGRADER, card.student) in person.ids for person in card.people)
        if self.students.get(card.student)["id"] and not is_theirs:
            return
        student = self.students.put(card.student)
        if card.name and not (student["first_name"] or student["last_name"]):
            # Formgrader puts names into its pages unescaped.
            first, _, last = card.name.replace("<", "‹").replace(">", "›")[:128].rpartition(" ")
            self.students.put(card.student, first_name=first or None, last_name=last)
        if card.source not in NO_LMS and not student["lms_user_id"]:
            self.students.put(card.student, lms_user_id=card.lms_id)

    def _put_marks(self, card: Scorecard) -> None:
        submission = self.submissions.put(
            self.assignment.id,
            card.student,
            timestamp=for_gradebook(card.handed_in),
            extension=card.entry.extension or None,
        )
        for index, notebook in enumerate(self.notebook_ids):
            key, penalty = (notebook, submission["id"]), card.penalty if index == 0 else None
            flagged = bool(self.notebooks.get(*key)["flagged"])
            self.notebooks.put(*key, late_submission_penalty=penalty or None, flagged=flagged)
        for name, shown in bases(self.master, card.result).items():
            mark, hand = card.cells[name], card.entry.hand_marks.get(name)
            grade = self.grades.put(
                self.notebook_of(card.student, name),
                self.graded[name],
                auto_score=mark.automatic,
                needs_manual_grade=mark.waits,
            )
            stored = hand and [*hand[:2], hand.given_for and list(hand.given_for)]
            self.history.put(
                grade["id"], shown=list(shown), hand_mark=stored, questioned=mark.waits
            )
        blank = {mark.name for mark in card.questions if mark.automatic == 0}
        for name, cell in self.commented.items():
            self.comments.put(
                self.notebook_of(card.student, name),
                cell,
                auto_comment="No response." if name in blank else None,
            )
