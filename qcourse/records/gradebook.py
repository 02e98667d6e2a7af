"""Read a class's entries from nbgrader's gradebook, and write its scorecards back."""

import contextlib
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from nbgrader import api
from sqlalchemy import text

from qcourse.course import Course
from qcourse.grading.model import GRADED, Master
from qcourse.records import migrations
from qcourse.records.database import Rows, opened, read_document, write_document
from qcourse.records.hand_marks import Basis, ClassHistory, History, Value
from qcourse.records.mark_scheme import MarkScheme
from qcourse.records.people import NBGRADER
from qcourse.records.roster import Roster
from qcourse.records.scorecard import OUT_OF_DATE, BookEntry, Scorecard
from qcourse.records.store import Store, store_of
from qcourse.records.times import for_gradebook, from_gradebook

ROSTER = "roster"  # the name of its document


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
    if not gradebook.assignments:
        _stamp(gradebook.db)
    titles = {notebook.title for notebook in master.notebooks}
    stored = [
        nb for one in gradebook.assignments if one.name == master.name for nb in one.notebooks
    ]
    points = {
        master.qualified(nb.name, cell.name)
        if nb.name in titles
        else f"{nb.name}/{cell.name}": cell.max_score
        for nb in stored
        for cell in nb.grade_cells + nb.task_cells
    }
    return points if titles <= {notebook.name for notebook in stored} else None


class Book:
    """One assignment's part of the gradebook, with the course's roster."""

    def __init__(self, course: Course, master: Master, gradebook: Any) -> None:
        self.course, self.master, self.session = course, master, gradebook.db
        self.roster = read_roster(course, self.session)
        self.decisions = self.roster.decisions_for(master.name)
        self.cards: list[Scorecard] = []  # which `whole_class.score_class` fills in
        self.unplaced: list[str] = []  # likewise: the files and extensions that fit nobody
        self.assignment = gradebook.find_assignment(master.name)
        self.id, self.due = self.assignment.id, from_gradebook(self.assignment.duedate, course.zone)
        notebooks = [gradebook.find_notebook(one.title, master.name) for one in master.notebooks]
        self._notebook_ids = [notebook.id for notebook in notebooks]
        # By a cell's name, the ids of its notebook and of itself. nbgrader has two kinds of cell.
        self._graded, self._commented = (
            {
                master.qualified(notebook.name, cell.name): (notebook.id, cell.id)
                for notebook in notebooks
                for cell in getattr(notebook, kind) + notebook.task_cells
            }
            for kind in ("grade_cells", "solution_cells")
        )
        graded = {cell: name for name, (_, cell) in self._graded.items()}
        commented = [cell for _, cell in self._commented.values()]
        self._tables = (
            self._students,
            self._submissions,
            self._notebooks,
            self._grades,
            self._comments,
        ) = (
            Rows(self.session, api.Student, ("id",)),
            Rows(
                self.session,
                api.SubmittedAssignment,
                ("assignment_id", "student_id"),
                api.SubmittedAssignment.assignment_id == self.id,
            ),
            Rows(
                self.session,
                api.SubmittedNotebook,
                ("notebook_id", "assignment_id"),
                api.SubmittedNotebook.notebook_id.in_(self._notebook_ids),
            ),
            Rows(
                self.session, api.Grade, ("notebook_id", "cell_id"), api.Grade.cell_id.in_(graded)
            ),
            Rows(
                self.session,
                api.Comment,
                ("notebook_id", "cell_id"),
                api.Comment.cell_id.in_(commented),
            ),
        )
        stored = read_document(self.session, f"marks/{master.name}", ClassHistory)
        self.history = stored or ClassHistory()
        self.scheme = MarkScheme(course, master, self.history.repriced)
        if not stored:
            migrations.add_old_marks(self.session, graded, self.scheme, self.history)

    @property
    def handed_in(self) -> list[Scorecard]:
        return [card for card in self.cards if not card.is_absent]

    def store(self, student: str) -> Store:
        return store_of(self.course, self.master.name, student)

    def _rows_of(
        self, student: str, rows: Rows, cells: dict[str, Any]
    ) -> dict[str, dict[str, Any]]:
        """A student's grades or comments, by cell."""
        submission = self._submissions.get(self.id, student).get("id")
        own = {one: self._notebooks.get(one, submission).get("id") for one in self._notebook_ids}
        return {name: rows.get(own[notebook], cell) for name, (notebook, cell) in cells.items()}

    def vouch_for(self, student: str, submission: str, but_for_flagged: bool = False) -> None:
        """Records that the hand marks which have no history were given for this submission."""
        histories = self.history.students.setdefault(student, {})
        grades = self._rows_of(student, self._grades, self._graded)
        for cell in self.scheme.rubrics.keys() - histories.keys():
            grade = grades.get(cell, {})
            automatic = None if cell in self.scheme.rests_on else grade.get("auto_score")
            if not (but_for_flagged and grade.get("needs_manual_grade")):
                maximum = self.scheme.rubrics[cell].maximum
                histories[cell] = History(
                    shown=Basis("", automatic, maximum, submission=submission[:16])
                )

    def entry(self, student: str) -> BookEntry:
        """Its histories have taken in whatever was typed in Formgrader since the last run."""
        grades = self._rows_of(student, self._grades, self._graded)
        comments = self._rows_of(student, self._comments, self._commented)
        histories = self.history.students.setdefault(student, {})
        for cell in self.scheme.rubrics:
            grade, comment = (
                grades.get(cell, {}),
                comments.get(cell, {}).get("manual_comment") or "",
            )
            boxes = Value(
                extra=grade.get("manual_score"),
                extra_credit=grade.get("extra_credit") or None,
                comment=comment.strip(),
            )
            histories.setdefault(cell, History()).notice(
                boxes, grade.get("needs_manual_grade", False)
            )
        person = self._students.get(student)
        return BookEntry(
            " ".join(filter(None, (person.get("first_name"), person.get("last_name")))),
            person.get("lms_user_id") or "",
            self.due,
            self._submissions.get(self.id, student).get("extension") or timedelta(),
            {cell: grade["auto_score"] for cell, grade in grades.items() if grade},
            histories,
        )

    def write(self) -> None:
        """Replaces every automatic mark and keeps all that markers did, in one transaction."""
        for card in self.cards:
            # nbgrader adds up an empty submission to 0, so work that was never graded gets no rows.
            if card.state != OUT_OF_DATE and (card.entry.automatic or card.status == GRADED):
                self._put_student(card)
                self._put_marks(card)
        for table in self._tables:
            table.write()
        write_document(self.session, ROSTER, self.roster)
        write_document(self.session, f"marks/{self.master.name}", self.history)
        self.session.commit()

    def _put_student(self, card: Scorecard) -> None:
        """Only what the gradebook lacks is filled in."""
        row = self._students.get(card.student)
        # An LMS's number may by chance be the id of somebody else on nbgrader's class list.
        if not row or any((NBGRADER, card.student) in person.ids for person in card.people):
            # Formgrader puts names into its pages unescaped.
            first, _, last = card.name.replace("<", "‹").replace(">", "›")[:128].rpartition(" ")
            known = (
                {} if card.entry.name else {"first_name": first or None, "last_name": last or None}
            )
            lms_id = (
                row.get("lms_user_id") or self.store(card.student).attempts.person.lms_id or None
            )
            self._students.put(card.student, lms_user_id=lms_id, **known)

    def _put_marks(self, card: Scorecard) -> None:
        handed_in, extension = for_gradebook(card.handed_in), card.entry.extension or None
        submission = self._submissions.put(
            self.id, card.student, timestamp=handed_in, extension=extension
        )
        penalties = {self._notebook_ids[0]: card.penalty + card.deduction or None}
        notebooks = {
            one: self._notebooks.put(one, submission, late_submission_penalty=penalties.get(one))
            for one in self._notebook_ids
        }
        for name, hand in card.hand_marks.items():
            history = card.entry.histories[name]
            score, comment = self.scheme.rubrics[name].score(hand.value), ""
            if place := self._graded.get(name):
                history.was_waiting = (mark := card.cells[name]).waits
                self._grades.put(
                    notebooks[place[0]],
                    place[1],
                    auto_score=mark.automatic,
                    manual_score=score,
                    needs_manual_grade=mark.waits,
                )
            if place := self._commented.get(name):
                comment, hint = hand.value.comment, self._hint(card, name)
                self._comments.put(
                    notebooks[place[0]],
                    place[1],
                    manual_comment=comment or None,
                    auto_comment=hint or None,
                )
            history.shown = card.bases[name]
            history.boxes = Value(
                extra=score, extra_credit=history.boxes.extra_credit, comment=comment
            )

    def _hint(self, card: Scorecard, cell: str) -> str:
        """What Formgrader shows in grey, in a comment's box while that is empty."""
        blank = ["No response."] * (cell in card.cells and card.cells[cell].automatic == 0)
        on_functions = (
            f"On {test.function}: {comment}"
            for test in self.scheme.tests_of.get(cell, ())
            if (comment := card.hand_marks[test.id].value.comment)
        )
        earlier = (
            f"About an earlier answer, and not sent: {version.value.comment}"
            for version in card.hand_marks[cell].set_aside
            if version.value.comment and not version.is_about(card.bases[cell])
        )
        return "\n".join([*blank, *on_functions, *earlier])
