"""`nbgrader export`, with the stock columns, but safe to open in a spreadsheet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nbgrader.coursedir import CourseDirectory
from nbgrader.plugins import ExportPlugin

from qcourse.build.master import load_master
from qcourse.build.sources import is_ours
from qcourse.course import Course
from qcourse.errors import CourseError
from qcourse.records.gradebook import Book
from qcourse.records.scorecard import FINAL
from qcourse.records.spreadsheets import as_csv
from qcourse.records.whole_class import has_stock_marks, ordinary_cards, score_class
from qcourse.reports.class_files import as_text

Totals = list[float | None]  # before any penalty, the penalty, after it, and the maximum
COLUMNS = (
    "assignment duedate timestamp student_id last_name first_name email "
    "raw_score late_submission_penalty score max_score"
)


class QuotedCsv(ExportPlugin):
    """The stock export quotes nothing, and gives 0 to work that has no marks."""

    def export(self, gradebook: Any) -> None:
        try:
            Path(self.to or "grades.csv").write_bytes(
                as_csv([COLUMNS.split(), *self._rows(gradebook)])
            )
        except CourseError as error:
            raise SystemExit(f"Error: {error}") from None

    def _rows(self, gradebook: Any) -> Iterator[list[Any]]:
        names, ids = ({*map(str, wanted)} for wanted in (self.assignment, self.student))
        for assignment in (a for a in gradebook.assignments if a.name in (names or [a.name])):
            handed_in = {work.student_id: work for work in assignment.submissions}
            marks = self._marks(gradebook, assignment)
            none = [None, None, None, assignment.max_score]
            # Work that came under another name than the student's id is in that student's row.
            everyone = {student.id: student for student in gradebook.students}
            filed_as = {row: folder for (row, folder) in marks if row in everyone}
            aliases = set(filed_as.values()) - filed_as.keys()
            totals = {folder: own for (_, folder), own in marks.items()}
            for student in (
                s for i, s in everyone.items() if i in (ids or [i]) and i not in aliases
            ):
                work = handed_in.get(folder := filed_as.get(student.id, student.id))
                who = student.id, student.last_name, student.first_name, student.email
                about = [assignment.name, assignment.duedate, work and work.timestamp]
                texts = [as_text(text or "") for text in who]
                yield [*about, *texts, *totals.get(folder, none)]

    def _marks(self, gradebook: Any, assignment: Any) -> dict[tuple[str, str], Totals]:
        """Of our own assignments, only final marks leave the course.

        They are by the student's id and the one that their work is filed under.
        """
        course = Course(CourseDirectory(config=self.config), self.config)
        is_graded_here = assignment.submissions and is_ours(course, assignment.name)
        master = load_master(course, assignment.name) if is_graded_here else None
        if master and not has_stock_marks(course, master):
            cards = score_class(Book(course, master, gradebook))
            cards = [card for card in cards if card.state == FINAL and not card.is_excused]
        else:
            cards = ordinary_cards(assignment)
        return {
            (c.row_id, c.student): [(c.score or 0) + c.penalty, c.penalty, c.score, c.max_score]
            for c in cards
        }
