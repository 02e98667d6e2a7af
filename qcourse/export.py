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
from qcourse.records.scorecard import FINAL, Scorecard
from qcourse.records.spreadsheets import as_csv
from qcourse.records.whole_class import has_stock_marks, ordinary_cards, score_class
from qcourse.reports.pages import as_text

COLUMNS = (
    "assignment duedate timestamp student_id last_name first_name email "
    "raw_score late_submission_penalty score max_score"
)


class QuotedCsv(ExportPlugin):
    """The stock export quotes nothing, and gives 0 to work that has no marks."""

    def export(self, gradebook: Any) -> None:
        names = {*map(str, self.assignment)}
        assignments = (one for one in gradebook.assignments if not names or one.name in names)
        try:
            rows = [row for assignment in assignments for row in self._rows(gradebook, assignment)]
        except CourseError as error:
            raise SystemExit(f"Error: {error}") from None
        Path(self.to or "grades.csv").write_bytes(as_csv([COLUMNS.split(), *rows]))

    def _rows(self, gradebook: Any, assignment: Any) -> Iterator[list[Any]]:
        """Work that came under another name than a student's id is in that student's row."""
        students, wanted = {s.id: s for s in gradebook.students}, {*map(str, self.student)}
        times = {work.student_id: work.timestamp for work in assignment.submissions}
        cards = {
            c.row_id if c.row_id in students else c.student: c
            for c in self._cards(gradebook, assignment)
        }
        aliases = {card.student for card in cards.values()} - cards.keys()
        for one in (s for i, s in students.items() if i in (wanted or [i]) and i not in aliases):
            card, who = cards.get(one.id), (one.id, one.last_name, one.first_name, one.email)
            taken = card.penalty + card.deduction if card else 0  # nbgrader has one column for both
            yield [
                *(assignment.name, assignment.duedate, times.get(card.student if card else one.id)),
                *(as_text(text or "") for text in who),
                *(
                    [(card.score or 0) + taken, taken, card.score, card.max_score]
                    if card
                    else [None, None, None, assignment.max_score]
                ),
            ]

    def _cards(self, gradebook: Any, assignment: Any) -> list[Scorecard]:
        """Of our own assignments, only final marks leave the course."""
        course = Course(CourseDirectory(config=self.config), self.config)
        is_graded_here = assignment.submissions and is_ours(course, assignment.name)
        master = load_master(course, assignment.name) if is_graded_here else None
        if not master or has_stock_marks(course, master):
            return ordinary_cards(assignment)
        cards = score_class(Book(course, master, gradebook))
        return [card for card in cards if card.state == FINAL and not card.is_excused]
